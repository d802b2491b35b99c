package store

import (
	"io/fs"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hub"
)

func snapshotOf(t *testing.T, path string) *Snapshot {
	t.Helper()
	snapshot, err := OpenSnapshot(t.Context(), path)
	must(t, err)
	t.Cleanup(func() { must(t, snapshot.Close()) })
	return snapshot
}

func loadCopy(t *testing.T, snapshot *Snapshot, files fs.FS) *Store {
	t.Helper()
	path := filepath.Join(t.TempDir(), "copy.db")
	loader, err := newLoader(t.Context(), path, snapshot.Schema, files)
	must(t, err)
	for _, table := range snapshot.Tables {
		insert, err := loader.Inserter(t.Context(), table)
		must(t, err)
		must(t, snapshot.EachRow(t.Context(), table, insert))
	}
	must(t, loader.Finish(t.Context()))
	return mustOpen(t, path, files)
}

func TestASnapshotIsOfOneCommitWhileLaterOnesGoOn(t *testing.T) {
	s, path := filled(t)
	must(t, s.Commit(t.Context(), &batch.Changes{Serial: 9}, &hub.Changes{Messages: []hub.MessageRow{{Serial: 1, Hub: 1, Data: []byte{}}}}))
	snapshot := snapshotOf(t, path)
	must(t, s.Commit(t.Context(), &batch.Changes{Serial: 10, Deleted: []int64{2}}, &hub.Changes{}))
	copied := loadCopy(t, snapshot, migrations())
	wantContents(t, copied, filledContents)
	if copied.EngineID() != s.EngineID() || snapshot.Schema != NewestSchema() {
		t.Errorf("the copy is of engine %s and schema %d", copied.EngineID(), snapshot.Schema)
	}
}

func TestRowsOfAnOlderSchemaAreMigrated(t *testing.T) {
	_, path := filled(t)
	newer := fstest.MapFS{
		"09999_next.sql": {Data: []byte("-- +goose Up\nALTER TABLE tasks ADD COLUMN twice INTEGER;\nUPDATE tasks SET twice = 2 * slots;\n")},
	}
	names, _ := fs.Glob(migrations(), "*")
	for _, name := range names {
		text, _ := fs.ReadFile(migrations(), name)
		newer[name] = &fstest.MapFile{Data: text}
	}
	var sum int
	must(t, loadCopy(t, snapshotOf(t, path), newer).reader.QueryRowContext(t.Context(), `SELECT sum(twice) FROM tasks`).Scan(&sum))
	if sum != 6 {
		t.Errorf("the migration gave %d", sum)
	}
}
