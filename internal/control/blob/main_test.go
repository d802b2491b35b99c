package blob_test

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// rig is an engine with one storage account.
type rig struct {
	*testbed.Site
	t  *testing.T
	id wire.StorageID
}

func storageSpec(replication wire.Replication, url string) wire.StorageSpec {
	spec := wire.StorageSpec{Name: "data", Location: "westeurope", Replication: replication, URL: url}
	if replication == wire.GRS {
		spec.SecondaryLocation = "northeurope"
	}
	return spec
}

func newRig(t *testing.T, replication wire.Replication, url string) *rig {
	t.Helper()
	return addStorage(t, testbed.NewSite(t), storageSpec(replication, url))
}

func addStorage(t *testing.T, site *testbed.Site, spec wire.StorageSpec) *rig {
	t.Helper()
	testbed.Must(t, site.AddStorage(t.Context(), spec))
	return &rig{site, t, spec.ID()}
}

// blob takes CONTAINER/NAME.
func (r *rig) blob(key string) wire.BlobID {
	container, name, _ := strings.Cut(key, "/")
	return wire.BlobID{Storage: r.id, Container: container, Name: name}
}

func (r *rig) tryPut(ctx context.Context, key, text string) error {
	_, err := r.PutBlob(ctx, r.blob(key), strings.NewReader(text))
	return err
}

func (r *rig) put(key, text string) {
	r.t.Helper()
	testbed.Must(r.t, r.tryPut(r.t.Context(), key, text))
}

func readAll(body io.ReadCloser, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer body.Close()
	text, err := io.ReadAll(body)
	return string(text), err
}

func (r *rig) read(ctx context.Context, key string) (string, error) {
	return readAll(r.OpenBlob(ctx, r.blob(key)))
}

func (r *rig) holds(ctx context.Context, key, want string) {
	r.t.Helper()
	if got, err := r.read(ctx, key); err != nil || got != want {
		r.t.Errorf("%s holds %.100q (%v), want %.100q", key, got, err, want)
	}
}

func (r *rig) lists(ctx context.Context, container, prefix string, want ...string) {
	r.t.Helper()
	blobs, err := r.Blobs(ctx, r.id, container, prefix)
	testbed.Must(r.t, err)
	var got []string
	for _, blob := range blobs {
		got = append(got, blob.Container+"/"+blob.Name)
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("listed %.60q, want %.60q", got, want)
	}
}

// linkedAccount adds account "main", which uses the storage account.
func (r *rig) linkedAccount() wire.AccountID {
	r.t.Helper()
	spec := wire.NewAccountSpec()
	spec.Name, spec.Location, spec.StorageAccountID = "main", "westeurope", r.id.String()
	testbed.Must(r.t, r.AddAccount(r.t.Context(), spec))
	return spec.ID()
}

// kill ends the engine outright. The next call starts another.
func (r *rig) kill() {
	r.t.Helper()
	r.Kill(datadir.Engine)
	r.AwaitNoProcess()
}

func writeFile(t *testing.T, name, text string) {
	t.Helper()
	testbed.Must(t, os.MkdirAll(filepath.Dir(name), 0o700))
	testbed.Must(t, os.WriteFile(name, []byte(text), 0o600))
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

func refused(t *testing.T, err error, code wire.Code, phrases ...string) {
	t.Helper()
	if !wire.HasCode(err, code) {
		t.Fatalf("got %v, want %s", err, code)
	}
	testbed.Contains(t, err.Error(), phrases...)
}

func sha(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func zipOf(t *testing.T, text string) *bytes.Reader {
	t.Helper()
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	file, err := archive.Create("run.sh")
	testbed.Must(t, err)
	_, err = io.WriteString(file, text)
	testbed.Must(t, err)
	testbed.Must(t, archive.Close())
	return bytes.NewReader(buffer.Bytes())
}
