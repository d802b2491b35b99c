package backup

import (
	"cmp"
	"context"
	"io"
	"net/url"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/blob"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/store"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

const recordsTable, tasksTable = "records", "tasks"

// Write streams a backup of a data directory: the rows as one commit left them, and then the files, which are therefore
// at least as new. The caller is the directory's engine, or holds the engine's lock.
func Write(ctx context.Context, to io.Writer, dir datadir.Dir) error {
	snapshot, err := store.OpenSnapshot(ctx, dir.Database())
	if err != nil {
		return err
	}
	return WriteSnapshot(ctx, to, snapshot, dir, dir)
}

// WriteSnapshot is Write for an engine whose rows and files may be outside its data directory. It closes the snapshot.
func WriteSnapshot(ctx context.Context, to io.Writer, snapshot *store.Snapshot, dir, files datadir.Dir) error {
	defer snapshot.Close()
	manifest := wire.Backup{
		Format: Format, Schema: snapshot.Schema, Version: version.Number, Taken: time.Now().UTC(), EngineID: snapshot.EngineID, Port: portOf(dir),
	}
	w := newArchiveWriter(ctx, to, manifest.Taken)
	if err := w.addJSON(manifestName, manifest); err != nil {
		return err
	}
	contents := wire.BackupContents{Rows: map[string]int64{}, External: map[string]string{}}
	held, err := writeTables(ctx, w, snapshot, &contents)
	if err != nil {
		return err
	}
	// Close it early: the database's write-ahead log cannot shrink while a snapshot is open.
	if err := snapshot.Close(); err != nil {
		return err
	}
	err = blob.EachFile(files, held, func(name string, file *os.File) error {
		info, err := file.Stat()
		if err != nil {
			return err
		}
		contents.Files++
		contents.FileBytes += info.Size()
		return w.add(name, info.Size(), info.ModTime(), file)
	})
	if err != nil {
		return err
	}
	for _, spec := range held.Storages {
		if spec.URL != "" {
			contents.External[spec.ID().String()] = spec.URL
		}
	}
	if err := w.addJSON(summaryName, contents); err != nil {
		return err
	}
	return w.finish()
}

func writeTables(ctx context.Context, w *archiveWriter, snapshot *store.Snapshot, counts *wire.BackupContents) (held batch.BackupOwners, err error) {
	var unstarted batch.UnstartedCounter // The tables are in order of name, so it sees the records first.
	for _, table := range snapshot.Tables {
		column := func(name string) int {
			return slices.IndexFunc(table.Columns, func(c store.Column) bool { return c.Name == name })
		}
		err := writeTable(ctx, w, snapshot, table, func(row []any) error {
			counts.Rows[table.Name]++
			if table.Name == tasksTable {
				serial, _ := row[column("serial")].(int64)
				unstarted.AddTask(serial)
			}
			if table.Name != recordsTable {
				return nil
			}
			kind, _ := row[column("kind")].(string)
			data, _ := row[column("data")].([]byte)
			return cmp.Or(held.Add(kind, data), unstarted.AddRecord(kind, data))
		})
		if err != nil {
			return held, err
		}
	}
	counts.UnstartedTasks = unstarted.Count
	return held, nil
}

// portOf returns the port of the directory's engine, or 0 if none has listened yet.
func portOf(dir datadir.Dir) int {
	address, _ := dir.Address()
	endpoint, err := url.Parse(address.Endpoint)
	if err != nil {
		return 0
	}
	port, _ := strconv.Atoi(endpoint.Port())
	return port
}
