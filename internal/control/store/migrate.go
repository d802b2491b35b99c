package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql postgres/*.sql
var migrationFiles embed.FS

func migrations() fs.FS {
	files, _ := fs.Sub(migrationFiles, "migrations") // The name is a constant, and valid.
	return files
}

// migrate brings a database to the newest format. It first saves a copy of the old one next to it.
func migrate(ctx context.Context, db *sql.DB, path string, files fs.FS) error {
	migrator, err := goose.NewProvider(goose.DialectSQLite3, db, files)
	if err != nil {
		return err
	}
	current, newest, err := migrator.GetVersions(ctx)
	switch {
	case err != nil:
		return err
	case current > newest:
		return errNewerFormat(current, newest)
	case current == newest:
		return nil
	case current > 0:
		if err := copyDatabase(ctx, db, fmt.Sprintf("%s.format-%d", path, current)); err != nil {
			return fmt.Errorf("copying it before the migration: %w", err)
		}
	}
	_, err = migrator.Up(ctx)
	return err
}

func errNewerFormat(current, newest int64) error {
	return fmt.Errorf("it has format %d, from a newer batchhub, and this one reads up to format %d; upgrade batchhub", current, newest)
}

// postgresMigrator has a migration for each of SQLite's, under the same number.
func postgresMigrator(db *sql.DB) (*goose.Provider, error) {
	files, _ := fs.Sub(migrationFiles, "postgres")
	return goose.NewProvider(goose.DialectPostgres, db, files, goose.WithTableName("batchhub_migrations"))
}

func copyDatabase(ctx context.Context, db *sql.DB, to string) error {
	if err := os.Remove(to); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_, err := db.ExecContext(ctx, `VACUUM INTO ?`, to)
	return err
}
