package adminapi

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/blob"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

func storageID(r *http.Request) wire.StorageID {
	return wire.NewStorageID(r.PathValue("location"), r.PathValue("storage"))
}

func blobID(r *http.Request) wire.BlobID {
	query := r.URL.Query()
	return wire.BlobID{Storage: storageID(r), Container: query.Get("container"), Name: query.Get("name")}
}

func blobCaller(r *http.Request) blob.Caller {
	who := blob.Caller{PastFaults: r.Header.Get(wire.PastFaultsHeader) != "", Secondary: r.Header.Get(wire.SecondaryHeader) != ""}
	if text := r.Header.Get(wire.RunHeader); text != "" {
		run, _ := strconv.ParseInt(text, 10, 64) // Text that is not a number gives 0, which is never a current run.
		who.Run = &run
	}
	return who
}

func blobUpload(r *http.Request) blob.Upload {
	return blob.Upload{Body: r.Body, SHA256: r.URL.Query().Get("sha256")}
}

// readStorage decodes a storage account from the body, and refuses the call while its region's control plane is down.
func (a api) readStorage(r *http.Request, spec wire.StorageSpec) (wire.StorageSpec, error) {
	if err := httpjson.Read(r, wire.BodyLimit, &spec); err != nil {
		return spec, err
	}
	return spec, a.Admit(r, wire.AccountID{Location: spec.ID().Location})
}

func (a api) addStorage(r *http.Request) (any, error) {
	spec, err := a.readStorage(r, wire.StorageSpec{})
	if err != nil {
		return nil, err
	}
	who := principal(r)
	if err := permitURL(who, spec.URL, ""); err != nil {
		return nil, err
	}
	if owners := a.storageOwnership(spec.ID()); !owners.Exists && owners.SharedBeyond(who) {
		return nil, errOutside(who, wire.Owner, "every account that links the name "+spec.ID().String())
	}
	return nil, a.Blobs.AddStorage(r.Context(), spec, who.Accounts...)
}

func (a api) storageOwnership(id wire.StorageID) batch.StorageOwnership {
	return engine.Peek(rules(a.Engine), func(s operations) batch.StorageOwnership { return s.StorageOwnership(id) })
}

func (a api) listStorages(r *http.Request) (any, error) {
	storages, err := a.Blobs.Storages(r.Context())
	if who := principal(r); who.Limited() {
		storages = slices.DeleteFunc(storages, func(storage wire.Storage) bool { return !a.storageOwnership(storage.ID()).UsableBy(who) })
	}
	return wire.List[wire.Storage]{Value: storages}, err
}

func (a api) getStorage(r *http.Request) (any, error) {
	return a.Blobs.Storage(r.Context(), storageID(r))
}

func (a api) updateStorage(r *http.Request) (any, error) {
	id := storageID(r)
	spec, err := a.readStorage(r, wire.StorageSpec{Name: id.Name, Location: id.Location})
	if err != nil {
		return nil, err
	}
	if spec.ID() != id {
		return nil, wire.Errorf(wire.InvalidPropertyValue,
			"A storage account's name and location cannot change, and the body names %s.", spec.ID()).About("name")
	}
	former, err := a.Blobs.Storage(r.Context(), id)
	if err == nil {
		err = permitURL(principal(r), spec.URL, former.URL)
	}
	if err != nil {
		return nil, err
	}
	return nil, a.Blobs.UpdateStorage(r.Context(), spec)
}

func (a api) deleteStorage(r *http.Request) (any, error) {
	return nil, a.Blobs.DeleteStorage(r.Context(), storageID(r), r.URL.Query().Get("force") == "true")
}

func (a api) listBlobs(r *http.Request) (any, error) {
	query := r.URL.Query()
	blobs, next, err := a.Blobs.List(r.Context(), blobCaller(r), storageID(r), query.Get("container"), query.Get("prefix"), skipToken(r))
	return pageOf(r, blobs, next), err
}

func (a api) getBlob(r *http.Request) (any, error) {
	return a.Blobs.Stat(r.Context(), blobCaller(r), blobID(r))
}

func (a api) putBlob(r *http.Request) (any, error) {
	if err := permitBlobChange(r); err != nil {
		return nil, err
	}
	return a.Blobs.Put(r.Context(), blobCaller(r), blobID(r), blobUpload(r))
}

func (a api) deleteBlob(r *http.Request) (any, error) {
	if err := permitBlobChange(r); err != nil {
		return nil, err
	}
	return nil, a.Blobs.Delete(r.Context(), blobCaller(r), blobID(r))
}

func (a api) serveBlob(w http.ResponseWriter, r *http.Request) error {
	reader, err := a.Blobs.Open(r.Context(), blobCaller(r), blobID(r))
	if err == nil {
		serveBytes(w, r, reader)
	}
	return err
}

func serveBytes(w http.ResponseWriter, r *http.Request, reader *blob.Reader) {
	defer reader.Body.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("ETag", strconv.Quote(reader.Version))
	http.ServeContent(w, r, "", time.Time{}, reader.Body)
}
