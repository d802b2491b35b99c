package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/google/renameio/v2/maybe"
)

const (
	// postgresFile keeps an engine with SQLite out, which would find no records and delete the files.
	postgresFile = "POSTGRES"
	// markFile names the database whose files are here.
	markFile = "FILES"
)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// CheckSQLite refuses a directory whose records are in PostgreSQL.
func (d Dir) CheckSQLite() error {
	if exists(d.path(postgresFile)) {
		return fmt.Errorf("data directory %s belongs to an engine that keeps its records in PostgreSQL; "+
			"run \"batchhub serve --database URL\", or name another directory", d)
	}
	return nil
}

// CheckPostgres refuses a directory whose records are in SQLite.
func (d Dir) CheckPostgres() error {
	if exists(d.Database()) {
		return fmt.Errorf("%s holds an engine of its own, in SQLite; "+
			"name a new directory, and move that engine with \"batchhub backup\" and \"batchhub restore\"", d)
	}
	return nil
}

// MarkPostgres makes CheckSQLite fail from now on.
func (d Dir) MarkPostgres() error {
	return maybe.WriteFile(d.path(postgresFile), nil, 0o600)
}

// HoldFilesOf checks that the directory has the files of the database that mark identifies. If no folder has them yet, it marks this one.
func (d Dir) HoldFilesOf(mark string, heldSomewhere bool) error {
	text, err := os.ReadFile(d.path(markFile))
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return d.unwritable(err)
	case strings.TrimSpace(string(text)) == mark:
		return nil
	case err == nil || !heldSomewhere && (exists(d.Contents()) || exists(d.Storage())):
		return fmt.Errorf("%s holds the files of another database; check --database, or name another folder", d)
	case heldSomewhere:
		return fmt.Errorf("the database's uploaded files and blobs are not in %s; "+
			"mount the folder that its other engines use, and name it with --shared-dir. "+
			"If that is lost for good, write %s into the file %s", d, mark, d.path(markFile))
	}
	return maybe.WriteFile(d.path(markFile), []byte(mark+"\n"), 0o600)
}
