package testbed

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
)

// The script notes its start, waits until its gate or the common one is open, notes its end, and fails if told to.
const ledgerScript = `cd "$(dirname "$0")" || exit
note() { echo "$1 $AZ_BATCH_TASK_ID $AZ_BATCH_POOL_ID $AZ_BATCH_NODE_ID $$ $BATCHHUB_ZONE" >> ledger; }
note start
until [ -e open ] || [ -e "open-$AZ_BATCH_TASK_ID" ]; do sleep 0.05; done
note end
if [ -e "fail-$AZ_BATCH_TASK_ID" ]; then echo "$AZ_BATCH_TASK_ID was told to fail" >&2; exit 3; fi
`

// Ledger is where tasks themselves record what happens to them. Each runs until the test lets it end.
type Ledger struct {
	tb  testing.TB
	dir string
}

// Entry is one start or end of a task.
type Entry struct {
	Task, Pool, Node, Zone string
	PID                    int
}

// NewLedger makes a ledger whose tasks all wait until Open or OpenAll lets them end.
func NewLedger(tb testing.TB) *Ledger {
	tb.Helper()
	l := &Ledger{tb, TempDir(tb)}
	Must(tb, os.WriteFile(filepath.Join(l.dir, "task.sh"), []byte(ledgerScript), 0o600))
	return l
}

// Command is the command line of a task that keeps this ledger.
func (l *Ledger) Command() string {
	return shellquote.Join("/bin/sh", filepath.Join(l.dir, "task.sh"))
}

func (l *Ledger) touch(name string) {
	l.tb.Helper()
	Must(l.tb, os.WriteFile(filepath.Join(l.dir, name), nil, 0o600))
}

// OpenAll lets every task end, now and later.
func (l *Ledger) OpenAll() { l.touch("open") }

// Open lets one task end.
func (l *Ledger) Open(task string) { l.touch("open-" + task) }

// Break makes a task exit with code 3.
func (l *Ledger) Break(task string) { l.touch("fail-" + task) }

// Mend undoes Break.
func (l *Ledger) Mend(task string) {
	l.tb.Helper()
	Must(l.tb, os.Remove(filepath.Join(l.dir, "fail-"+task)))
}

// Starts lists the starts of one task, or of all if it is given no name.
func (l *Ledger) Starts(task string) []Entry { return l.entries("start", task) }

// Ends is Starts for the runs that reached their end.
func (l *Ledger) Ends(task string) []Entry { return l.entries("end", task) }

func (l *Ledger) entries(event, task string) []Entry {
	text, _ := os.ReadFile(filepath.Join(l.dir, "ledger")) // There is none before the first start.
	var entries []Entry
	for line := range strings.Lines(string(text)) {
		if words := append(strings.Fields(line), ""); strings.HasSuffix(line, "\n") && words[0] == event && (task == "" || words[1] == task) {
			pid, _ := strconv.Atoi(words[4])
			entries = append(entries, Entry{Task: words[1], Pool: words[2], Node: words[3], PID: pid, Zone: words[5]})
		}
	}
	return entries
}

// AwaitStarts waits until there have been that many starts in all.
func (l *Ledger) AwaitStarts(n int) []Entry {
	l.tb.Helper()
	Eventually(l.tb, strconv.Itoa(n)+" tasks have started", func() bool { return len(l.Starts("")) >= n })
	return l.Starts("")
}
