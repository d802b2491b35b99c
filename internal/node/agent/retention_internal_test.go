package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/btree"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func TestDeletingAJobOrExpiringATaskLooksAtFewOtherTasks(t *testing.T) {
	t.Parallel()
	const tasks = 10_000
	r, comparisons := newRetention(""), 0
	r.byDir = btree.NewG(treeDegree, func(a, b expiry) bool {
		comparisons++
		return a.dir < b.dir
	})
	for i := range tasks {
		r.set(expiry{dir: fmt.Sprintf("workitems/j%d/job-1/t", i), until: int64(i)})
	}
	comparisons = 0
	taken, expired := r.take("workitems/j1"), r.expired(time.UnixMilli(2))
	if len(taken) != 1 || !slices.Equal(expired, []string{"workitems/j0/job-1/t", "workitems/j2/job-1/t"}) || comparisons > tasks/10 {
		t.Errorf("%d comparisons took %v, and left %v to expire", comparisons, taken, expired)
	}
}

func TestALedgerThatHadNoRoomCatchesUp(t *testing.T) {
	t.Parallel()
	ledger := filepath.Join(t.TempDir(), "absent", "retention")
	r := newRetention(ledger)
	if r.record(expiry{dir: "a", until: 1}) == nil || r.record(expiry{dir: "b", until: pinned}) != nil {
		t.Error("want an error for the first line that is lost, and only for that")
	}
	must(t, os.Mkdir(filepath.Dir(ledger), 0o700))
	r.catchUp()
	if next := loadRetention(ledger); next.of("a").until != 1 || next.of("b").until != pinned {
		t.Errorf("the next agent finds %v and %v", next.of("a"), next.of("b"))
	}
}

func TestWhatTheFirstVersionKeptWithoutLimitIsPinned(t *testing.T) {
	t.Parallel()
	ledger := filepath.Join(t.TempDir(), "retention")
	must(t, os.WriteFile(ledger, fmt.Appendf(nil, "%d prepare\n7 task\n8 workitems", time.Now().Add(time.Duration(wire.Unlimited)).UnixMilli()), 0o600))
	if r := loadRetention(ledger); r.of("prepare").until != pinned || r.of("task").until != 7 || r.byDir.Len() != 2 {
		t.Errorf("got %v and %v among %d", r.of("prepare"), r.of("task"), r.byDir.Len())
	}
}
