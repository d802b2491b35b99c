// Package audit records who changed what, as JSON Lines.
package audit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// The kinds of credential.
const (
	EngineToken  = "engine token"
	RetiredToken = "retired engine token"
	NamedToken   = "named token"
	AccountKey   = "account key"
	JobToken     = "job token"
	NodeToken    = "node token"
	JoinToken    = "join token"
	MachineToken = "machine credential"
	FailoverKey  = "failover key"
	HubKey       = "hub key"
	Unknown      = "unknown"
)

const (
	// DefaultMegabytes is the size limit of the audit log unless the user sets another.
	DefaultMegabytes = 100
	// Files is the number of files that the log rotates through. The oldest is deleted when the newest is full.
	Files = 5

	flushInterval = 200 * time.Millisecond
	flushSize     = 64 << 10
	// fieldLimit truncates long fields, so that a caller cannot fill the log with a few calls.
	fieldLimit = 512
)

// Log is safe for concurrent use. A call only encodes its entry; entries are written in batches, and never synced.
type Log struct {
	file *lumberjack.Logger
	log  *slog.Logger

	mu      sync.Mutex
	pending bytes.Buffer
	closed  bool
}

// Open appends to the log at path. Its files together stay within the given size.
func Open(path string, megabytes int, log *slog.Logger) (*Log, error) {
	l := &Log{log: log, file: &lumberjack.Logger{Filename: path, MaxSize: cmp.Or(megabytes, DefaultMegabytes) / Files, MaxBackups: Files - 1}}
	// The empty write opens the file at once. Opening it later could recreate a data directory that has been deleted.
	_, err := l.file.Write(nil)
	return l, err
}

// Record appends an entry.
func (l *Log) Record(entry wire.AuditEntry) {
	for _, field := range []*string{&entry.Name, &entry.Operation, &entry.Account, &entry.Object} {
		*field = (*field)[:min(len(*field), fieldLimit)]
	}
	entry.Time = time.Now().UTC().Truncate(time.Millisecond)
	entry.Credential = cmp.Or(entry.Credential, Unknown)
	line, _ := json.Marshal(entry) // No field of an entry can fail to encode.

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pending.Len() == 0 {
		time.AfterFunc(flushInterval, l.flush)
	}
	l.pending.Write(append(line, '\n'))
	if l.pending.Len() >= flushSize {
		l.write()
	}
}

func (l *Log) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.write()
}

// write drops the entries that cannot be written, since a full disk must not block the deletes that would free space.
func (l *Log) write() {
	defer l.pending.Reset()
	if l.closed || l.pending.Len() == 0 {
		return
	}
	if _, err := l.file.Write(l.pending.Bytes()); err != nil {
		l.log.Error("entries of the audit record are lost", "error", err)
	}
}

// Read flushes the pending entries, and then searches those that a principal may see.
func (l *Log) Read(reader wire.Principal, query wire.AuditQuery) ([]wire.AuditEntry, error) {
	l.flush()
	return readFor(reader, l.file.Filename, query)
}

// Close writes the pending entries and closes the file.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.write()
	l.closed = true
	return l.file.Close()
}
