package agent

import (
	"encoding/json"
	"io/fs"
	"os"
	"testing"
	"testing/fstest"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Some file systems keep any time that a task sets, and a report that cannot be encoded would end the agent's connection.
func TestAFileFromAfterTheYear9999CanBeReported(t *testing.T) {
	t.Parallel()
	root, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	info, _ := fs.Stat(fstest.MapFS{"late": {ModTime: time.Date(50_000, 1, 1, 0, 0, 0, 0, time.UTC)}}, "late")
	file := describe("late", info, info.ModTime())
	if _, err := json.Marshal(file); err != nil || file.Modified != wire.LastTime {
		t.Errorf("it was modified at %v: %v", file.Modified, err)
	}
}
