package agent

import (
	"maps"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// impair stages faults on nodes, and lets those that are no longer listed report again.
func (a *agent) impair(impaired map[string]wire.Impairment) {
	before := a.impaired
	a.impaired = impaired
	for id, n := range a.nodes {
		if impaired[id] == before[id] {
			continue
		}
		n.staging.SetCutOff(impaired[id] != "")
		n.backlog.runs = nil
		if impaired[id] == "" {
			n.journal.note("", "is no longer held by a staged fault")
		} else {
			n.journal.note("", "is held by a staged fault: "+string(impaired[id]))
		}
	}
	crashes := func(n *node) bool {
		return n != nil && n.boot != 0 && impaired[n.id] != "" && impaired[n.id] != wire.Partition
	}
	for _, r := range a.runs {
		if crashes(a.nodes[r.Node]) {
			a.stopRun(r.ID, noGrace)
			delete(a.runs, r.ID)
		}
	}
	for _, n := range a.nodes {
		if crashes(n) {
			a.halt(n, func() {})
		}
	}
	healed := slices.DeleteFunc(slices.Sorted(maps.Keys(before)), func(id string) bool { return impaired[id] != "" })
	for _, hello := range a.nodeHellos(healed) {
		a.report(agentwire.Report{NodeHello: &hello})
	}
	a.repeatResults(func(node string) bool { return before[node] != "" })
	a.requestHeartbeat()
}

// isForImpairedNode reports whether a command is for a node that cannot hear it.
func (a *agent) isForImpairedNode(command *agentwire.Command) bool {
	node := command.RemoveNode
	switch {
	case command.StartNode != nil:
		node = command.StartNode.Node
	case command.Run != nil:
		node = command.Run.Node
	case command.Withdraw != nil:
		node = command.Withdraw.Node
	case a.runs[command.Stop] != nil:
		node = a.runs[command.Stop].Node
	case a.runs[command.Forget] != nil && a.runs[command.Forget].result == nil:
		node = a.runs[command.Forget].Node
	}
	return a.impaired[node] != ""
}
