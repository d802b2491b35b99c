package backup_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

var (
	storage  = wire.StorageSpec{Name: "data", Location: "westeurope"}
	someBlob = wire.BlobID{Storage: storage.ID(), Container: "box", Name: "note"}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func readBlob(t *testing.T, site *testbed.Site, location, container, name string) string {
	t.Helper()
	body, err := site.OpenBlob(t.Context(), wire.BlobID{Storage: wire.NewStorageID(location, "data"), Container: container, Name: name})
	testbed.Must(t, err)
	defer body.Close()
	return string(must(io.ReadAll(body)))
}

// source has an account and a blob, and gives the path of its backup.
func source(t *testing.T) (site *testbed.Site, file string) {
	t.Helper()
	site, file = testbed.NewSite(t), filepath.Join(t.TempDir(), "saved")
	site.NewAccount("main")
	testbed.Must(t, site.AddStorage(t.Context(), storage))
	must(site.PutBlob(t.Context(), someBlob, strings.NewReader("kept")))
	site.Batchhub("backup", file).Succeeds()
	return site, file
}

func absent(t *testing.T, name string) {
	t.Helper()
	if _, err := os.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%s should not exist (%v)", name, err)
	}
}

type entry struct {
	name, link, text string
}

func unpack(file []byte) (entries []entry) {
	archive := tar.NewReader(must(gzip.NewReader(bytes.NewReader(file))))
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		entries = append(entries, entry{name: header.Name, text: string(must(io.ReadAll(archive)))})
	}
	return entries
}

func pack(t *testing.T, entries []entry) []byte {
	t.Helper()
	var file bytes.Buffer
	zipped := gzip.NewWriter(&file)
	archive := tar.NewWriter(zipped)
	for _, e := range entries {
		header := &tar.Header{Name: e.name, Size: int64(len(e.text)), Linkname: e.link}
		if e.link != "" {
			header.Typeflag = tar.TypeSymlink
		}
		testbed.Must(t, archive.WriteHeader(header))
		must(io.WriteString(archive, e.text))
	}
	testbed.Must(t, errors.Join(archive.Close(), zipped.Close()))
	return file.Bytes()
}

// summed makes the last entry true of the others.
func summed(entries []entry) []entry {
	sums := ""
	for _, e := range entries[:len(entries)-1] {
		sums += fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(e.text)), e.name)
	}
	entries[len(entries)-1].text = sums
	return entries
}

func TestABadBackupIsRefusedBeforeAnythingChanges(t *testing.T) {
	t.Parallel()
	_, file := source(t)
	whole := must(os.ReadFile(file))
	edited := func(old, text string) []entry {
		entries := unpack(whole)
		for i := range entries {
			entries[i].text = strings.Replace(entries[i].text, old, text, 1)
		}
		return entries
	}
	with := func(extra entry) []byte {
		entries := unpack(whole)
		return pack(t, summed(slices.Insert(entries, len(entries)-2, extra)))
	}
	flipped := slices.Clone(whole)
	flipped[len(flipped)-6]++
	entries := unpack(whole)

	for name, test := range map[string]struct {
		file []byte
		want string
	}{
		"empty":                 {nil, "not a batchhub backup"},
		"another archive":       {pack(t, []entry{{name: "notes"}}), "not a batchhub backup"},
		"cut in half":           {whole[:len(whole)*2/3], "cut short"},
		"without its end":       {whole[:len(whole)-1], "cut short"},
		"without checksums":     {pack(t, entries[:len(entries)-1]), "cut short"},
		"a changed byte":        {flipped, "damaged"},
		"a changed blob":        {pack(t, edited("kept", "lost")), "do not match their checksums"},
		"a missing entry":       {pack(t, slices.Delete(unpack(whole), 2, 3)), "do not match their checksums"},
		"a newer format":        {pack(t, summed(edited(`"format": `, `"format": 9`))), "upgrade batchhub"},
		"a newer schema":        {pack(t, summed(edited(`"schema": `, `"schema": 9`))), "upgrade batchhub"},
		"an unknown column":     {pack(t, summed(edited(`"name":"kind"`, `"name":"sort"`))), `no table "records" with those columns`},
		"an unknown record":     {pack(t, summed(edited(`"account"`, `"novelty"`))), "its kind is unknown"},
		"a path that leads out": {with(entry{name: "storage/westeurope/data/box/../../../../../../out"}), "has no place there"},
		"a file of the engine":  {with(entry{name: "bin/batchhub"}), "has no place there"},
		"a link":                {with(entry{name: "storage/westeurope/data/box/link", link: ".."}), "not a plain file"},
	} {
		t.Run(name, func(t *testing.T) {
			site := testbed.NewSite(t)
			testbed.Must(t, os.WriteFile(filepath.Join(site.Dir, "bad"), test.file, 0o600))
			site.Batchhub("restore", "bad").Fails(test.want)
			equal(t, "files", len(must(os.ReadDir(site.Dir))), 1)
		})
	}

	t.Run("by a running engine too", func(t *testing.T) {
		site := testbed.NewSite(t)
		site.Batchhub("start").Succeeds()
		_, err := site.Restore(t.Context(), bytes.NewReader(pack(t, edited("kept", "lost"))), wire.RestoreRequest{})
		testbed.Contains(t, fmt.Sprint(err), "Nothing was restored", "checksums")
		equal(t, "accounts", len(must(site.Accounts(t.Context()))), 0)
		absent(t, string(site.Data.Restoring()))
	})
}

