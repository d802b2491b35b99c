package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// Serial implements batch.Source.
func (s *Store) Serial() (serial int64, err error) {
	err = s.reader.QueryRowContext(context.Background(), `SELECT serial FROM engine`).Scan(&serial)
	return serial, err
}

// EachRecord implements batch.Source.
func (s *Store) EachRecord(visit func(batch.Record) error) error {
	return s.eachRow(context.Background(), func(rows *sql.Rows) error {
		var r batch.Record
		if err := rows.Scan(&r.Serial, &r.Kind, &r.Data); err != nil {
			return err
		}
		return visit(r)
	}, `SELECT serial, kind, data FROM records WHERE serial > 0 ORDER BY serial`)
}

// EachTask implements batch.Source.
func (s *Store) EachTask(visit func(batch.TaskRecord) error) error {
	return s.eachRow(context.Background(), func(rows *sql.Rows) error {
		var r batch.TaskRecord
		if err := rows.Scan(&r.Serial, &r.Job, &r.Key, &r.Result, &r.Satisfies, &r.Slots, &r.Array, &r.Template, &r.Data); err != nil {
			return err
		}
		return visit(r)
	}, `SELECT serial, job, name, result, satisfies, slots, task_array, template, CASE result WHEN '' THEN data END FROM tasks ORDER BY serial`)
}

const selectTask = `SELECT data FROM tasks WHERE job = ? AND name = ?`

// Task implements batch.Archive.
func (s *Store) Task(job int64, key string) ([]byte, error) {
	return s.readArchivedRecord(selectTask, job, key)
}

const selectRecord = `SELECT data FROM records WHERE serial = ?`

// ItemPage implements batch.Archive.
func (s *Store) ItemPage(serial int64) ([]byte, error) {
	return s.readArchivedRecord(selectRecord, serial)
}

func (s *Store) readArchivedRecord(query string, args ...any) ([]byte, error) {
	found, err := readArchive[[]byte](s, query, args...)
	if len(found) == 0 {
		return nil, cmp.Or(err, sql.ErrNoRows)
	}
	return found[0], err
}

// ListedItemPage is ItemPage for a listing. It gives batch.ErrPageOutdated if the page has been deleted.
func (s *Store) ListedItemPage(ctx context.Context, serial int64) ([]byte, error) {
	found, err := readColumn[[]byte](ctx, s.reader, selectRecord, serial)
	if len(found) == 0 {
		return nil, cmp.Or(err, batch.ErrPageOutdated)
	}
	return found[0], err
}

// namesPerQuery is fixed, so that one prepared statement serves every query.
const namesPerQuery = 200

// TasksNamed implements batch.Archive.
func (s *Store) TasksNamed(job int64, keys []string) (records [][]byte, _ error) {
	if len(keys) == 1 { // Each task of a per-item stage asks for one.
		return readArchive[[]byte](s, selectTask, job, keys[0])
	}
	query := `SELECT data FROM tasks WHERE job = ? AND name IN (?` + strings.Repeat(`, ?`, namesPerQuery-1) + `)`
	for some := range slices.Chunk(keys, namesPerQuery) {
		found, err := readArchive[[]byte](s, query, jobAndNames(job, some)...)
		if err != nil {
			return nil, err
		}
		records = append(records, found...)
	}
	return records, nil
}

// jobAndNames gives a query's arguments, with the last key repeated to make namesPerQuery.
func jobAndNames(job int64, keys []string) []any {
	args := []any{job}
	for i := range namesPerQuery {
		args = append(args, keys[min(i, len(keys)-1)])
	}
	return args
}

// readArchive reads one column for the rules, which wait for it while they hold the engine's lock.
func readArchive[T any](s *Store, query string, args ...any) (values []T, err error) {
	err = s.retryRead(func(ctx context.Context) (err error) {
		values, err = readColumn[T](ctx, s.archive, query, args...)
		return err
	})
	return values, err
}

// readColumn runs a query that selects one column, and returns its values.
func readColumn[T any](ctx context.Context, db reader, query string, args ...any) (values []T, err error) {
	rows, err := db.QueryContext(ctx, query, args...)
	err = scanAll(rows, err, func(rows *sql.Rows) error {
		values = append(values, *new(T))
		return rows.Scan(&values[len(values)-1])
	})
	return values, err
}

// Tasks reads one page of a job's tasks, in order of name.
func (s *Store) Tasks(ctx context.Context, job int64, page batch.Page) ([][]byte, error) {
	return readColumn[[]byte](ctx, s.reader, `SELECT data FROM tasks WHERE job = ? AND name > ? ORDER BY name LIMIT ?`, job, page.After, page.Size)
}

// Output reads the saved tail of a task's output, which is empty if there is none.
func (s *Store) Output(ctx context.Context, task int64) (*wire.Output, error) {
	out, err := readOutput(ctx, s.reader, `outputs WHERE task = ?`, task)
	return &out, err
}

func readOutput(ctx context.Context, db reader, from string, serial int64) (out wire.Output, err error) {
	err = db.QueryRowContext(ctx, `SELECT stdout_size, stderr_size, stdout, stderr FROM `+from, serial).
		Scan(&out.Stdout.Size, &out.Stderr.Size, &out.Stdout.Data, &out.Stderr.Data)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return out, err
}

// Empty reports whether nothing is stored.
func (s *Store) Empty(ctx context.Context) (empty bool, err error) {
	err = s.reader.QueryRowContext(ctx, `SELECT NOT EXISTS (SELECT 1 FROM records)`).Scan(&empty)
	return empty, err
}

func (s *Store) eachRow(ctx context.Context, scan func(*sql.Rows) error, query string, args ...any) error {
	rows, err := s.reader.QueryContext(ctx, query, args...)
	return scanAll(rows, err, scan)
}

func scanAll(rows *sql.Rows, err error, scan func(*sql.Rows) error) error {
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
