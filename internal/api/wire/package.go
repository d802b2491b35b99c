package wire

import "strings"

// PackageContainer holds an account's application packages, in its storage account.
const PackageContainer = "batchhub-packages"

// PackageID is LOCATION/ACCOUNT/applications/NAME/versions/VERSION.
type PackageID struct {
	Account       AccountID
	Name, Version string
}

func (id PackageID) String() string {
	return id.Account.String() + "/applications/" + id.Name + "/versions/" + id.Version
}

// ParsePackageID reads an application package's id.
func ParsePackageID(text string) (PackageID, error) {
	account, names, err := parseID(text, "an application package", "LOCATION/ACCOUNT/applications/NAME/versions/VERSION")
	return PackageID{account, names[0], names[1]}, err
}

// Package is one version of an application: a zip in the account's storage account.
type Package struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	SHA256  string `json:"sha256"`
	// Default makes this the version of references that name none.
	Default    bool   `json:"default,omitempty"`
	CreationID string `json:"creationId,omitempty"`
	// Blob is set by the engine. The zip is put at PackageBlob before the package is.
	Blob BlobID `json:"blob,omitzero"`
}

// PackageBlob is where a package's zip is kept. New content gets a new name, so a node never reads half of each.
func PackageBlob(storage StorageID, id PackageID, sha256 string) BlobID {
	parts := []string{id.Account.Location, id.Account.Name, id.Name, id.Version, sha256 + ".zip"}
	return BlobID{storage, PackageContainer, Fold(strings.Join(parts, "/"))}
}

// ZipFor is PackageBlob, unless the package has that content already: a restore into another region renames no blob.
func (p Package) ZipFor(storage StorageID, id PackageID, sha256 string) BlobID {
	if p.SHA256 == sha256 && p.Blob.Storage == storage {
		return p.Blob
	}
	return PackageBlob(storage, id, sha256)
}

// Application lists the versions of one name.
type Application struct {
	ID          string   `json:"id"`
	DisplayName string   `json:"displayName"`
	Versions    []string `json:"versions"`
}

// PackageReference asks for a package on a node. Without a version it gets the default one.
type PackageReference struct {
	ApplicationID string `json:"applicationId"`
	Version       string `json:"version,omitempty"`
}

// Name is the application's name, without the resource path that Azure's own tools put before it.
func (r PackageReference) Name() string {
	return r.ApplicationID[strings.LastIndex(r.ApplicationID, "/")+1:]
}

// Variable names the package's directory in a task's environment.
func (r PackageReference) Variable() string {
	name := strings.TrimSuffix(r.Name()+"_"+r.Version, "_")
	return "AZ_BATCH_APP_PACKAGE_" + strings.NewReplacer("-", "_", ".", "_").Replace(Fold(name))
}
