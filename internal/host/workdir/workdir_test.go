package workdir_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/workdir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func write(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		testbed.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o750))
		testbed.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

func prints(t *testing.T, what string, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestAKeyIsValidReadableAndUniqueWhateverTheName(t *testing.T) {
	prints(t, "key", workdir.Key("2026/café + 100% #1.txt", 58), "2026-cafe-100-1-txt-"+workdir.Sum("2026/café + 100% #1.txt")[:10])
	long := strings.Repeat("x", 200)
	for _, room := range []int{workdir.ShortestKey, workdir.ShortestKey + 1, 62} {
		seen := map[string]bool{}
		for _, name := range []string{"a.txt", "A.txt", "a-txt", "a/txt", "日本語", "中文", "é", "e\u0301", " ", "\n", "a/" + long, "b/" + long} {
			key := workdir.Key(name, room)
			if !wire.ValidID(key) || len(key) > room || seen[strings.ToLower(key)] {
				t.Errorf("%q in %d characters has the key %q", name, room, key)
			}
			seen[strings.ToLower(key)] = true
		}
	}
}

func TestAScanFindsEachFileOnceAndFollowsNoLinkToAFolder(t *testing.T) {
	dir := write(t, filepath.Join(t.TempDir(), "in [1]"), map[string]string{"a.txt": "a", "deep/[b]*.txt": "b", "c.md": "c"})
	testbed.Must(t, os.Symlink(".", filepath.Join(dir, "loop.txt")))
	testbed.Must(t, os.Symlink("a.txt", filepath.Join(dir, "link.txt")))
	var hasher workdir.Hasher
	files, err := hasher.Scan(t.Context(), dir, "./{**/*.txt,a.*}", 10)
	testbed.Must(t, err)
	var found []string
	for _, file := range files {
		found = append(found, fmt.Sprint(file.Name, ":", file.SHA256 == workdir.Sum("a")))
	}
	prints(t, "files", found, "[a.txt:true deep/[b]*.txt:false link.txt:true]")

	_, err = hasher.Scan(t.Context(), dir, "**", 2)
	testbed.Contains(t, fmt.Sprint(err), "more than 2 files")
	testbed.Must(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	_, err = hasher.Scan(t.Context(), dir, "**", 10)
	testbed.Contains(t, fmt.Sprint(err), "is not a regular file")
}

func TestAFoldersZipDependsOnlyOnNamesContentsAndExecutableBits(t *testing.T) {
	files := map[string]string{"bin/run": "#!/bin/sh", "é #1.txt": "data"}
	pack := func(dir string) string {
		sum, err := workdir.Pack(t.Context(), io.Discard, dir)
		testbed.Must(t, err)
		return sum
	}
	one, other := write(t, t.TempDir(), files), write(t, t.TempDir(), files)
	testbed.Must(t, os.Chtimes(filepath.Join(other, "bin/run"), time.Time{}, time.Unix(1e9, 0)))
	testbed.Must(t, os.Chmod(filepath.Join(other, "bin/run"), 0o400))
	prints(t, "sum", pack(other), pack(one))

	testbed.Must(t, os.Chmod(filepath.Join(one, "bin/run"), 0o500)) //nolint:gosec // It is a program.
	testbed.Must(t, os.Symlink("bin", filepath.Join(one, "inside")))
	testbed.Must(t, os.Symlink(filepath.Join(other, "bin/run"), filepath.Join(one, "outside")))
	var packed bytes.Buffer
	sum, err := workdir.Pack(t.Context(), &packed, one)
	testbed.Must(t, err)
	archive, err := zip.NewReader(bytes.NewReader(packed.Bytes()), int64(packed.Len()))
	testbed.Must(t, err)
	var entries []string
	for _, entry := range archive.File {
		entries = append(entries, entry.Mode().String()+" "+entry.Name)
	}
	prints(t, "entries", entries, "[drwxr-xr-x bin/ -rwxr-xr-x bin/run Lrwxrwxrwx inside -rw-r--r-- outside -rw-r--r-- é #1.txt]")
	prints(t, "sum of the zip itself", pack(filepath.Join(write(t, t.TempDir(), map[string]string{"p.zip": packed.String()}), "p.zip")), sum)
}
