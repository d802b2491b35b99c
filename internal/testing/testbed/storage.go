package testbed

import (
	"io"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// LinkStorage gives the tenant's account a storage account of the same name.
func (t *Tenant) LinkStorage() *Tenant {
	t.tb.Helper()
	account, err := t.Account(t.tb.Context(), t.P1.Account)
	Must(t.tb, err)
	storage := wire.StorageSpec{Name: account.Name, Location: account.Location, Replication: wire.ZRS}
	Must(t.tb, t.AddStorage(t.tb.Context(), storage))
	account.StorageAccountID = storage.ID().String()
	Must(t.tb, t.UpdateAccount(t.tb.Context(), account.AccountSpec))
	return t
}

// LinkedBlob is a blob of the storage account that LinkStorage made.
func (t *Tenant) LinkedBlob(container, name string) wire.BlobID {
	return wire.BlobID{Storage: wire.StorageID(t.P1.Account), Container: container, Name: name}
}

// Store puts a LinkedBlob.
func (t *Tenant) Store(container, name, content string) {
	t.tb.Helper()
	_, err := t.PutBlob(t.tb.Context(), t.LinkedBlob(container, name), strings.NewReader(content))
	Must(t.tb, err)
}

// Stored reads every LinkedBlob of a container.
func (t *Tenant) Stored(container string) map[string]string {
	t.tb.Helper()
	blobs, err := t.Blobs(t.tb.Context(), wire.StorageID(t.P1.Account), container, "")
	Must(t.tb, err)
	contents := map[string]string{}
	for _, blob := range blobs {
		body, err := t.OpenBlob(t.tb.Context(), t.LinkedBlob(container, blob.Name))
		Must(t.tb, err)
		content, err := io.ReadAll(body)
		Must(t.tb, err)
		Must(t.tb, body.Close())
		contents[blob.Name] = string(content)
	}
	return contents
}

// Output uploads the files of a pattern once the task has ended, to a container's name or its URL.
func Output(pattern, container, path string) wire.OutputFile {
	to := wire.OutputContainer{Path: path}
	if strings.Contains(container, "://") {
		to.URL = container
	} else {
		to.Extra.Name = container
	}
	return wire.OutputFile{
		FilePattern: pattern, Destination: wire.OutputDestination{Container: to},
		UploadOptions: wire.UploadOptions{UploadCondition: wire.OnCompletion},
	}
}
