package testbed

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Folder makes a temporary folder from text that begins as main.tf. A line like "-- NAME" begins another file.
func Folder(tb testing.TB, text string) string {
	tb.Helper()
	dir := TempDir(tb)
	for part := range strings.SplitSeq("main.tf\n"+strings.TrimPrefix(text, "\n"), "\n-- ") {
		name, content, _ := strings.Cut(part, "\n")
		path := filepath.Join(dir, name)
		Must(tb, os.MkdirAll(filepath.Dir(path), 0o750))
		Must(tb, os.WriteFile(path, []byte(content+"\n"), 0o600))
	}
	return dir
}
