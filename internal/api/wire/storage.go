package wire

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Replication decides which failures a storage account survives.
type Replication string

// The kinds of replication.
const (
	// LRS is in one zone.
	LRS Replication = "LRS"
	// ZRS is in all of its region's zones.
	ZRS Replication = "ZRS"
	// GRS is LRS with a copy, which lags, in a second region.
	GRS Replication = "GRS"
)

const (
	// RunHeader names the run that a write to storage is for. The write is refused once that run has been superseded.
	RunHeader = "Batchhub-Run"
	// SecondaryHeader asks for a read from the copy of a GRS storage account.
	SecondaryHeader = "Batchhub-Secondary"
)

// StorageID is LOCATION/storage/NAME.
type StorageID struct {
	Location string `json:"location"`
	Name     string `json:"name"`
}

// BlobID is LOCATION/storage/NAME/CONTAINER/BLOB. The blob's name may hold slashes.
type BlobID struct {
	Storage   StorageID `json:"storage"`
	Container string    `json:"container"`
	Name      string    `json:"name"`
}

// NewStorageID accepts any spelling of the location.
func NewStorageID(location, name string) StorageID {
	return StorageID(NewAccountID(location, name))
}

func (id StorageID) String() string { return id.Location + "/storage/" + id.Name }
func (id BlobID) String() string    { return id.Storage.String() + "/" + id.Container + "/" + id.Name }

// ParseStorageID reads a storage account's id.
func ParseStorageID(text string) (StorageID, error) {
	parts := strings.Split(strings.TrimSpace(text), "/")
	if len(parts) != 3 || Fold(parts[1]) != "storage" || slices.Contains(parts, "") {
		return StorageID{}, fmt.Errorf("%q is not the id of a storage account, which has the form LOCATION/storage/NAME", text)
	}
	return NewStorageID(parts[0], parts[2]), nil
}

// ParseBlobID reads a blob's id.
func ParseBlobID(text string) (BlobID, error) {
	if parts := strings.SplitN(text, "/", 5); len(parts) == 5 && !slices.Contains(parts, "") {
		if storage, err := ParseStorageID(strings.Join(parts[:3], "/")); err == nil {
			return BlobID{storage, parts[3], parts[4]}, nil
		}
	}
	return BlobID{}, fmt.Errorf("%q is not the id of a blob, which has the form LOCATION/storage/NAME/CONTAINER/BLOB", text)
}

// StorageSpec is what a caller declares about a storage account.
type StorageSpec struct {
	Name              string      `json:"name"`
	Location          string      `json:"location"`
	Replication       Replication `json:"replication"`
	SecondaryLocation string      `json:"secondaryLocation,omitempty"`
	// Tier is recorded only.
	Tier string `json:"tier,omitempty"`
	// URL is a bucket or container to keep the data in. Without it, the data is under the data directory.
	URL string `json:"url,omitempty"`
	// ForceDestroy is kept for the provider.
	ForceDestroy bool   `json:"forceDestroy,omitempty"`
	CreationID   string `json:"creationId,omitempty"`
	// Origin is the storage account's id before a restore moved it. Its objects in a bucket are marked with that id.
	Origin StorageID `json:"origin,omitzero"`
}

// ID is the storage account's id.
func (s *StorageSpec) ID() StorageID {
	return NewStorageID(s.Location, s.Name)
}

// Storage is a storage account as it is read back.
type Storage struct {
	StorageSpec
	// Zone is where the data is, unless it is in all of them.
	Zone string `json:"zone,omitempty"`
	// Outage says why the data cannot be reached in its own region, while that is so.
	Outage string `json:"outage,omitempty"`
	// CopyOutage is Outage for the copy of a GRS storage account.
	CopyOutage string `json:"copyOutage,omitempty"`
	// FailedOver is when the storage account's own region went down. It is set only while the copy takes writes.
	FailedOver time.Time `json:"failedOver,omitzero"`
	// Secondary is set for GRS.
	Secondary *Secondary `json:"secondary,omitempty"`
}

// Secondary says how far the copy of a GRS storage account is behind.
type Secondary struct {
	// Pending counts the blobs that were written or deleted, and are not yet so in the copy.
	Pending int `json:"pending"`
	// LagSeconds is the age of the oldest of those changes.
	LagSeconds float64 `json:"lagSeconds"`
	// Comparing is true while the engine, after a start, has yet to find out what is pending.
	Comparing bool `json:"comparing,omitempty"`
}

// Contents names uploaded files by their SHA-256.
type Contents struct {
	SHA256 []string `json:"sha256"`
}

// SmallContentsLimit bounds the files of one SmallContents.
const SmallContentsLimit = 400

// SmallContents carries several files at once.
type SmallContents struct {
	BySHA256 map[string][]byte `json:"bySha256"`
}

// Blob describes a stored file.
type Blob struct {
	Container string    `json:"container"`
	Name      string    `json:"name"`
	Size      int64     `json:"size"`
	Modified  time.Time `json:"modified"`
	// SHA256 is in hex. It is empty for a blob that reached its bucket by another way.
	SHA256 string `json:"sha256,omitempty"`
}
