// Package store keeps the engine's records in SQLite or PostgreSQL. Both run the same statements.
package store

import (
	"context"
	"database/sql"
	"errors"
	"io"
)

const maxReaders = 4

// Store is an open database. One goroutine may commit while others read.
type Store struct {
	id     string
	writer writer
	// archive has connections of its own, as the engine waits for it and must not queue behind a listing.
	reader, archive reader
	// retryRead runs a read of the archive, retrying if the database needs that, since the rules cannot try again themselves.
	retryRead func(read func(context.Context) error) error
	// shrinking is set while Shrink has work left.
	shrinking bool
}

// writer runs statements as one transaction.
type writer interface {
	io.Closer
	commit(context.Context, statements) error
}

type reader interface {
	io.Closer
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func (s *Store) readID(ctx context.Context) error {
	return s.reader.QueryRowContext(ctx, `SELECT id FROM engine`).Scan(&s.id)
}

// EngineID is made with the database and never changes.
func (s *Store) EngineID() string {
	return s.id
}

// Close closes the database.
func (s *Store) Close() error {
	var err error
	for _, part := range []io.Closer{s.archive, s.reader, s.writer} {
		if part != nil {
			err = errors.Join(err, part.Close())
		}
	}
	return err
}
