package audit

import (
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestTheRecordKeepsTheLatestEntriesWithinItsSize(t *testing.T) {
	t.Parallel()
	const entries, asked = 12000, 3000
	dir := t.TempDir()
	log, err := Open(filepath.Join(dir, "audit.jsonl"), Files, slog.New(slog.DiscardHandler))
	testbed.Must(t, err)
	for i := range entries {
		log.Record(wire.AuditEntry{Name: strconv.Itoa(i), Object: strings.Repeat("x", 4*fieldLimit)})
	}
	testbed.Must(t, log.Close())
	testbed.Eventually(t, "the oldest files are gone", func() bool {
		files, _ := os.ReadDir(dir)
		return len(files) <= Files
	})
	latest, err := log.Read(wire.Principal{Role: wire.Admin}, wire.AuditQuery{Limit: asked})
	if err != nil || len(latest) != asked {
		t.Fatalf("read %d entries: %v", len(latest), err)
	}
	for i, entry := range latest {
		if entry.Name != strconv.Itoa(entries-asked+i) || len(entry.Object) != fieldLimit {
			t.Fatalf("entry %d is %s, of %d bytes", i, entry.Name, len(entry.Object))
		}
	}
}

func TestOnlyTheTopLevelNameOfABodyIsTaken(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]string{
		`{"id": "a", "commandLine": "cut sh`: "a", `{"metadata": [{"name": "secret"}], "name": "b"}`: "b", `{"id": 3}`: "", `["id", "c"]`: "", ``: "",
	} {
		if got := objectName([]byte(body)); got != want {
			t.Errorf("%s gives %q, want %q", body, got, want)
		}
	}
}
