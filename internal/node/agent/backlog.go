package agent

import (
	"context"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
)

// successorReportDelay is how long a result that frees no slot may wait, so that many share a message and a commit.
const successorReportDelay = 50 * time.Millisecond

// backlog holds the runs that a node was sent ahead of a free slot, oldest first. The agent's lock covers it.
type backlog struct {
	runs []waitingRun
	// withdrawnThrough refuses the runs that their withdrawal has overtaken, as it does while the engine cannot commit.
	withdrawnThrough int64
}

type waitingRun struct {
	*agentwire.Run
	since time.Time
}

func (a *agent) addToBacklog(spec *agentwire.Run) {
	if n := a.nodes[spec.Node]; n != nil && spec.ID > n.backlog.withdrawnThrough {
		n.backlog.runs = append(n.backlog.runs, waitingRun{spec, time.Now()})
	}
}

// withdraw drops runs from a node's backlog, and says so behind the results that name those which have started.
func (a *agent) withdraw(withdrawal agentwire.Withdrawal) {
	if n := a.nodes[withdrawal.Node]; n != nil {
		n.backlog.withdrawnThrough = max(n.backlog.withdrawnThrough, withdrawal.Through)
		n.backlog.runs = slices.DeleteFunc(n.backlog.runs, func(r waitingRun) bool { return r.ID <= withdrawal.Through })
	}
	a.reportFromNode(withdrawal.Node, agentwire.Report{Withdrawn: &withdrawal})
}

// expireBacklog gives all of it back unasked, once its first run has waited too long.
func (a *agent) expireBacklog(n *node) {
	if runs := n.backlog.runs; len(runs) > 0 && time.Since(runs[0].since) > agentwire.LongestWaitInBacklog {
		a.withdraw(agentwire.Withdrawal{Node: n.id, Through: runs[len(runs)-1].ID})
	}
}

// admitSuccessor gives the slots of a run that has ended to the next in the backlog, if that fits them. Otherwise it gives nil.
func (a *agent) admitSuccessor(ctx context.Context, ended *run) *run {
	n := ended.node
	a.expireBacklog(n)
	if len(n.backlog.runs) == 0 || ended.killed.Err() != nil || ended.stopRequested || !n.backlog.runs[0].MaySucceed(ended.Run) {
		return nil
	}
	next := n.backlog.runs[0].Run
	n.backlog.runs[0] = waitingRun{}
	n.backlog.runs = n.backlog.runs[1:]
	return a.admitRun(ctx, next)
}
