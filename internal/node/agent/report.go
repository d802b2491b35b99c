package agent

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/mailbox"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// report queues a report for the engine, and needs the lock. Without a connection it does nothing: the next Hello makes up for that.
func (a *agent) report(report agentwire.Report) {
	switch {
	case a.outbox == nil:
	case report.Result != nil && report.Result.Successor != 0:
		a.outbox.PostWithin(successorReportDelay, report)
	default:
		a.outbox.Post(report)
	}
}

// reportFromNode is report on behalf of a node. It drops the report while the node is impaired.
func (a *agent) reportFromNode(node string, report agentwire.Report) {
	if a.impaired[node] == "" {
		a.report(report)
	}
}

// openOutbox gives a new connection its outbox, which begins with a Hello and the results that the agent still holds.
func (a *agent) openOutbox() *mailbox.Mailbox[agentwire.Report] {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.outbox = mailbox.New[agentwire.Report]()
	unimpaired := slices.DeleteFunc(slices.Sorted(maps.Keys(a.nodes)), func(id string) bool { return a.impaired[id] != "" })
	a.outbox.PostUrgent(agentwire.Report{Hello: &agentwire.Hello{
		Session: a.session, Protocol: agentwire.Protocol, Capabilities: agentwire.Capabilities(), Nodes: a.nodeHellos(unimpaired),
	}})
	a.repeatResults(func(string) bool { return true })
	return a.outbox
}

func (a *agent) nodeHellos(ids []string) []agentwire.NodeHello {
	runs := map[string][]int64{}
	for id, r := range a.runs {
		runs[r.Node] = append(runs[r.Node], id)
	}
	hellos := make([]agentwire.NodeHello, len(ids))
	for i, id := range ids {
		hellos[i] = agentwire.NodeHello{Node: id, Runs: runs[id]}
		if n := a.nodes[id]; n != nil {
			hellos[i].Boot = n.boot
		}
	}
	return hellos
}

func (a *agent) repeatResults(of func(node string) bool) {
	byEnd := func(a, b *run) int { return cmp.Or(cmp.Compare(a.endOrder, b.endOrder), cmp.Compare(a.ID, b.ID)) }
	for _, r := range slices.SortedFunc(maps.Values(a.runs), byEnd) {
		if r.result != nil && of(r.Node) {
			a.reportFromNode(r.Node, agentwire.Report{Result: r.result})
		}
	}
}

// reportShortened sends a shorter report in place of one that no message can hold. Only two kinds have no bound: a
// list of files whose paths are very long, and a result that names millions of uploads.
func (a *agent) reportShortened(outbox *mailbox.Mailbox[agentwire.Report], report agentwire.Report, size int) {
	switch {
	case report.File != nil:
		message := fmt.Sprintf("The answer would take %d bytes, and the limit is %d. Ask for fewer with maxresults.", size, agentwire.MessageLimit)
		outbox.Post(agentwire.Report{File: &agentwire.FileChunk{ID: report.File.ID, Code: wire.OperationInvalidForCurrentState, Error: message}})
	case report.Result != nil && len(report.Result.Uploaded) > 0:
		brief := *report.Result
		brief.Uploaded = brief.Uploaded[:len(brief.Uploaded)/2]
		a.config.Log.Warn("a task uploaded too many files to list; the rest will not be deleted before it runs again",
			"run", brief.Run, "listed", len(brief.Uploaded))
		outbox.Post(agentwire.Report{Result: &brief})
	default:
		a.config.Log.Error("a report is too large to send", "bytes", size)
	}
}
