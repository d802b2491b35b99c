//go:build cluster

package compatibility_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestWhatEachVersionStoredInPostgreSQLOpensWholePlansNoChangeAndFinishesItsWork(t *testing.T) {
	t.Parallel()
	server := testbed.Postgres(t)
	for _, file := range fixtures(postgresFixtures) {
		t.Run(filepath.Base(file)+"/database", func(t *testing.T) {
			t.Parallel()
			w, database := testbed.NewWorkspace(t), server.NewDatabase(t)
			files, m := openFixture(t, file)
			testbed.Must(t, os.CopyFS(w.Dir, files))
			server.Load(t, database, must(fs.ReadFile(files, dumpFile)))
			servePostgres(t, w, testbed.Binary(t), database)
			checkWhole(t, w, m)
		})
		t.Run(filepath.Base(file)+"/backup", func(t *testing.T) {
			t.Parallel()
			w := testbed.NewWorkspace(t)
			files, m := openFixture(t, file)
			testbed.Must(t, os.CopyFS(w.Dir, files))
			testbed.Must(t, os.RemoveAll(string(w.Data)))
			servePostgres(t, w, testbed.Binary(t), server.NewDatabase(t))
			w.Batchhub("restore", backupFile).Succeeds()
			checkWhole(t, w, m)
		})
	}
}
