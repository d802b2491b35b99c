package staging

import (
	"archive/zip"
	"bytes"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

type zipEntry struct {
	name, content string
	mode          fs.FileMode
	// claims is the size that the index states, if that is not the true one.
	claims uint64
}

func link(name, target string) zipEntry {
	return zipEntry{name: name, content: target, mode: fs.ModeSymlink}
}

func zipOf(t *testing.T, entries []zipEntry) *bytes.Reader {
	t.Helper()
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, entry := range entries {
		size := uint64(len(entry.content))
		header := &zip.FileHeader{Name: entry.name, CRC32: crc32.ChecksumIEEE([]byte(entry.content)), CompressedSize64: size, UncompressedSize64: size}
		header.SetMode(entry.mode)
		if entry.claims != 0 {
			header.UncompressedSize64 = entry.claims
		}
		file, err := archive.CreateRaw(header)
		must(t, err)
		_, err = file.Write([]byte(entry.content))
		must(t, err)
	}
	must(t, archive.Close())
	return bytes.NewReader(data.Bytes())
}

func TestABadZipIsRefusedAndLeavesNothing(t *testing.T) {
	t.Parallel()
	many, longNames := make([]zipEntry, maxEntries+1), make([]zipEntry, 600)
	for i := range many {
		many[i].name = strconv.Itoa(i)
	}
	for i := range longNames {
		longNames[i].name = strings.Repeat("n", 60_000)
	}
	for name, c := range map[string]struct {
		entries []zipEntry
		want    string
	}{
		"a name that climbs":     {[]zipEntry{{name: "a/../../x"}}, "leads outside"},
		"an absolute name":       {[]zipEntry{{name: filepath.Join(t.TempDir(), "x")}}, "leads outside"},
		"a link that climbs":     {[]zipEntry{link("l", "../absent")}, "leads outside"},
		"an absolute link":       {[]zipEntry{link("l", t.TempDir())}, "leads outside"},
		"a chain of links":       {[]zipEntry{link("b", "a/.."), link("a", ".")}, "leads outside"},
		"a file through a link":  {[]zipEntry{link("l", ".."), {name: "l/x"}}, "cannot be unpacked"},
		"a pipe":                 {[]zipEntry{{name: "p", mode: fs.ModeNamedPipe}}, "neither a file"},
		"too much in all":        {[]zipEntry{{name: "a", claims: maxUnpackedSize}, {name: "b", claims: 1}}, "limit of 16 GiB"},
		"sizes that overflow":    {[]zipEntry{{name: "a", claims: 1 << 63}, {name: "b", claims: 1 << 63}}, "limit of 16 GiB"},
		"more than it has said":  {[]zipEntry{{name: "a", content: "12345", claims: 1}}, "cannot be unpacked"},
		"too many entries":       {many, "limit of 100000 entries"},
		"an index that is large": {longNames, "list of entries"},
	} {
		parent, data := t.TempDir(), zipOf(t, c.entries)
		err := unpack(t.Context(), data, data.Size(), filepath.Join(parent, "dir"))
		if left, _ := os.ReadDir(parent); err == nil || !strings.Contains(err.Error(), c.want) || len(left) > 0 {
			t.Errorf("%s gives %.200v, and leaves %v", name, err, left)
		}
	}
}

func TestAFolderSurvivesPackingButForWhatCouldNotBeRestored(t *testing.T) {
	t.Parallel()
	from, to := t.TempDir(), filepath.Join(t.TempDir(), "restored")
	must(t, os.MkdirAll(filepath.Join(from, ".a", "empty"), 0o700))
	must(t, os.WriteFile(filepath.Join(from, ".a", "é +%#"), []byte("text"), 0o700)) //nolint:gosec // The bit is what is tested.
	must(t, os.Symlink(".a/é +%#", filepath.Join(from, "inside")))
	must(t, os.Symlink("..", filepath.Join(from, "outside")))
	must(t, syscall.Mkfifo(filepath.Join(from, "pipe"), 0o600))
	before, err := scan(from)
	must(t, err)
	var data bytes.Buffer
	must(t, before.pack(t.Context(), &data))
	must(t, unpack(t.Context(), bytes.NewReader(data.Bytes()), int64(data.Len()), to))

	restored, err := scan(to)
	must(t, err)
	var names []string
	for _, entry := range restored.entries {
		names = append(names, entry.Name)
	}
	text, _ := os.ReadFile(filepath.Join(to, "inside"))
	if got := strings.Join(names, ","); got != ".a/,.a/empty/,.a/é +%#,inside" || string(text) != "text" || restored.entries[2].Mode() != 0o700 {
		t.Errorf("restored %s, with %q", got, text)
	}
	if again, _ := scan(from); again.fingerprint != before.fingerprint {
		t.Error("a folder that has not changed has another state")
	}
	must(t, os.WriteFile(filepath.Join(from, ".a", "é +%#"), []byte("longer"), 0o600))
	if changed, _ := scan(from); changed.fingerprint == before.fingerprint {
		t.Error("a folder that has changed has the same state")
	}
}
