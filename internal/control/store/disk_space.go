package store

import (
	"context"
	"database/sql"
	"errors"
	"math"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	// MaxWALSize is the size, in bytes, that SQLite's write-ahead log is cut back to, and about the most that it can
	// reach before its index has to grow too.
	MaxWALSize = 16 << 20

	// Shrink leaves fewer than sparePages free pages alone, for later commits to reuse. Each of its steps blocks commits, so a step is short.
	sparePages        = 1024
	shrinkStep        = `PRAGMA incremental_vacuum(512)`
	incrementalVacuum = "auto_vacuum(INCREMENTAL)"
	pgDiskFull        = "53100"
	primaryCodeMask   = 0xff
)

// IsDiskFull reports whether a commit failed because the disk is full, which leaves the database readable.
// SQLite reports an exceeded quota, or no space for its log's index, as an I/O error.
func (s *Store) IsDiskFull(err error) bool {
	if sqliteErr, ok := errors.AsType[*sqlite.Error](err); ok {
		return sqliteErr.Code()&primaryCodeMask == sqlite3.SQLITE_FULL || sqliteErr.Code()&primaryCodeMask == sqlite3.SQLITE_IOERR
	}
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.Code == pgDiskFull
}

// Shrink returns the pages of deleted data to the file system, between commits. PostgreSQL does this by itself.
// Calls must not overlap.
func (s *Store) Shrink(ctx context.Context) error {
	db, isSQLite := s.writer.(*preparedDB)
	if !isSQLite {
		return nil
	}
	for last := math.MaxInt; ; {
		var free, busy, logged, copied int
		if err := s.reader.QueryRowContext(ctx, `PRAGMA freelist_count`).Scan(&free); err != nil || free < sparePages && !s.shrinking {
			return err
		}
		s.shrinking = true
		// The file shrinks at a checkpoint. While a backup or a full disk holds that up, a step would only fill the log.
		if err := db.QueryRowContext(ctx, `PRAGMA wal_checkpoint(PASSIVE)`).Scan(&busy, &logged, &copied); err != nil || copied < logged {
			return err
		}
		if free == 0 || free >= last {
			s.shrinking = false
			return nil
		}
		last = free
		if err := runPragmas(ctx, db.DB, shrinkStep); err != nil {
			return err
		}
	}
}

// runPragmas runs each statement and reads all its rows, since some pragmas do their work row by row.
func runPragmas(ctx context.Context, db *sql.DB, texts ...string) error {
	for _, text := range texts {
		rows, err := db.QueryContext(ctx, text)
		if err := scanAll(rows, err, func(*sql.Rows) error { return nil }); err != nil {
			return err
		}
	}
	return nil
}

// enableIncrementalVacuum rebuilds a database that is new or of format 1, so that it can shrink.
// If there is no space for that, the next start tries again.
func enableIncrementalVacuum(ctx context.Context, db *sql.DB) error {
	var mode int
	if err := db.QueryRowContext(ctx, `PRAGMA auto_vacuum`).Scan(&mode); err != nil || mode != 0 {
		return err
	}
	_ = runPragmas(ctx, db, `PRAGMA `+incrementalVacuum, `VACUUM`)
	_ = runPragmas(ctx, db, `PRAGMA wal_checkpoint(TRUNCATE)`)
	return nil
}
