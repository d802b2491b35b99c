package backup_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestTheNextBackupOrDownloadRemovesWhatAKilledOneLeft(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	storage := wire.StorageSpec{Name: "data", Location: "westeurope"}
	testbed.Must(t, site.AddStorage(t.Context(), storage))
	must(site.PutBlob(t.Context(), wire.BlobID{Storage: storage.ID(), Container: "files", Name: "a"}, strings.NewReader("a")))
	engine := must(launcher.Find(t.Context(), site.Data))
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(engine.Endpoint)))
	stalling := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/backup") || strings.HasSuffix(r.URL.Path, "/bytes") {
			<-r.Context().Done()
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(stalling.Close)

	for _, command := range [][]string{{"backup"}, {"storage", "get", "data/files/a"}} {
		dir := t.TempDir()
		args := append(command, filepath.Join(dir, "file")) //nolint:gocritic // Each command is used once.
		count := func() int { return len(must(os.ReadDir(dir))) }
		stalled := testbed.Start(t, dir, []string{"BATCHHUB_ENDPOINT=" + stalling.URL, "BATCHHUB_TOKEN=" + engine.Token}, testbed.Binary(t), args...)
		testbed.Eventually(t, "the command has made its file", func() bool { return count() == 1 })
		site.Batchhub(args...).Succeeds()
		equal(t, "files while "+command[0]+" runs", count(), 2)
		stalled.Signal(syscall.SIGKILL)
		stalled.Wait()
		site.Batchhub(args...).Succeeds()
		equal(t, "files after "+command[0]+" was killed", count(), 1)
	}
}

func TestAnEngineRemovesWhatAKilledRestoreUploadOrStartLeft(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	testbed.Must(t, site.AddStorage(t.Context(), wire.StorageSpec{Name: "data", Location: "westeurope"}))
	site.Batchhub("stop").Succeeds()
	testbed.Must(t, os.Remove(site.Data.Executable()))
	left := []string{
		site.Data.Restoring().Database(),
		filepath.Join(site.Data.Storage(), "westeurope/data/.batchhub-storage/uploads/half"),
		filepath.Join(filepath.Dir(site.Data.Executable()), ".batchhub-partial-ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
	}
	for _, name := range left {
		testbed.Must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		testbed.Must(t, os.WriteFile(name, nil, 0o600))
	}
	site.Batchhub("start").Succeeds()
	for _, name := range left {
		testbed.Eventually(t, name+" has gone", func() bool {
			_, err := os.Stat(name)
			return os.IsNotExist(err)
		})
	}
}
