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
	AccountKey   = "account key"
	JobToken     = "job token"
	NodeToken    = "node token"
	FailoverKey  = "failover key"
	HubKey       = "hub key"
	Unknown      = "unknown"
)

const (
	// DefaultMegabytes bounds the record unless the user says otherwise.
	DefaultMegabytes = 100
	// Files is how many the record is spread over. The oldest goes when the newest is full.
	Files = 5

	flushInterval = 200 * time.Millisecond
	flushSize     = 64 << 10
	// fieldLimit keeps a caller from filling the record with few calls.
	fieldLimit = 512
)

// Log is safe for concurrent use. A call pays for encoding its entry; the disk is written in batches, and never synced.
type Log struct {
	file *lumberjack.Logger
	log  *slog.Logger

	mu      sync.Mutex
	pending bytes.Buffer
	closed  bool
}

// Open appends to the record at path, whose files together stay within so many megabytes.
func Open(path string, megabytes int, log *slog.Logger) (*Log, error) {
	l := &Log{log: log, file: &lumberjack.Logger{Filename: path, MaxSize: cmp.Or(megabytes, DefaultMegabytes) / Files, MaxBackups: Files - 1}}
	// Opened later, it would bring back a data directory that has been deleted.
	_, err := l.file.Write(nil)
	return l, err
}

// Record appends an entry.
func (l *Log) Record(entry wire.AuditEntry) {
	for _, field := range []*string{&entry.Name, &entry.Operation, &entry.Account, &entry.Object} {
		*field = (*field)[:min(len(*field), fieldLimit)]
	}
	entry.Time, entry.Credential = time.Now().UTC().Truncate(time.Millisecond), cmp.Or(entry.Credential, Unknown)
	line, _ := json.Marshal(entry) // It holds nothing that could fail.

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

// write drops what the disk will not take: a full one must not stop the deletes that make room.
func (l *Log) write() {
	defer l.pending.Reset()
	if l.closed || l.pending.Len() == 0 {
		return
	}
	if _, err := l.file.Write(l.pending.Bytes()); err != nil {
		l.log.Error("entries of the audit record are lost", "error", err)
	}
}

// Read is the function Read, with all that has been recorded so far.
func (l *Log) Read(query wire.AuditQuery) ([]wire.AuditEntry, error) {
	l.flush()
	return Read(l.file.Filename, query)
}

// Close writes what is pending.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.write()
	l.closed = true
	return l.file.Close()
}
