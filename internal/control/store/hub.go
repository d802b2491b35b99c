package store

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hub"
)

// afterEveryID sorts after any id, so it bounds a search by prefix. It is valid UTF-8, as PostgreSQL requires.
var afterEveryID = strings.Repeat(string(unicode.MaxRune), hub.MaxIDLength)

func (all *statements) addHubs(changes *hub.Changes) {
	for _, row := range changes.Instances {
		if row.Data == nil || row.HistoryReplaced {
			all.add(`DELETE FROM hub_history WHERE hub = ? AND id = ?`, row.Hub, row.ID)
		}
		if row.Data == nil {
			all.add(`DELETE FROM hub_instances WHERE hub = ? AND id = ?`, row.Hub, row.ID)
			continue
		}
		all.add(`INSERT INTO hub_instances (hub, id, status, parent, created, updated, data) VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (hub, id) DO UPDATE
			SET status = excluded.status, parent = excluded.parent, created = excluded.created, updated = excluded.updated, data = excluded.data`,
			row.Hub, row.ID, int64(row.Status), row.Parent, row.Created.UnixMicro(), row.Updated.UnixMicro(), row.Data)
		for i, chunk := range row.Chunks {
			all.add(`INSERT INTO hub_history (hub, id, chunk, data) VALUES (?, ?, ?, ?)
				ON CONFLICT (hub, id, chunk) DO UPDATE SET data = excluded.data`, row.Hub, row.ID, row.FirstChunk+i, chunk)
		}
	}
	for _, serial := range changes.DeletedMessages {
		all.add(`DELETE FROM hub_messages WHERE serial = ?`, serial)
	}
	for _, row := range changes.Messages {
		all.add(`INSERT INTO hub_messages (serial, hub, data) VALUES (?, ?, ?)
			ON CONFLICT (serial) DO UPDATE SET hub = excluded.hub, data = excluded.data`, row.Serial, row.Hub, row.Data)
	}
	for _, serial := range changes.DeletedHubs {
		all.add(`DELETE FROM hub_instances WHERE hub = ?`, serial)
		all.add(`DELETE FROM hub_history WHERE hub = ?`, serial)
		all.add(`DELETE FROM hub_messages WHERE hub = ?`, serial)
	}
}

// Instance implements hub.Archive.
func (s *Store) Instance(hub int64, id string) ([]byte, error) {
	found, err := readArchive[[]byte](s, `SELECT data FROM hub_instances WHERE hub = ? AND id = ?`, hub, id)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], err
}

// History implements hub.Archive.
func (s *Store) History(hub int64, id string) ([]byte, error) {
	chunks, err := readArchive[[]byte](s, `SELECT data FROM hub_history WHERE hub = ? AND id = ? ORDER BY chunk`, hub, id)
	return slices.Concat(chunks...), err
}

// byParent is an index hint that SQLite needs. postgresText removes it.
const byParent = `INDEXED BY hub_children`

// Children implements hub.Archive.
func (s *Store) Children(hub int64, parent string) ([]string, error) {
	return readArchive[string](s, `SELECT id FROM hub_instances `+byParent+` WHERE hub = ? AND parent = ? AND parent <> ''`, hub, parent)
}

// EachMessage implements hub.Source.
func (s *Store) EachMessage(visit func(hub.MessageRow) error) error {
	return s.eachRow(context.Background(), func(rows *sql.Rows) error {
		var row hub.MessageRow
		if err := rows.Scan(&row.Serial, &row.Hub, &row.Data); err != nil {
			return err
		}
		return visit(row)
	}, `SELECT serial, hub, data FROM hub_messages ORDER BY serial`)
}

// EachCount implements hub.Source.
func (s *Store) EachCount(visit func(hub int64, status durabletask.Status, count int)) error {
	return s.eachRow(context.Background(), func(rows *sql.Rows) error {
		var serial int64
		var status durabletask.Status
		var count int
		err := rows.Scan(&serial, &status, &count)
		visit(serial, status, count)
		return err
	}, `SELECT hub, status, count(*) FROM hub_instances GROUP BY hub, status`)
}

// Instances visits what a query finds, in order of id, until visit returns false.
func (s *Store) Instances(ctx context.Context, query hub.Query, visit func(data []byte) (bool, error)) error {
	statuses := []string{"NULL"} // NULL matches nothing, and keeps the SQL list from being empty.
	for _, status := range query.Statuses {
		statuses = append(statuses, strconv.Itoa(int(status)))
	}
	bound := func(at time.Time, otherwise int64) int64 {
		if at.IsZero() {
			return otherwise
		}
		return at.UnixMicro()
	}
	errStop := errors.New("stopped early")
	err := s.eachRow(ctx, func(rows *sql.Rows) error {
		var data sql.RawBytes
		if err := rows.Scan(&data); err != nil {
			return err
		}
		if more, err := visit(data); err != nil || more {
			return err
		}
		return errStop
	}, `SELECT data FROM hub_instances WHERE hub = ? AND id >= ? AND id <> ? AND id < ? AND status IN (`+strings.Join(statuses, ", ")+`)
			AND created BETWEEN ? AND ? AND updated BETWEEN ? AND ? ORDER BY id`,
		query.Hub, max(query.Prefix, query.After), query.After, query.Prefix+afterEveryID,
		bound(query.CreatedFrom, math.MinInt64), bound(query.CreatedTo, math.MaxInt64),
		bound(query.UpdatedFrom, math.MinInt64), bound(query.UpdatedTo, math.MaxInt64))
	if errors.Is(err, errStop) {
		return nil
	}
	return err
}
