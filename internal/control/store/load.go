package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/pressly/goose/v3"
)

// Loader fills a new database with the rows of a Snapshot.
type Loader struct {
	db       *sql.DB
	tx       *sql.Tx
	migrator *goose.Provider
	tables   []Table
	inserts  map[string]*sql.Stmt
}

// NewestSchema is the number of the last migration that this version has.
func NewestSchema() int64 {
	names, _ := fs.Glob(migrations(), "*.sql") // Only a bad pattern fails.
	number, _ := goose.NumericComponent(names[len(names)-1])
	return number
}

// NewLoader creates a database at path with the given schema version, so that the rows of an older backup fit.
func NewLoader(ctx context.Context, path string, schema int64) (*Loader, error) {
	return newLoader(ctx, path, schema, migrations())
}

func newLoader(ctx context.Context, path string, schema int64, files fs.FS) (*Loader, error) {
	db, err := connect(path, 1, incrementalVacuum)
	if err != nil {
		return nil, err
	}
	l := &Loader{db: db, inserts: map[string]*sql.Stmt{}}
	if err := l.begin(ctx, schema, files); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (l *Loader) begin(ctx context.Context, schema int64, files fs.FS) (err error) {
	if l.migrator, err = goose.NewProvider(goose.DialectSQLite3, l.db, files); err != nil {
		return err
	}
	if _, err = l.migrator.UpTo(ctx, schema); err != nil {
		return err
	}
	if l.tx, err = l.db.BeginTx(ctx, nil); err != nil {
		return err
	}
	if l.tables, err = tablesOf(ctx, l.tx); err != nil {
		return err
	}
	_, err = l.tx.ExecContext(ctx, `DELETE FROM engine`) // The snapshot's engine id replaces the new database's.
	return err
}

// Inserter returns a function that adds a row to a table. The table must match the schema's, column for column.
func (l *Loader) Inserter(ctx context.Context, table Table) (func(row []any) error, error) {
	if !slices.ContainsFunc(l.tables, func(known Table) bool { return known.Name == table.Name && slices.Equal(known.Columns, table.Columns) }) {
		return nil, fmt.Errorf("its schema has no table %.100q with those columns", table.Name)
	}
	insert := l.inserts[table.Name]
	if insert == nil {
		var err error
		placeholders := "?" + strings.Repeat(", ?", len(table.Columns)-1)
		//nolint:gosec // The names are the schema's.
		text := fmt.Sprintf(`INSERT INTO "%s" (%s) VALUES (%s)`, table.Name, table.quotedColumns(), placeholders)
		if insert, err = l.tx.PrepareContext(ctx, text); err != nil {
			return nil, err
		}
		l.inserts[table.Name] = insert
	}
	// The transaction ends with ctx. Watching it for every row too would cost a goroutine each.
	unwatched := context.WithoutCancel(ctx)
	return func(row []any) error {
		_, err := insert.ExecContext(unwatched, row...)
		return err
	}, nil
}

// Finish commits the rows, migrates them to the newest schema, and closes the database.
func (l *Loader) Finish(ctx context.Context) error {
	err := l.tx.Commit()
	if err == nil {
		_, err = l.migrator.Up(ctx)
	}
	return errors.Join(err, l.Close())
}

// Close drops the rows, unless Finish has been called.
func (l *Loader) Close() error {
	if l.tx != nil {
		_ = l.tx.Rollback() // It fails once it is committed.
	}
	return l.db.Close()
}
