package store

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hub"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustOpen(t *testing.T, path string, files fs.FS) *Store {
	t.Helper()
	s, err := open(t.Context(), path, files)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// awkwardName is one that a URL would misread.
const awkwardName = "a b?c#d%41.db"

func filled(t *testing.T) (s *Store, path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), awkwardName)
	return fill(t, mustOpen(t, path, migrations())), path
}

// fill adds a job with a completed and an active task.
func fill(t *testing.T, s *Store) *Store {
	t.Helper()
	must(t, s.Commit(t.Context(), &batch.Changes{
		Serial: 9, Records: []batch.Record{{Serial: 2, Kind: "job", Data: []byte("J")}, {Serial: 1, Kind: "account", Data: []byte("A")}},
		Tasks: []batch.TaskRecord{
			{
				Serial: 3, Job: 2, Key: "y", Result: wire.Success, Slots: 2, Data: []byte("Y"),
				Output: &wire.Output{Stdout: wire.Tail{Data: []byte("\xff\x00"), Size: 70000}},
			},
			{Serial: 4, Job: 2, Key: "x", Slots: 1, Array: 7, Data: []byte("X")},
		},
	}, &hub.Changes{}))
	return s
}

const filledContents = `serial 9; 1 account A; 2 job J; 3 2/y "success" 2 0 ""; 4 2/x "" 1 7 "X"; output "\xff\x00" of 70000`

func wantContents(t *testing.T, s *Store, want string) {
	t.Helper()
	serial, err := s.Serial()
	must(t, err)
	got := fmt.Sprintf("serial %d; ", serial)
	must(t, s.EachRecord(func(r batch.Record) error {
		got += fmt.Sprintf("%d %s %s; ", r.Serial, r.Kind, r.Data)
		return nil
	}))
	must(t, s.EachTask(func(r batch.TaskRecord) error {
		got += fmt.Sprintf("%d %d/%s %q %d %d %q; ", r.Serial, r.Job, r.Key, r.Result, r.Slots, r.Array, r.Data)
		return nil
	}))
	output, err := s.Output(t.Context(), 3)
	must(t, err)
	got += fmt.Sprintf("output %q of %d", output.Stdout.Data, output.Stdout.Size)
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// withNextFormat adds a migration to the real ones.
func withNextFormat(t *testing.T, statements string) fs.FS {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, migrations()))
	must(t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%05d_next.sql", datadir.Format+1)), []byte("-- +goose Up\n"+statements), 0o600))
	return os.DirFS(dir)
}

func TestSQLiteIsAStore(t *testing.T) {
	t.Parallel()
	testStore(t, func(t *testing.T) func() *Store {
		path := filepath.Join(t.TempDir(), awkwardName)
		var last *Store
		return func() *Store {
			if last != nil {
				must(t, last.Close())
			}
			last = mustOpen(t, path, migrations())
			_, err := os.Stat(path)
			must(t, err)
			return last
		}
	})
}

func TestAMigrationCopiesTheDatabaseFirstAndKeepsItsData(t *testing.T) {
	t.Parallel()
	old, path := filled(t)
	must(t, old.Close())
	migrated := mustOpen(t, path, withNextFormat(t, "UPDATE engine SET serial = 90;"))
	wantContents(t, migrated, strings.Replace(filledContents, "serial 9", "serial 90", 1))

	copied := fmt.Sprintf("%s.format-%d", path, datadir.Format)
	_, err := os.Stat(copied)
	must(t, err)
	wantContents(t, mustOpen(t, copied, migrations()), filledContents)
}

func TestAMigrationThatFailsLeavesTheOldFormat(t *testing.T) {
	t.Parallel()
	old, path := filled(t)
	must(t, old.Close())
	if _, err := open(t.Context(), path, withNextFormat(t, "DELETE FROM records;\nDROP TABLE absent;")); err == nil {
		t.Fatal("the migration should have failed")
	}
	wantContents(t, mustOpen(t, path, migrations()), filledContents)
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "state.db")
	must(t, mustOpen(t, path, withNextFormat(t, "CREATE TABLE novelty (a);")).Close())
	before, err := os.ReadFile(path)
	must(t, err)
	_, err = Open(t.Context(), path)
	want := fmt.Sprintf("it has format %d, from a newer batchhub, and this one reads up to format %d", datadir.Format+1, datadir.Format)
	if !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %s", err, want)
	}
	after, _ := os.ReadFile(path)
	if entries, _ := os.ReadDir(filepath.Dir(path)); !bytes.Equal(before, after) || len(entries) != 1 {
		t.Errorf("the database changed, or has company: %v", entries)
	}
}

func TestEveryMigrationIsWrittenForBothDatabases(t *testing.T) {
	t.Parallel()
	sqlite, _ := fs.Glob(migrationFiles, "migrations/*")
	postgres, _ := fs.Glob(migrationFiles, "postgres/*")
	if fmt.Sprint(postgres) != strings.ReplaceAll(fmt.Sprint(sqlite), "migrations/", "postgres/") {
		t.Errorf("SQLite has %s, and PostgreSQL has %s", sqlite, postgres)
	}
}

func TestABadDatabaseURLIsRefusedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	for _, url := range []string{
		"mysql://u:hunter2@127.0.0.1:1/d", "host=127.0.0.1 port=1 password=hunter2", "postgres://u:a@hunter2@127.0.0.1:1/d",
		"postgres://127.0.0.1:1/hunter2@127.0.0.1:1/d", "postgres://u:hunter2%zz@127.0.0.1:1/d", "postgres://u:hunter2@127.0.0.1:1/d?sslmode=maybe",
	} {
		_, err := Connect(t.Context(), url, nil)
		if text := fmt.Sprint(err); !strings.Contains(text, "must be a URL such as") || strings.Contains(text, "hunter2") {
			t.Errorf("%s: %s", url, text)
		}
	}
}
