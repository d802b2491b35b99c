package agent

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/btree"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
)

const (
	// pinned is the expiry of a directory that other tasks need, until the engine gives it another.
	pinned = math.MaxInt64
	// longestRetention stands for a task's retention without limit. In a ledger, a time beyond
	// pinnedBeyond counts as pinned, since 0.1.0 wrote the same one, 292 years off, for both.
	longestRetention = 150 * 365 * 24 * time.Hour
	pinnedBeyond     = 200 * 365 * 24 * time.Hour

	// expiryBatch directories are removed at a time, so that heartbeats get the lock in between.
	expiryBatch = 100

	ledgerLine = "%d %s\n"
	treeDegree = 16
)

// expiry is when a directory is removed, in Unix milliseconds.
type expiry struct {
	dir   string
	until int64
	// run, unless it is 0, may have left stray processes, which are killed when the directory is removed.
	run int64
}

// retention knows when each task directory of a node expires. Its ledger, in
// which the last line about a directory counts, carries that to the next agent.
// A line for a directory that is gone does no harm.
type retention struct {
	ledger string
	// file is the ledger while it is open.
	file  *os.File
	lines int
	// behind is set while the ledger lacks a line. retryAt is when to write it anew.
	behind        bool
	retryAt       time.Time
	byDir, byTime *btree.BTreeG[expiry]
}

func newRetention(ledger string) *retention {
	return &retention{
		ledger: ledger,
		byDir:  btree.NewG(treeDegree, func(a, b expiry) bool { return a.dir < b.dir }),
		byTime: btree.NewG(treeDegree, func(a, b expiry) bool { return cmp.Or(cmp.Compare(a.until, b.until), cmp.Compare(a.dir, b.dir)) < 0 }),
	}
}

func loadRetention(ledger string) *retention {
	r, latest := newRetention(ledger), time.Now().Add(pinnedBeyond).UnixMilli()
	text, _ := os.ReadFile(ledger) // A new node has none.
	for line := range strings.Lines(string(text)) {
		var e expiry
		// A line that was cut short could name a directory higher up.
		if _, err := fmt.Sscanf(line, ledgerLine, &e.until, &e.dir); err != nil || !strings.HasSuffix(line, "\n") || !filepath.IsLocal(e.dir) {
			r.behind = true
			continue
		}
		if e.until > latest {
			e.until = pinned
		}
		r.set(e)
		r.lines++
	}
	return r
}

func (r *retention) of(dir string) expiry {
	e, _ := r.byDir.Get(expiry{dir: dir})
	return e
}

func (r *retention) set(e expiry) {
	earlier, replaced := r.byDir.ReplaceOrInsert(e)
	if replaced {
		r.byTime.Delete(earlier)
	}
	r.byTime.ReplaceOrInsert(e)
}

// record sets an expiry, and adds it to the ledger. It gives an error only when the ledger first falls behind.
func (r *retention) record(e expiry) error {
	r.set(e)
	if r.behind {
		return nil
	}
	r.lines++
	err := r.appendLine(e)
	if err == nil && r.lines > 2*r.byDir.Len()+1000 {
		err = r.rewrite()
	}
	r.behind = err != nil
	return err
}

func (r *retention) appendLine(e expiry) (err error) {
	if r.file == nil {
		if r.file, err = openRegular(r.ledger, os.O_WRONLY|os.O_CREATE|os.O_APPEND); err != nil {
			return err
		}
	}
	_, err = fmt.Fprintf(r.file, ledgerLine, e.until, e.dir)
	return err
}

// closeLedger is called every second, so that only a busy node holds a descriptor.
func (r *retention) closeLedger() {
	if r.file != nil && r.file.Close() != nil {
		r.behind = true
	}
	r.file = nil
}

// rewrite leaves the old ledger whole if the new one does not fit. It does not sync, since it holds the agent's lock.
func (r *retention) rewrite() error {
	r.closeLedger()
	var text bytes.Buffer
	r.byDir.Ascend(func(e expiry) bool {
		fmt.Fprintf(&text, ledgerLine, e.until, e.dir)
		return true
	})
	r.lines = r.byDir.Len()
	next := r.ledger + ".next"
	if err := os.WriteFile(next, text.Bytes(), 0o600); err != nil {
		return errors.Join(err, os.RemoveAll(next))
	}
	return os.Rename(next, r.ledger)
}

// catchUp rewrites a ledger that is behind. While that fails, it spends no more than a hundredth of the time on trying.
func (r *retention) catchUp() {
	if began := time.Now(); r.behind && began.After(r.retryAt) {
		r.behind = r.rewrite() != nil
		r.retryAt = began.Add(100 * time.Since(began))
	}
}

// take lists and forgets a task's directory, or all those under a job's.
func (r *retention) take(dir string) (taken []expiry) {
	if e := r.of(dir); e.dir != "" {
		taken = append(taken, e)
	}
	r.byDir.AscendRange(expiry{dir: dir + "/"}, expiry{dir: dir + string('/'+1)}, func(e expiry) bool {
		taken = append(taken, e)
		return true
	})
	for _, e := range taken {
		r.byDir.Delete(e)
		r.byTime.Delete(e)
	}
	return taken
}

// expired lists up to expiryBatch directories whose time has come.
func (r *retention) expired(now time.Time) (dirs []string) {
	r.byTime.AscendLessThan(expiry{until: now.UnixMilli() + 1}, func(e expiry) bool {
		dirs = append(dirs, e.dir)
		return len(dirs) < expiryBatch
	})
	return dirs
}

func (a *agent) retain(command *agentwire.Retain) {
	for _, id := range command.Nodes {
		n := a.nodes[id]
		switch {
		case n == nil:
		case n.busy[command.Dir] != nil:
			n.busy[command.Dir].retainUntil = &command.Until
		default:
			a.retainDir(n, command.Dir, command.Until, n.retention.of(command.Dir).run)
		}
	}
}

func (a *agent) retainDir(n *node, dir string, until time.Time, run int64) {
	now := time.Now()
	if until.After(now) {
		a.record(n, expiry{dir, min(until.UnixMilli(), now.Add(longestRetention).UnixMilli()), run})
		return
	}
	n.retention.set(expiry{dir: dir, run: run})
	a.removeDir(n, dir)
}

func (a *agent) record(n *node, e expiry) {
	if err := n.retention.record(e); err != nil {
		a.config.Log.Warn("cannot note when a task's files expire; trying again until that works", "node", n.id, "error", err)
	}
}

// removeDir removes a task's directory or a job's, with the strays of the tasks that ran there.
func (a *agent) removeDir(n *node, dir string) *removal {
	var unused <-chan struct{}
	for _, e := range n.retention.take(dir) {
		if e.run != 0 {
			unused = a.killStrays(n, e.dir, e.run)
		}
	}
	return a.trash.discard(filepath.Join(n.root, dir), unused)
}

// expireFiles removes a batch of expired directories, and reports whether more may be due.
// None of them is in use, since a run takes its own directory off the list.
func (a *agent) expireFiles(n *node, now time.Time) (more bool) {
	dirs := n.retention.expired(now)
	for _, dir := range dirs {
		a.removeDir(n, dir)
	}
	return len(dirs) == expiryBatch
}
