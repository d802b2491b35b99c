package adminapi

import (
	"net/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
)

func (a api) missingContents(r *http.Request) (any, error) {
	var asked wire.Contents
	if err := httpjson.Read(r, wire.BodyLimit, &asked); err != nil {
		return nil, err
	}
	missing, err := a.Blobs.MissingContents(r.Context(), accountID(r), asked.SHA256)
	return wire.Contents{SHA256: missing}, err
}

func (a api) putContent(r *http.Request) (any, error) {
	return nil, a.Blobs.PutContent(r.Context(), accountID(r), blobUpload(r))
}

func (a api) putSmallContents(r *http.Request) (any, error) {
	var contents wire.SmallContents
	if err := httpjson.Read(r, wire.BodyLimit, &contents); err != nil {
		return nil, err
	}
	return nil, a.Blobs.PutSmallContents(r.Context(), accountID(r), contents.BySHA256)
}

func (a api) serveContent(w http.ResponseWriter, r *http.Request) error {
	reader, err := a.Blobs.OpenContent(r.Context(), wire.NewAccountID(r.PathValue("location"), r.PathValue("owner")), r.PathValue("sha256"))
	if err == nil {
		serveBytes(w, r, reader)
	}
	return err
}
