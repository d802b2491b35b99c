package store

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pressly/goose/v3"

	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hub"
)

// makeFormat1 makes a database as version 0.1.0 did.
func makeFormat1(t *testing.T, path string) {
	t.Helper()
	db, err := connect(path, 1, "journal_mode(WAL)")
	must(t, err)
	defer db.Close()
	migrator, err := goose.NewProvider(goose.DialectSQLite3, db, migrations())
	must(t, err)
	_, err = migrator.UpTo(t.Context(), 1)
	must(t, err)
}

func TestDeletedDataGivesItsSpaceBack(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*testing.T, string){"in a new database": func(*testing.T, string) {}, "in one of format 1": makeFormat1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "state.db")
			prepare(t, path)
			s := mustOpen(t, path, migrations())
			mebibytes := func() int64 {
				info, err := os.Stat(path)
				must(t, err)
				return info.Size() >> 20
			}
			must(t, s.Commit(t.Context(), &batch.Changes{Records: []batch.Record{{Serial: 100, Data: make([]byte, 8<<20)}}}, &hub.Changes{}))
			fill(t, s)
			before := mebibytes()
			must(t, s.Commit(t.Context(), &batch.Changes{Serial: 9, Deleted: []int64{100}}, &hub.Changes{}))
			must(t, s.Shrink(t.Context()))
			if after := mebibytes(); before != 8 || after != 0 {
				t.Errorf("the file had %d MiB, and has %d", before, after)
			}
			wantContents(t, s, filledContents)
			must(t, s.CheckIntegrity(t.Context()))
		})
	}
}
