package batch_test

import (
	"maps"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// modelAgent follows the protocol as package agent does, without processes.
// The programs "true", "false" and "missing" end at once; any other runs until a test ends it.
type modelAgent struct {
	session string
	// clock is nil in an agent that reports no times.
	clock    *time.Time
	nodes    map[string]*modelNode
	runs     map[int64]*modelRun
	impaired map[string]wire.Impairment
	pace     agentwire.Pace
	nextBeat time.Time
	// outbox holds the reports that are on their way. Without a connection they are lost.
	outbox    []agentwire.Report
	connected bool
	exited    bool
	// started lists every process that this agent and those before it began.
	started   []*modelRun
	runsEnded int

	protocol     int
	capabilities []agentwire.Capability

	// slow holds up boots and the deaths of stopped processes.
	slow bool
	// bootError makes boots fail, with bootCode.
	bootError, bootCode string
	abilities           wire.NodeAbilities
	// badPackage is the SHA-256 of a package that cannot be installed at boot.
	badPackage string
	// usage is what each node reports when it is metered.
	usage agentwire.Usage
}

type modelNode struct {
	boot    int64
	wipe    bool
	staging *agentwire.Staging
	command *agentwire.StartNode
	started *agentwire.NodeStarted
	// dirs holds the directories that runs have left.
	dirs             map[string]bool
	backlog          []*agentwire.Run
	withdrawnThrough int64
}

type modelRun struct {
	*agentwire.Run
	began    time.Time
	stopping bool
	// unprepared is set if its node lacked the directory of the job's preparation when it began.
	unprepared bool
	result     *agentwire.RunResult
	endOrder   int
}

func (r *modelRun) alive() bool { return r.result == nil && !r.stopping }

func (r *modelRun) variable(name string) string {
	for _, setting := range slices.Backward(r.Environment) {
		if setting.Name == name {
			return setting.Value
		}
	}
	return ""
}

func (r *modelRun) job() string { return r.variable("AZ_BATCH_JOB_ID") }

// task is empty for a start task.
func (r *modelRun) task() string { return r.variable("AZ_BATCH_TASK_ID") }

func newModelAgent(session string) *modelAgent {
	return &modelAgent{
		session: session, protocol: agentwire.Protocol, capabilities: agentwire.Capabilities(),
		nodes: map[string]*modelNode{}, runs: map[int64]*modelRun{},
	}
}

// successor gives the agent that replaces a killed one. It finds the nodes' directories that were left on disk.
func (a *modelAgent) successor() *modelAgent {
	next := newModelAgent(a.session + "+")
	next.started, next.clock = a.started, a.clock
	for id, n := range a.nodes {
		a.halt(id)
		next.nodes[id] = &modelNode{dirs: n.dirs}
	}
	return next
}

func (a *modelAgent) handle(command agentwire.Command) {
	switch {
	case a.cutOff(&command):
	case command.StartNode != nil:
		a.startNode(command.StartNode)
	case command.RemoveNode != "":
		a.halt(command.RemoveNode)
		delete(a.nodes, command.RemoveNode)
	case command.Run != nil && command.Run.Ahead:
		if n := a.nodes[command.Run.Node]; n != nil && command.Run.ID > n.withdrawnThrough {
			n.backlog = append(n.backlog, command.Run)
		}
	case command.Withdraw != nil:
		a.withdraw(*command.Withdraw)
	case command.Run != nil:
		a.startRun(command.Run)
	case a.runs[command.Stop] != nil:
		a.runs[command.Stop].stopping = true
	case command.Forget != 0:
		delete(a.runs, command.Forget)
	case command.Retain != nil:
		a.retain(command.Retain)
	case command.Pace != nil:
		a.pace, a.nextBeat = *command.Pace, time.Time{}
	case command.Impair != nil:
		a.impair(command.Impair.Nodes)
	case command.Exit:
		a.exited = true
	}
}

func (a *modelAgent) cutOff(command *agentwire.Command) bool {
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

func (a *modelAgent) startNode(command *agentwire.StartNode) {
	n := a.nodes[command.Node]
	if n == nil {
		n = &modelNode{dirs: map[string]bool{}}
		a.nodes[command.Node] = n
	}
	if n.boot != command.Boot {
		a.halt(command.Node)
		n.boot, n.wipe, n.staging, n.command = command.Boot, command.Wipe, command.Staging, command
	} else if n.started != nil {
		a.reportOf(command.Node, agentwire.Report{NodeStarted: n.started})
	}
}

func (a *modelAgent) halt(node string) {
	if n := a.nodes[node]; n != nil {
		n.boot, n.started, n.backlog = 0, nil, nil
	}
	for _, r := range a.runs {
		r.stopping = r.stopping || r.Node == node
	}
}

func (a *modelAgent) startRun(spec *agentwire.Run) {
	if a.runs[spec.ID] != nil {
		return
	}
	r, n := &modelRun{Run: spec}, a.nodes[spec.Node]
	a.runs[spec.ID] = r
	if n == nil || n.started == nil {
		a.end(r, agentwire.RunResult{Stopped: true})
		return
	}
	if spec.Staging != nil && spec.Staging.Obstacle != nil {
		a.end(r, agentwire.RunResult{Failure: spec.Staging.Obstacle})
		return
	}
	if dir := wire.ValuesByName(spec.Dirs)["AZ_BATCH_JOB_PREP_DIR"]; dir != "" {
		r.unprepared = !n.dirs[dir]
	}
	a.started = append(a.started, r)
	if a.clock != nil {
		r.began = *a.clock
	}
	n.dirs[spec.Dir] = true
	switch append(slices.Clone(spec.Args), "")[0] { // A container may have no command.
	case "true":
		a.end(r, agentwire.RunResult{})
	case "false":
		a.end(r, agentwire.RunResult{ExitCode: 1, Output: wire.Output{Stderr: wire.Tail{Data: []byte("it broke\n"), Size: 9}}})
	case "missing":
		a.end(r, agentwire.RunResult{Failure: &wire.FailureInfo{Category: wire.UserError, Code: wire.CommandProgramNotFound}})
	}
}

// retain models only the removals that are due at once.
func (a *modelAgent) retain(command *agentwire.Retain) {
	for _, id := range command.Nodes {
		if n := a.nodes[id]; n != nil && command.Until.IsZero() {
			maps.DeleteFunc(n.dirs, func(dir string, _ bool) bool { return isWithin(dir, command.Dir) })
		}
	}
}

func (a *modelAgent) end(r *modelRun, result agentwire.RunResult) {
	result.Run = r.ID
	if result.Started.IsZero() && !r.began.IsZero() {
		result.Started, result.Ended = r.began, *a.clock
	}
	a.runsEnded++
	r.result, r.endOrder = &result, a.runsEnded
	var successor *agentwire.Run
	if n := a.nodes[r.Node]; n != nil && len(n.backlog) > 0 && !r.stopping && n.backlog[0].MaySucceed(r.Run) {
		successor, n.backlog = n.backlog[0], n.backlog[1:]
		result.Successor = successor.ID
	}
	a.reportOf(r.Node, agentwire.Report{Result: r.result})
	if successor != nil {
		a.startRun(successor)
	}
}

func (a *modelAgent) withdraw(withdrawal agentwire.Withdrawal) {
	if n := a.nodes[withdrawal.Node]; n != nil {
		n.withdrawnThrough = max(n.withdrawnThrough, withdrawal.Through)
		n.backlog = slices.DeleteFunc(n.backlog, func(r *agentwire.Run) bool { return r.ID <= withdrawal.Through })
	}
	a.reportOf(withdrawal.Node, agentwire.Report{Withdrawn: &withdrawal})
}

// giveBacklogsBack is what the real agent does with those that have waited too long.
func (a *modelAgent) giveBacklogsBack() {
	for _, id := range sortedKeys(a.nodes) {
		if backlog := a.nodes[id].backlog; len(backlog) > 0 {
			a.withdraw(agentwire.Withdrawal{Node: id, Through: backlog[len(backlog)-1].ID})
		}
	}
}

// loseConnection loses the reports that are on their way.
func (a *modelAgent) loseConnection() {
	a.outbox, a.connected = nil, false
	a.giveBacklogsBack()
}

// work does what the real agent does in the background.
func (a *modelAgent) work(now time.Time) {
	if !a.slow {
		a.finishStopsAndBoots()
	}
	if a.pace.Interval > 0 && !now.Before(a.nextBeat) {
		a.beat()
		a.nextBeat = a.pace.Interval.After(now)
	}
}

func (a *modelAgent) finishStopsAndBoots() {
	for _, id := range sortedKeys(a.runs) {
		if r := a.runs[id]; r.stopping && r.result == nil {
			a.end(r, agentwire.RunResult{Stopped: true})
		}
	}
	for _, id := range sortedKeys(a.nodes) {
		if n := a.nodes[id]; n.boot != 0 && n.started == nil {
			if n.wipe {
				clear(n.dirs)
			}
			n.started = &agentwire.NodeStarted{Node: id, Boot: n.boot, Error: a.bootError, Code: a.bootCode, NodeAbilities: a.abilities}
			isBad := func(p agentwire.Install) bool { return p.SHA256 == a.badPackage }
			if n.staging != nil && (n.staging.Obstacle != nil || slices.ContainsFunc(n.staging.Packages, isBad)) {
				n.started.Code, n.started.Error = wire.ApplicationPackageError, "A package failed."
			}
			a.reportOf(id, agentwire.Report{NodeStarted: n.started})
		}
	}
}

func (a *modelAgent) beat() {
	beat := &agentwire.Heartbeat{Usage: map[string]agentwire.Usage{}}
	for _, id := range sortedKeys(a.nodes) {
		if a.nodes[id].boot != 0 && a.impaired[id] == "" {
			beat.Nodes = append(beat.Nodes, id)
			if a.pace.Meter {
				beat.Usage[id] = a.usage
			}
		}
	}
	beat.Evicted = slices.DeleteFunc(sortedKeys(a.impaired), func(id string) bool { return a.impaired[id] != wire.Eviction })
	a.report(agentwire.Report{Heartbeat: beat})
}

func (a *modelAgent) impair(impaired map[string]wire.Impairment) {
	before := a.impaired
	a.impaired, a.nextBeat = impaired, time.Time{}
	for id, n := range a.nodes {
		if impaired[id] != before[id] {
			n.backlog = nil
		}
	}
	for id, impairment := range impaired {
		if n := a.nodes[id]; n != nil && n.boot != 0 && impairment != wire.Partition {
			a.halt(id)
			maps.DeleteFunc(a.runs, func(_ int64, r *modelRun) bool { return r.Node == id })
		}
	}
	for _, hello := range a.hellos(sortedKeys(before)) {
		a.report(agentwire.Report{NodeHello: &hello})
	}
	a.repeatResults(func(node string) bool { return before[node] != "" })
}

func (a *modelAgent) hello() *agentwire.Hello {
	a.connected = true
	a.repeatResults(func(string) bool { return true })
	return &agentwire.Hello{Session: a.session, Protocol: a.protocol, Capabilities: a.capabilities, Nodes: a.hellos(sortedKeys(a.nodes))}
}

// hellos leaves out the nodes that are impaired.
func (a *modelAgent) hellos(nodes []string) []agentwire.NodeHello {
	var hellos []agentwire.NodeHello
	for _, id := range nodes {
		hello := agentwire.NodeHello{Node: id, Runs: slices.DeleteFunc(sortedKeys(a.runs), func(run int64) bool { return a.runs[run].Node != id })}
		if n := a.nodes[id]; n != nil {
			hello.Boot = n.boot
		}
		if a.impaired[id] == "" {
			hellos = append(hellos, hello)
		}
	}
	return hellos
}

func (a *modelAgent) repeatResults(of func(node string) bool) {
	for _, r := range slices.SortedFunc(maps.Values(a.runs), func(a, b *modelRun) int { return a.endOrder - b.endOrder }) {
		if r.result != nil && of(r.Node) {
			a.reportOf(r.Node, agentwire.Report{Result: r.result})
		}
	}
}

func (a *modelAgent) reportOf(node string, report agentwire.Report) {
	if a.impaired[node] == "" {
		a.report(report)
	}
}

func (a *modelAgent) report(report agentwire.Report) {
	if a.connected {
		a.outbox = append(a.outbox, report)
	}
}

// alive lists the processes that run and have not been told to stop, oldest first.
func (a *modelAgent) alive() []*modelRun {
	var runs []*modelRun
	for _, id := range sortedKeys(a.runs) {
		if a.runs[id].alive() {
			runs = append(runs, a.runs[id])
		}
	}
	return runs
}
