package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/pressly/goose/v3"
)

// The types of a Column. Their values are int64, string and []byte, or nil.
const (
	Integer = "integer"
	Text    = "text"
	Bytes   = "bytes"
)

// Table describes rows in terms that hold for any database.
type Table struct {
	Name    string   `json:"table"`
	Columns []Column `json:"columns"`
}

// Column is one value of a row.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// quotedColumns is safe in a statement once the names are known to be the schema's.
func (t Table) quotedColumns() string {
	var names []string
	for _, column := range t.Columns {
		names = append(names, `"`+column.Name+`"`)
	}
	return strings.Join(names, ", ")
}

// tablesOf reads the list of tables from the database itself, so that a new table or column is never left out of a backup.
func tablesOf(ctx context.Context, tx *sql.Tx) (tables []Table, err error) {
	types := map[string]string{"INTEGER": Integer, "TEXT": Text, "BLOB": Bytes}
	rows, err := tx.QueryContext(ctx, `SELECT t.name, c.name, c.type FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' AND t.name <> ? ORDER BY t.name, c.cid`, goose.DefaultTablename)
	err = scanAll(rows, err, func(rows *sql.Rows) error {
		var table, column, declared string
		if err := rows.Scan(&table, &column, &declared); err != nil {
			return err
		} else if types[declared] == "" {
			return fmt.Errorf("column %s of table %s has the type %s, which a backup cannot hold", column, table, declared)
		}
		if len(tables) == 0 || tables[len(tables)-1].Name != table {
			tables = append(tables, Table{Name: table})
		}
		last := &tables[len(tables)-1]
		last.Columns = append(last.Columns, Column{column, types[declared]})
		return nil
	})
	return tables, err
}

// Snapshot is a database as one commit left it. Later commits go on beside it.
type Snapshot struct {
	EngineID string
	// Schema is the number of the last migration.
	Schema int64
	Tables []Table

	db *sql.DB
	tx *sql.Tx
}

// OpenSnapshot reads the SQLite database at path, which may be in use. It runs no migration.
func OpenSnapshot(ctx context.Context, path string) (*Snapshot, error) {
	db, err := connect(path, 1, "query_only(1)")
	if err != nil {
		return nil, err
	}
	s := &Snapshot{db: db}
	if s.tx, err = db.BeginTx(ctx, nil); err == nil {
		err = s.tx.QueryRowContext(ctx, `SELECT id, (SELECT max(version_id) FROM `+goose.DefaultTablename+`) FROM engine`).Scan(&s.EngineID, &s.Schema)
	}
	if err == nil {
		s.Tables, err = tablesOf(ctx, s.tx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("reading %s: %w", path, err), s.Close())
	}
	return s, nil
}

// EachRow visits the rows of one of the snapshot's tables.
func (s *Snapshot) EachRow(ctx context.Context, table Table, visit func(row []any) error) error {
	row, targets := make([]any, len(table.Columns)), make([]any, len(table.Columns))
	for i := range row {
		targets[i] = &row[i]
	}
	rows, err := s.tx.QueryContext(ctx, `SELECT `+table.quotedColumns()+` FROM "`+table.Name+`"`) //nolint:gosec // The names are the schema's.
	return scanAll(rows, err, func(rows *sql.Rows) error {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		for i, value := range row {
			if data, ok := value.([]byte); ok && table.Columns[i].Type == Text {
				row[i] = string(data) // PostgreSQL keeps ids as bytes.
			} else if ok && data == nil {
				row[i] = []byte{} // Empty is not NULL.
			}
		}
		return visit(row)
	})
}

// Close ends the read transaction, so that the database can reuse the snapshot's pages. It may be called again.
func (s *Snapshot) Close() error {
	if s.tx != nil {
		_ = s.tx.Rollback() // It wrote nothing.
	}
	return s.db.Close()
}
