package backup

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"

	"github.com/batchhub/terraform-provider-batchhub/internal/control/store"
)

// partSize is roughly how much of a table one entry holds. A tar header needs the size first, so each part is built in memory.
const partSize = 4 << 20

// writeTable adds a table to the archive in parts, and calls onRow for each row.
func writeTable(ctx context.Context, w *archiveWriter, from *store.Snapshot, table store.Table, onRow func(row []any) error) error {
	var part bytes.Buffer
	lines, parts := json.NewEncoder(&part), 0
	flush := func() error {
		defer part.Reset()
		parts++
		return w.addBytes(fmt.Sprintf("%s%s/%06d.jsonl", tablesFolder, table.Name, parts), part.Bytes())
	}
	err := from.EachRow(ctx, table, func(row []any) error {
		if part.Len() == 0 {
			_ = lines.Encode(table) // It holds only strings.
		}
		if err := lines.Encode(row); err != nil {
			return err
		}
		if err := onRow(row); err != nil || part.Len() < partSize {
			return err
		}
		return flush()
	})
	if err != nil || part.Len() == 0 {
		return err
	}
	return flush()
}

// loadRows reads one part of a table.
func loadRows(ctx context.Context, into *store.Loader, part io.Reader) error {
	lines := json.NewDecoder(part)
	lines.UseNumber()
	var table store.Table
	if err := lines.Decode(&table); err != nil {
		return err
	}
	insert, err := into.Inserter(ctx, table)
	for err == nil && lines.More() {
		var row []any
		if err = lines.Decode(&row); err == nil {
			err = convertRow(table, row)
		}
		if err == nil {
			err = insert(row)
		}
	}
	return err
}

// convertRow replaces a row's JSON values with values of their columns' types.
func convertRow(table store.Table, row []any) (err error) {
	if len(row) != len(table.Columns) {
		return fmt.Errorf("a row has %d values for %d columns", len(row), len(table.Columns))
	}
	for i, column := range table.Columns {
		number, isNumber := row[i].(json.Number)
		text, isText := row[i].(string)
		switch {
		case row[i] == nil || column.Type == store.Text && isText:
		case column.Type == store.Integer && isNumber:
			row[i], err = number.Int64()
		case column.Type == store.Bytes && isText:
			row[i], err = base64.StdEncoding.DecodeString(text)
		default:
			err = fmt.Errorf("its type is not %s", column.Type)
		}
		if err != nil {
			return fmt.Errorf("a value of column %s cannot be read: %w", column.Name, err)
		}
	}
	return nil
}