func TestARestoreReplacesNothing(t *testing.T) {
	t.Parallel()
	site, file := source(t)
	site.Batchhub("restore", file).Fails("not empty")
	site.Batchhub("stop").Succeeds()
	site.Batchhub("restore", file).Fails("not empty")
	testbed.Must(t, os.Remove(site.Data.Database()))
	site.Batchhub("restore", file).Fails("holds blobs")
	site.Batchhub("restore", file, "--data-dir", ".").Fails("is not a batchhub data directory")

	other := testbed.NewSite(t)
	testbed.Must(t, other.AddRegion(t.Context(), catalog.Declaration{Name: "lab"}))
	other.Batchhub("restore", file).Fails("not empty")
}

func TestBadArgumentsAreRefusedByName(t *testing.T) {
	t.Parallel()
	site, file := source(t)
	notes := filepath.Join(site.Dir, "notes")
	testbed.Must(t, os.WriteFile(notes, []byte("mine"), 0o600))
	for line, want := range map[string]string{
		"backup notes":                                "exists and is not a backup",
		"backup .":                                    "exists and is not a backup",
		"backup missing/saved":                        "a folder that exists",
		"backup .batchhub/saved":                      "would be lost with it",
		"backup saved --data-dir new":                 "holds no engine's data",
		"restore missing":                             "no such file",
		"restore -":                                   "save it to a file first",
		"restore saved --location eastus":             "westeurope=northeurope",
		"restore saved --location a=A":                "moves nothing",
		"restore saved --location a=b --location a=c": "moved twice",
		"restore saved --location a=b --check":        "leave one out",
	} {
		site.Batchhub(strings.Fields(line)...).Fails(want)
	}
	equal(t, "the notes", string(must(os.ReadFile(notes))), "mine")
	equal(t, "files", len(must(os.ReadDir(site.Dir))), 2)

	site.Batchhub("backup", file).Succeeds()
	testbed.Must(t, os.WriteFile(file, []byte(site.Batchhub("backup", "-").Succeeds()), 0o600))
	testbed.Contains(t, site.Batchhub("restore", "--check", file).Succeeds(), "intact", "2 records", "1 file of 4 B")
}

func TestARunningEmptyEngineBecomesTheBackupsEngine(t *testing.T) {
	t.Parallel()
	original, file := source(t)
	was := must(original.Engine(t.Context()))
	original.Batchhub("stop").Succeeds()

	bundled := testbed.NewSite(t)
	bundled.Batchhub("start").Succeeds()
	testbed.Contains(t, bundled.Batchhub("restore", file).Succeeds(), "The engine is running at "+was.Endpoint)
	equal(t, "the blob", readBlob(t, bundled, "westeurope", "box", "note"), "kept")

	served := testbed.NewSite(t)
	served.Batchhub("serve", "--listen", "127.0.0.1:0")
	var found launcher.Found
	testbed.Eventually(t, "it serves", func() bool {
		var err error
		found, err = launcher.Find(t.Context(), served.Data)
		return err == nil
	})
	remote := []string{"BATCHHUB_ENDPOINT=" + found.Endpoint, "BATCHHUB_TOKEN=" + found.Token}
	dir := t.TempDir()
	testbed.Contains(t, testbed.Start(t, dir, remote, testbed.Binary(t), "restore", file).Succeeds(),
		"its endpoints change", "running at "+found.Endpoint)
	testbed.Contains(t, testbed.Start(t, dir, remote, testbed.Binary(t), "backup", "again").Succeeds(), was.ID, "1 file")
}

func TestAnEngineWhosePortIsTakenGetsAnother(t *testing.T) {
	t.Parallel()
	original, file := source(t)
	was := must(original.Engine(t.Context()))
	site := testbed.NewSite(t)
	_, port, _ := net.SplitHostPort(strings.TrimPrefix(was.Endpoint, "http://"))
	testbed.Contains(t, site.Batchhub("restore", file).Succeeds(), "does not have the original's port, "+port)
	now := must(site.Engine(t.Context()))
	equal(t, "the same engine elsewhere", now.ID == was.ID && now.Endpoint != was.Endpoint, true)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func TestWhatTheRecordsNameIsNotDeletedUnderABackup(t *testing.T) {
	t.Parallel()
	site, _ := source(t)
	ctx, account := t.Context(), wire.NewAccountSpec()
	account.Name, account.Location, account.StorageAccountID = "linked", "westeurope", storage.ID().String()
	testbed.Must(t, site.AddAccount(ctx, account))
	var zipped bytes.Buffer
	testbed.Must(t, zip.NewWriter(&zipped).Close())
	tool := wire.PackageID{Account: account.ID(), Name: "tool", Version: "1"}
	testbed.Must(t, site.PutPackage(ctx, tool, wire.Package{}, bytes.NewReader(zipped.Bytes())))
	// This comes before the package, and is more than a connection can hold.
	large := must(io.ReadAll(io.LimitReader(rand.Reader, 48<<20)))
	must(site.PutBlob(ctx, wire.BlobID{Storage: storage.ID(), Container: "aaa", Name: "large"}, bytes.NewReader(large)))

	var file bytes.Buffer
	begun, refused, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	begin, refuse := sync.OnceFunc(func() { close(begun) }), sync.OnceFunc(func() { close(refused) })
	go func() {
		ended <- site.Backup(ctx, writerFunc(func(data []byte) (int, error) {
			begin()
			<-refused
			return file.Write(data)
		}))
	}()
	<-begun
	testbed.Must(t, site.DeletePackage(client.ReportingRetries(ctx, func(*wire.Error) { refuse() }), tool))
	refuse()
	testbed.Must(t, <-ended)
	hasZip := slices.ContainsFunc(unpack(file.Bytes()), func(e entry) bool { return strings.HasSuffix(e.name, ".zip") })
	equal(t, "the zip is in the backup", hasZip, true)
	equal(t, "zips left", len(must(site.Blobs(ctx, storage.ID(), wire.PackageContainer, ""))), 0)
}
