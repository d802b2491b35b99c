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
	// LogRoom is the size, in bytes, that SQLite's write-ahead log is cut back to, and about the most that it can
	// reach before its index has to grow too.
	LogRoom = 16 << 20

	// Fewer free pages than sparePages are left for the next commits. A step of shrinking holds those up, so it is short.
	sparePages    = 1024
	shrinkStep    = `PRAGMA incremental_vacuum(512)`
	pagesMove     = "auto_vacuum(INCREMENTAL)"
	pgDiskFull    = "53100"
	primaryResult = 0xff
)

// LacksRoom reports whether a commit failed for a full disk, which leaves the database readable.
// SQLite tells of a quota, or of a full disk under its index, as an I/O error.
func (s *Store) LacksRoom(err error) bool {
	if fault, ok := errors.AsType[*sqlite.Error](err); ok {
		return fault.Code()&primaryResult == sqlite3.SQLITE_FULL || fault.Code()&primaryResult == sqlite3.SQLITE_IOERR
	}
	fault, ok := errors.AsType[*pgconn.PgError](err)
	return ok && fault.Code == pgDiskFull
}

// Shrink gives the pages of deleted data back to the file system, between commits. PostgreSQL sees to its own.
// Calls must not overlap.
func (s *Store) Shrink(ctx context.Context) error {
	db, isSQLite := s.writer.(*prepared)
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
		if err := pragmas(ctx, db.DB, shrinkStep); err != nil {
			return err
		}
	}
}

// pragmas reads all their rows, as some do their work row by row.
func pragmas(ctx context.Context, db *sql.DB, texts ...string) error {
	for _, text := range texts {
		rows, err := db.QueryContext(ctx, text)
		if err := scanAll(rows, err, func(*sql.Rows) error { return nil }); err != nil {
			return err
		}
	}
	return nil
}

// letPagesMove rebuilds a database that is new or of format 1, so that it can shrink. Without room for that it waits for another start.
func letPagesMove(ctx context.Context, db *sql.DB) error {
	var mode int
	if err := db.QueryRowContext(ctx, `PRAGMA auto_vacuum`).Scan(&mode); err != nil || mode != 0 {
		return err
	}
	_ = pragmas(ctx, db, `PRAGMA `+pagesMove, `VACUUM`)
	_ = pragmas(ctx, db, `PRAGMA wal_checkpoint(TRUNCATE)`)
	return nil
}

// CheckIntegrity finds the damage that copying a SQLite database while it is written can do.
func (s *Store) CheckIntegrity(ctx context.Context) error {
	var verdict string
	if err := s.reader.QueryRowContext(ctx, `PRAGMA quick_check(1)`).Scan(&verdict); err != nil || verdict == "ok" {
		return err
	}
	return errors.New(verdict)
}
