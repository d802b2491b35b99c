package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestStorageMovesFilesFoldersAndStreams(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	testbed.Must(t, site.AddStorage(t.Context(), wire.StorageSpec{Name: "data", Location: "westeurope"}))
	shell := func(script string) string {
		t.Helper()
		return testbed.Start(t, site.Dir, nil, "/bin/sh", "-ec", script, testbed.Binary(t)).Succeeds()
	}
	shell(`mkdir -p in/sub; printf one >"in/é +%#.txt"; printf two >in/sub/b; ln -s .. in/link`)

	result := site.Batchhub("storage", "put", "in", "data/files/tree").Wait()
	wantText(t, result.Stdout, "Put 2 blobs (6 B).\n")
	testbed.Contains(t, result.Stderr, "leaving out in/link")
	site.Batchhub("storage", "put", "in/sub/b", "westeurope/storage/data/files").Succeeds()
	wantText(t, shell(`printf piped | "$0" storage put - data/storage/x >/dev/null; "$0" storage get data/storage/x -`), "piped")

	testbed.Contains(t, site.Batchhub("storage", "list").Succeeds(), "westeurope/storage/data LRS in the data directory")
	testbed.Contains(t, site.Batchhub("storage", "list", "data").Succeeds(), "3 B files/b", "files/tree/é +%#.txt", "5 B storage/x")
	var blobs []wire.Blob
	testbed.Must(t, json.Unmarshal([]byte(site.Batchhub("storage", "list", "data/files/tree/s", "--json").Succeeds()), &blobs))
	if len(blobs) != 1 || blobs[0].Name != "tree/sub/b" || blobs[0].SHA256 == "" {
		t.Errorf("listed %+v", blobs)
	}

	wantText(t, site.Batchhub("storage", "get", "data/files/tree", "out").Succeeds(), "Got 2 blobs (6 B).\n")
	site.Batchhub("storage", "get", "data/files/tree/sub/b").Succeeds()
	site.Batchhub("storage", "get", "data/storage/x", "new/name").Succeeds()
	wantText(t, shell(`rm in/link; diff -r in out; cat b new/name`), "twopiped")

	site.Batchhub("storage", "delete", "data/files/tree").Fails("a folder of 2 blobs", "--recursive")
	wantText(t, site.Batchhub("storage", "delete", "-r", "data/files/tree").Succeeds(), "Deleted 2 blobs (6 B).\n")
	site.Batchhub("storage", "delete", "data/files/b").Succeeds()
	wantText(t, site.Batchhub("storage", "list", "data/files", "--json").Succeeds(), "[]\n")
}

func TestStorageExplainsWhatItCannotDo(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	testbed.Must(t, site.AddStorage(t.Context(), wire.StorageSpec{Name: "data", Location: "westeurope"}))
	testbed.Must(t, os.WriteFile(filepath.Join(site.Dir, "file"), nil, 0o600))
	site.Batchhub("storage", "put", "file", "data/in/sub/file").Succeeds()

	site.Batchhub("storage", "list", "nope").Fails(`no storage account named "nope"`)
	site.Batchhub("storage", "list", "data", "--secondary").Fails("only GRS has a secondary")
	site.Batchhub("storage", "put", "file", "data").Fails("names no container")
	site.Batchhub("storage", "put", "file", "data/Bad_Name").Fails("cannot name a container")
	site.Batchhub("storage", "put", "file", "data/in/../x").Fails("cannot name a blob")
	site.Batchhub("storage", "put", "missing", "data/in").Fails("no such file")
	site.Batchhub("storage", "put", "-", "data/in").Fails("needs a blob's name")
	site.Batchhub("storage", "get", "data/in/nothing").Fails("there is no blob at or under")
	site.Batchhub("storage", "get", "data/in", "-").Fails("is a folder of 1 blob")

	elsewhere := t.TempDir()
	testbed.Must(t, os.Symlink(elsewhere, filepath.Join(site.Dir, "sub")))
	site.Batchhub("storage", "get", "data/in").Fails("sub")
	if entries, _ := os.ReadDir(elsewhere); len(entries) > 0 {
		t.Errorf("a download followed a link, and left %v", entries)
	}

	testbed.Must(t, site.AddStorage(t.Context(), wire.StorageSpec{Name: "data", Location: "eastus"}))
	site.Batchhub("storage", "list", "data").Fails("eastus/storage/data, westeurope/storage/data")
}
