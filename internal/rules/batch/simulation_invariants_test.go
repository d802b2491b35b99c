package batch_test

import (
	"maps"
	"slices"

	"pgregory.net/rapid"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

// ledger is the simulation's own account of what was asked for and what happened.
type ledger struct {
	// tasks are in the order of submission. acknowledged counts those at the start that are known to be committed.
	tasks        []*entry
	byName       map[string]*entry
	acknowledged int
	// exits holds the exit code of each run that ended by itself.
	exits map[int64]int
	// processesSeen counts the entries of the agent's history that have been checked, and begun holds their runs.
	processesSeen int
	begun         map[int64]bool
	// preparations holds the latest that began, by node and job.
	preparations map[[2]string]*modelRun
	// recorded counts the attempts in the history, by the serial of their task.
	recorded map[int64]int
	// orders lists the runs that were sent, and deleted the tasks that were, by name.
	orders  map[string][]int64
	deleted map[string]bool
	// quiet is set while the agent is connected and no message is on its way.
	quiet bool
	// terminating is set until a termination is committed. It also reaches the assignments that the ledger has yet to see.
	terminating bool
}

type entry struct {
	wire.TaskSpec
	job     string
	key     taskKey
	parents []*entry
	// inArray is set if it needs no record until it starts. The counts then show whether it is lost.
	inArray bool
	// run is the latest attempt that the engine ordered, and parts holds its coordination commands, by instance.
	run   int64
	parts map[string]int64
	// aheadOn is the node to whose backlog run was sent, if it was.
	aheadOn    string
	failures   int
	terminable bool
	result     wire.Result
	satisfies  bool
}

func newLedger() ledger {
	return ledger{
		recorded: map[int64]int{}, orders: map[string][]int64{}, deleted: map[string]bool{},
		byName: map[string]*entry{}, exits: map[int64]int{}, begun: map[int64]bool{}, preparations: map[[2]string]*modelRun{},
	}
}

func (l *ledger) enter(t *entry) {
	l.tasks = append(l.tasks, t)
	l.byName[t.ID] = t
}

// exit gives each failure a code of its own, so that a result shows which run it came from.
func (s *simulation) exit(r *modelRun, fails bool) {
	code := 0
	if t := s.byName[r.task()]; fails && t != nil {
		t.failures++
		code = t.failures
	} else if fails {
		code = 1
	}
	s.exits[r.ID] = code
	s.agent.end(r, agentwire.RunResult{ExitCode: code, Output: printed(r.variable("LABEL"), "")})
}

func (s *simulation) allowTermination() {
	s.terminating = true
	for _, t := range s.tasks {
		t.terminable = t.terminable || t.result == "" && (t.aheadOn != "" || s.task(t.ID).State != wire.TaskActive)
	}
}

// acknowledge marks every task as acknowledged if all changes so far have been committed.
func (s *simulation) acknowledge() {
	if s.writing == nil && !s.HasChanges() {
		s.acknowledged, s.terminating = len(s.tasks), false
	}
}

// forgetUnacknowledged lets go of the tasks that a killed engine never promised to keep, and has not kept.
func (s *simulation) forgetUnacknowledged() {
	kept := slices.DeleteFunc(s.tasks[s.acknowledged:], func(t *entry) bool { return errorOf3(s.Task(s.taskID(t.ID))) != nil })
	s.tasks = s.tasks[:s.acknowledged+len(kept)]
}

// checkCommit sees every result that is recorded and every start that is ordered.
func (s *simulation) checkCommit(changes *batch.Changes) {
	s.checkHistoryInCommit(changes)
	var ordered []*entry
	for _, command := range changes.Commands {
		if command.Run == nil {
			continue
		}
		r := &modelRun{Run: command.Run}
		s.orders[r.task()] = append(s.orders[r.task()], r.ID)
		if s.byName[r.task()] != nil {
			t := s.byName[r.task()]
			if t.result != "" {
				s.t.Fatalf("task %s is started after it was recorded as completed", t.ID)
			}
			s.noteOrder(t, r)
			ordered = append(ordered, t)
		}
	}
	for _, record := range changes.Tasks {
		t := s.byName[record.Key]
		if t == nil {
			continue // It is a scheduled job's, or a hub's.
		}
		if t.result != "" {
			s.t.Fatalf("task %s is recorded again after it completed", t.ID)
		}
		t.result = record.Result
		if t.result != "" {
			info := s.task(t.ID).ExecutionInfo
			s.checkResult(t, info)
			t.satisfies = t.result == wire.Success ||
				t.ExitConditions != nil && info.ExitCode != nil && *info.ExitCode == 1 &&
					t.ExitConditions.ExitCodes[0].ExitOptions.DependencyAction == wire.Satisfy
		}
	}
	for _, t := range ordered {
		if t.lacksDependency() {
			s.t.Fatalf("task %s is started before its dependencies are met", t.ID)
		}
	}
}

func (s *simulation) noteOrder(t *entry, r *modelRun) {
	if instance := r.variable("BATCHHUB_INSTANCE"); r.coordinates() {
		if r.ID > t.parts[instance] {
			t.run, t.parts[instance] = 0, r.ID
		}
		return
	}
	t.run, t.aheadOn = max(t.run, r.ID), ""
	if r.Ahead {
		t.aheadOn, t.terminable = r.Node, t.terminable || s.terminating
	}
	if several := t.MultiInstanceSettings; several != nil {
		s.equal("instances of "+t.ID, len(t.parts), *several.NumberOfInstances)
	}
	for _, part := range t.parts {
		if code, exited := s.exits[part]; !exited || code != 0 || part < r.ID {
			s.t.Fatalf("task %s is started before each of its nodes has coordinated", t.ID)
		}
	}
}

func (t *entry) owns(run int64) bool {
	return run == t.run || slices.Contains(slices.Collect(maps.Values(t.parts)), run)
}

func (t *entry) lacksDependency() bool {
	return slices.ContainsFunc(t.parents, func(parent *entry) bool { return !parent.satisfies })
}

func (s *simulation) checkResult(t *entry, info wire.TaskExecution) {
	code, exited := s.exits[t.run]
	for _, part := range t.parts {
		if info.ExitCode != nil && *info.ExitCode != 0 && s.exits[part] == *info.ExitCode {
			code, exited = s.exits[part], true
		}
	}
	switch limit := *t.Constraints.MaxTaskRetryCount; {
	case info.RetryCount > min(limit, t.failures):
		s.t.Fatalf("task %s has used %d of %d retries, after %d failures", t.ID, info.RetryCount, limit, t.failures)
	case info.ExitCode == nil && !t.terminable:
		s.t.Fatalf("task %s ended though nobody terminated it: %+v", t.ID, info.FailureInfo)
	case info.ExitCode == nil:
	case !exited || code != *info.ExitCode:
		s.t.Fatalf("task %s has the exit code %d, which is not that of its last attempt", t.ID, *info.ExitCode)
	case code != 0 && info.RetryCount < limit && !t.terminable:
		s.t.Fatalf("task %s failed with retries left", t.ID)
	}
}

// check runs after every step.
func (s *simulation) check(*rapid.T) {
	s.acknowledge()
	s.checkTasks()
	s.checkProcesses()
	s.checkResources()
	s.checkSchedule()
	s.checkHub()
	preparing, mayStart := s.surveyTasks()
	inZone, dedicated, spot := map[string]int{}, 0, 0
	for _, pool := range get(s.Pools(accountID, everything)) {
		nodes := get(s.Nodes(poolID(pool.ID), everything))
		s.checkPool(&pool, nodes, preparing)
		s.checkNotIdleInVain(&pool, nodes, mayStart[pool.ID])
		for _, n := range nodes {
			inZone[n.Extra.Zone]++
		}
		dedicated, spot = dedicated+pool.CurrentDedicatedNodes, spot+pool.CurrentLowPriorityNodes
	}
	if 2*dedicated > s.quota.DedicatedCores || 2*spot > s.quota.LowPriorityCores {
		s.t.Fatalf("%d dedicated and %d spot nodes are over the quota of %+v", dedicated, spot, s.quota)
	}
	for _, zone := range simulatedZones {
		if inZone[zone] > s.zoneCapacity() {
			s.t.Fatalf("zone %s is over its capacity", zone)
		}
	}
}

func (s *simulation) checkNotIdleInVain(pool *wire.Pool, nodes []wire.Node, jobs []string) {
	idle := pool.Extra.NodeCounts[wire.NodeIdle]
	// A silent node takes no task while it owes the answer about its backlog.
	heard := slices.ContainsFunc(nodes, func(n wire.Node) bool { return n.State == wire.NodeIdle && s.upToDate(n.ID) })
	if idle+pool.Extra.NodeCounts[wire.NodeOffline] < len(nodes) || idle > 0 && !heard {
		return
	}
	for _, job := range jobs {
		if name := s.waitingForSlot(job); name != "" {
			s.t.Fatalf("task %s waits for a free slot, and pool %s is idle", name, pool.ID)
		}
	}
}

func (s *simulation) zoneCapacity() int { return *s.region.VMSizes[vmSize].CapacityPerZone }

func (s *simulation) checkTasks() {
	for _, t := range s.tasks[:s.acknowledged] {
		if record, kept := s.store.tasks[t.key]; !kept && !t.inArray || record.Result != t.result {
			s.t.Fatalf("task %s was acknowledged, and it or its result is lost", t.ID)
		}
	}
	completed := 0
	for _, t := range s.tasks {
		if t.result != "" {
			completed++
		}
	}
	var counts wire.TaskCounts
	for _, job := range simulatedJobs {
		counts = counts.Plus(get(s.TaskCounts(jobID(job))).TaskCounts)
	}
	if counts.Total() != len(s.tasks) || counts.Completed < completed {
		s.t.Fatalf("the engine counts %+v, of %d tasks and %d results", counts, len(s.tasks), completed)
	}
}

func (s *simulation) checkProcesses() {
	for _, r := range s.agent.started[s.processesSeen:] {
		if s.begun[r.ID] {
			s.t.Fatalf("one attempt at task %q was started twice", r.task())
		}
		s.begun[r.ID] = true
		s.checkPrepared(r)
	}
	s.processesSeen = len(s.agent.started)
	for _, r := range s.agent.alive() {
		if !s.upToDate(r.Node) || r.task() == "" {
			continue
		}
		if t := s.byName[r.task()]; t != nil && (!t.owns(r.ID) || s.task(t.ID).State != wire.TaskRunning) {
			s.t.Fatalf("a superseded attempt at task %s runs on within reach", t.ID)
		}
		s.checkFitsItsJob(r)
	}
}

// upToDate reports whether a node has heard all that the engine said, so that what it holds has to match.
func (s *simulation) upToDate(node string) bool { return s.quiet && s.agent.impaired[node] == "" }

func (s *simulation) checkPool(pool *wire.Pool, nodes []wire.Node, preparing map[string]int) {
	taken, held := map[string]int{}, map[string]int{}
	for _, r := range s.agent.runs {
		if width := s.widthOf(r, pool); width > 0 {
			held[r.Node]++
			if r.alive() && s.upToDate(r.Node) {
				taken[r.Node] += width
			}
		}
	}
	target := map[bool]int{true: pool.TargetDedicatedNodes, false: pool.TargetLowPriorityNodes}
	staying, states, usable := map[bool]int{}, map[wire.NodeState]int{}, 0
	for _, n := range nodes {
		states[n.State]++
		if n.State.Usable() && n.SchedulingState == "enabled" {
			usable++
		}
		if used := max(n.RunningTaskSlotsCount, taken[n.ID]); used > pool.TaskSlotsPerNode {
			s.t.Fatalf("node %s has %d of %d slots taken", n.ID, used, pool.TaskSlotsPerNode)
		}
		if s.upToDate(n.ID) && n.RunningTasksCount > held[n.ID]+preparing[n.ID] {
			s.t.Fatalf("node %s is thought to run a task that its agent lacks", n.ID)
		}
		if n.RunningTasksCount > 0 && (n.State == wire.NodeUnusable || n.State == wire.NodePreempted || n.State == wire.NodeWaitingForStartTask) {
			s.t.Fatalf("node %s is %s and has tasks", n.ID, n.State)
		}
		if n.State != wire.NodeLeavingPool {
			staying[n.IsDedicated]++
		}
	}
	s.equal("the states of pool "+pool.ID, pool.Extra.NodeCounts, states)
	s.equal("its usable nodes", pool.Extra.UsableNodes, usable)
	if staying[true] > target[true] || staying[false] > target[false] {
		s.t.Fatalf("pool %s has %v nodes that stay, over its targets of %v", pool.ID, staying, target)
	}
}

func (s *simulation) lostNodes() (lost int) {
	for _, pool := range get(s.Pools(accountID, everything)) {
		lost += pool.Extra.LostNodes
	}
	return lost
}

func (s *simulation) checkPoolsAreHealthy() {
	known, inZone := []string{}, map[string]int{}
	pools, use := get(s.Pools(accountID, everything)), get(s.Account(accountID)).QuotaUse
	image := get(s.Region(location)).Images[catalog.DefaultImage.Reference().Name()].LatestVersion
	for _, pool := range pools {
		for _, n := range get(s.Nodes(poolID(pool.ID), everything)) {
			if n.State != wire.NodeIdle && n.State != wire.NodeOffline {
				s.t.Fatalf("node %s is still %s", n.ID, n.State)
			}
			if version := n.VirtualMachineInfo.ImageReference.ExactVersion; n.State == wire.NodeIdle && image != "" && version != image {
				s.t.Fatalf("node %s is idle with image %s, not %s", n.ID, version, image)
			}
			known = append(known, n.ID)
			inZone[n.Extra.Zone]++
		}
	}
	full := len(slices.DeleteFunc(sortedKeys(inZone), func(zone string) bool { return inZone[zone] < s.zoneCapacity() }))
	for _, pool := range pools {
		noRoom := full == len(simulatedZones) || full > 0 && pool.VirtualMachineConfiguration.NodePlacement.Policy == wire.Regional
		shortOfDedicated, shortOfSpot := pool.CurrentDedicatedNodes < pool.TargetDedicatedNodes, pool.CurrentLowPriorityNodes < pool.TargetLowPriorityNodes
		explained := slices.ContainsFunc(pool.ResizeErrors, func(e wire.ResizeError) bool { return e.Code != wire.ResizeStopped })
		switch {
		case pool.State != wire.PoolActive || pool.AllocationState != wire.Steady:
			s.t.Fatalf("pool %s is still %s and %s", pool.ID, pool.State, pool.AllocationState)
		case !noRoom && (shortOfDedicated && use.DedicatedCores < s.quota.DedicatedCores || shortOfSpot && use.LowPriorityCores < s.quota.LowPriorityCores):
			s.t.Fatalf("pool %s is under its target though there is room", pool.ID)
		case explained != (shortOfDedicated || shortOfSpot):
			s.t.Fatalf("pool %s has the resize errors %v, which its size does not bear out", pool.ID, pool.ResizeErrors)
		}
	}
	slices.Sort(known)
	s.equal("the agent's nodes", append([]string{}, sortedKeys(s.agent.nodes)...), known)
	s.equal("runs that the agent keeps", len(s.agent.runs), 0)
}

// checkWorkIsDone checks that every task has completed, except those that depend on one that failed.
func (s *simulation) checkWorkIsDone() {
	for _, t := range s.tasks {
		task := s.task(t.ID)
		s.equal("the result of "+t.ID, task.ExecutionInfo.Result, t.result)
		if t.result == "" && (!t.lacksDependency() || task.Extra.Waiting.Outlook != wire.Blocked) {
			s.t.Fatalf("task %s is still %s: %+v", t.ID, task.State, task.Extra.Waiting)
		}
	}
}
