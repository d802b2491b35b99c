package batch_test

import (
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// TestMain makes the simulation the same on every run, unless flags say otherwise, as in "make soak".
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.steps": "100", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	debug.SetGCPercent(400) // The heap is small, and a sixth of the time would go to collecting it.
	os.Exit(m.Run())
}

func TestSimulatedFailuresLoseNoWorkAndBreakNoLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSimulation(t)
		t.Repeat(map[string]func(*rapid.T){"step": s.step, "": s.check})
		s.endAllFaults()
		s.finishAllWork()
	})
}

// Multi-instance tasks have a job and a pool to themselves, as they need one slot a node.
const multiInstancePool, multiInstanceJob = "r", "m"

var (
	simulatedPools = []string{"p", "q", multiInstancePool}
	simulatedJobs  = []string{"j", "k", multiInstanceJob}
	simulatedZones = []string{"1", "2", "3"}
	deallocations  = []wire.Deallocation{wire.DeallocateRequeue, wire.DeallocateTaskCompletion, wire.DeallocateTerminate, wire.DeallocateRetainedData}
)

// simulation does random things to a world, while its messages and commits are at random points on their way.
type simulation struct {
	*world
	random *rapid.T
	quota  wire.Quotas
	region catalog.Declaration
	ledger
	names int
	mix   []string
	// losesNodes lets a process from a backlog be missing from the history, since the engine may never have heard of it.
	losesNodes bool
}

// takeShareOfSeeds is for a simulation whose runs take so many times as long as the others'. It gives the function that undoes it.
func takeShareOfSeeds(times int) func() {
	checks := flag.Lookup("rapid.checks").Value
	all := checks.String()
	get(0, checks.Set(strconv.Itoa(max(1, get(strconv.Atoi(all))/times))))
	return func() { get(0, checks.Set(all)) }
}

func newSimulation(t *rapid.T, jobOptions ...func(*wire.JobSpec)) *simulation {
	s := &simulation{random: t, ledger: newLedger(), mix: mix}
	s.quota = wire.Quotas{
		DedicatedCores: 2 * s.number("dedicated quota", 4, 12), LowPriorityCores: 2 * s.number("spot quota", 1, 4), Pools: 100, ActiveJobs: 4,
	}
	s.region = simulatedRegion(s.number("capacity", 3, 8))
	s.world = newWorld(t, func(spec *wire.AccountSpec) { spec.Quotas = s.quota })
	s.beforeWrite = s.checkCommit
	s.declare(s.region)
	for i, job := range simulatedJobs {
		s.must(s.AddPool(accountID, s.randomPool(simulatedPools[i])))
		s.addJob(job, simulatedPools[i], append([]func(*wire.JobSpec){performActions, s.randomJob}, jobOptions...)...)
	}
	return s
}

func (s *simulation) randomJob(spec *wire.JobSpec) {
	spec.Priority = s.number("priority", 0, 1)
	if program := pick(s, "preparation", "", "true", "work"); program != "" {
		withPreparation(program, func(task *wire.JobPreparationTask) {
			task.Constraints.MaxTaskRetryCount = new(s.number("retries", 0, 1))
			task.RerunOnNodeRebootAfterSuccess = new(pick(s, "rerun", true, false))
		})(spec)
		withRelease(spec)
	}
}

// poolFor picks a pool that has room for any task of the job.
func (s *simulation) poolFor(job string) string {
	if job == multiInstanceJob {
		return multiInstancePool
	}
	return pick(s, "new pool", simulatedPools[:2]...)
}

func (s *simulation) number(label string, least, most int) int {
	return rapid.IntRange(least, most).Draw(s.random, label)
}

func pick[T any](s *simulation, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(s.random, label)
}

func (s *simulation) newName(prefix string) string {
	s.names++
	return prefix + strconv.Itoa(s.names)
}

// try accepts the refusals that a call may meet through no fault of its own.
func (s *simulation) try(err error) {
	s.t.Helper()
	if err != nil && !wire.HasCode(err, wire.PoolNotFound, wire.PoolExists, wire.PoolBeingDeleted, wire.PoolBeingResized, wire.OperationNotValidOnPool,
		wire.OperationInvalidForCurrentState, wire.NodeBeingRebooted, wire.NodeBeingReimaged, wire.NodeStateUnusable,
		wire.NodeAlreadyInTargetSchedulingState,
		wire.JobScheduleCompleted, wire.JobScheduleBeingTerminated, wire.JobScheduleBeingDeleted) {
		s.t.Fatalf("refused: %v", err)
	}
}

var actions = map[string]func(*simulation){
	"submit": (*simulation).submit, "exit": (*simulation).endProcess, "wait": (*simulation).wait,
	"fault": (*simulation).stageFault, "heal": (*simulation).endFault, "interrupt": (*simulation).interrupt, "repair": (*simulation).repair,
	"node": (*simulation).operateOnNode, "resize": (*simulation).resizePool, "move": (*simulation).moveJob,
	"delete": (*simulation).deletePool, "image": (*simulation).releaseImage, "schedule": (*simulation).operateOnSchedule,
	"hub": (*simulation).operateOnHub, "orchestrate": (*simulation).orchestrate, "manage": (*simulation).manageOrchestration,
	"relocate": (*simulation).moveCallsJob, "resources": (*simulation).changeResources,
	"burst": (*simulation).submitBurst, "work": (*simulation).workThrough, "restart": (*simulation).restartEngineOrConnection,
	"priority": (*simulation).changePriority, "terminate": (*simulation).terminateTask, "discard": (*simulation).discardTask,
	"expire": func(s *simulation) { s.agent.giveBacklogsBack() },
}

// mix lists an action twice to make it twice as likely. Rapid also favours the first few.
var mix = strings.Fields(`submit exit wait fault schedule hub interrupt repair heal node resize move
	hub exit interrupt repair schedule delete image wait resources`)

func (s *simulation) step(*rapid.T) {
	actions[pick(s, "do", s.mix...)](s)
	s.settle()
	s.quiet = false
	switch pick(s, "progress", "all", "some", "none", "write under way", "all") {
	case "all":
		s.sync()
		s.quiet = s.agent.connected
	case "some":
		s.commit()
		s.deliverCommands(s.number("commands", 0, len(s.inbox)))
		s.agent.work(s.now)
		s.deliverReports(s.number("reports", 0, len(s.agent.outbox)))
	case "write under way":
		s.beginCommit()
	}
}

func (s *simulation) randomPool(name string) wire.PoolSpec {
	dedicated, spotNodes, slotCount := s.number("dedicated", 1, 4), s.number("spot", 0, 2), s.number("slots", 2, 3)
	return poolSpec(name, dedicated, spot(spotNodes), slots(slotCount), automaticUpgrade, func(spec *wire.PoolSpec) {
		spec.VirtualMachineConfiguration.NodePlacement.Policy = pick(s, "placement", wire.Zonal, wire.Regional)
		spec.TaskSchedulingPolicy.NodeFillType = pick(s, "fill", wire.Spread, wire.Pack)
		if name == multiInstancePool {
			spec.EnableInterNodeCommunication, spec.TaskSlotsPerNode = true, 1
			spec.TargetDedicatedNodes++
		}
		if program := pick(s, "start task", "", "true", "work"); program != "" {
			spec.StartTask = &wire.StartTask{Program: wire.Program{CommandLine: program}, MaxTaskRetryCount: wire.NoLimit}
		}
	})
}

func (s *simulation) submit() {
	job := pick(s, "job", simulatedJobs...)
	for range s.number("tasks", 1, 4) {
		spec := taskSpec(s.newName(""), retries(s.number("retries", 0, 2)), retention(20*time.Second), s.randomExits, asks(s.randomResources()))
		if job != multiInstanceJob {
			spec.RequiredSlots = s.number("slots", 1, 2)
		} else if count := pick(s, "instances", 2, 0, 3, 1); count > 0 {
			instances(count)(&spec)
		}
		if pick(s, "as an array", false, false, false, true) {
			s.submitArray(job, spec, s.number("items", 1, 3), true)
		} else {
			s.submitTask(job, spec, true)
		}
	}
}

func (s *simulation) submitTask(job string, spec wire.TaskSpec, withDependencies bool) {
	t := &entry{TaskSpec: spec, job: job, key: taskKey{get(s.JobSerial(jobID(job))), spec.ID}, parts: map[string]int64{}}
	if withDependencies {
		s.addDependencies(t)
	}
	_, _, err := s.AddTask(jobID(job), t.TaskSpec)
	s.try(err)
	s.jobOf[spec.ID] = job
	s.enter(t)
}

func (s *simulation) submitArray(job string, spec wire.TaskSpec, items int, withDependencies bool) {
	spec.ID = "a" + spec.ID
	shared := entry{TaskSpec: spec, job: job, inArray: true}
	if withDependencies {
		s.addDependencies(&shared)
	}
	put := wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: shared.TaskSpec, Items: map[string]string{}}}
	for i := range items {
		key, t := fmt.Sprintf("%02d", i), shared
		put.Items[key], t.ID = "", put.TaskName(key)
		t.key, t.parts = taskKey{get(s.JobSerial(jobID(job))), t.ID}, map[string]int64{}
		s.jobOf[t.ID] = job
		s.enter(&t)
	}
	s.try(errorOf(s.PutArray(jobID(job), put)))
}

// randomExits may tolerate a task's first failure, and have any other disable its job.
func (s *simulation) randomExits(spec *wire.TaskSpec) {
	conditions := onCode(1, wire.ExitOptions{JobAction: wire.JobActionNone, DependencyAction: pick(s, "first failure", wire.Block, wire.Satisfy)})
	conditions.Default = &wire.ExitOptions{JobAction: pick(s, "other failures", wire.JobActionNone, wire.JobActionNone, wire.JobActionDisable)}
	spec.ExitConditions = &conditions
}

func (s *simulation) addDependencies(t *entry) {
	earlier := slices.DeleteFunc(slices.Clone(s.tasks), func(other *entry) bool { return other.job != t.job })
	for range min(len(earlier), pick(s, "dependencies", 0, 0, 1, 2)) {
		rest := earlier[len(earlier)-s.number("how far back", 1, len(earlier)):]
		if _, numbered := wire.TaskNumber(rest[0].ID); pick(s, "by name", true, false) || !numbered {
			t.DependsOn.TaskIDs = append(t.DependsOn.TaskIDs, rest[0].ID)
			t.parents = append(t.parents, rest[0])
			continue
		}
		start, length := get(strconv.Atoi(rest[0].ID)), 1
		for length < len(rest) && rest[length].ID == strconv.Itoa(start+length) {
			length++
		}
		t.DependsOn.TaskIDRanges = append(t.DependsOn.TaskIDRanges, wire.Range{Start: start, End: start + length - 1})
		t.parents = append(t.parents, rest[:length]...)
	}
}

// endProcess may also end one that is being stopped, before the signal arrives.
func (s *simulation) endProcess() {
	for range s.number("processes", 1, 3) {
		if runs := slices.DeleteFunc(sortedKeys(s.agent.runs), func(id int64) bool { return s.agent.runs[id].result != nil }); len(runs) > 0 {
			s.exit(s.agent.runs[pick(s, "run", runs...)], pick(s, "fails", false, false, true))
		}
	}
}

func (s *simulation) wait() {
	s.pass(pick(s, "span", untilLost, time.Second, untilLost+untilReplaced, heartbeatTimeout/2))
}

func (s *simulation) stageFault() {
	spec := wire.FaultSpec{ID: s.newName("f"), Location: location}
	spec.Kind = pick(s, "kind", wire.NodeFault, wire.ZoneFault, wire.PreemptionFault, wire.MaintenanceFault, wire.RegionFault)
	if spec.Kind == wire.ZoneFault {
		spec.Zone = pick(s, "zone", simulatedZones...)
	} else if spec.Kind != wire.RegionFault {
		spec.NodeCount = new(s.number("nodes", 1, 3))
	}
	if validate.FaultTakes(spec.Kind, "mode") {
		spec.Mode = pick(s, "mode", wire.Partition, wire.Crash)
	}
	if seconds := pick(s, "seconds", 0, 3, 15, 45); seconds > 0 && spec.Kind != wire.MaintenanceFault {
		spec.Duration = new(wire.Duration(time.Duration(seconds) * time.Second))
	}
	s.try(errorOf(s.StageFault(spec)))
}

func (s *simulation) endFault() {
	if faults := s.Faults(); len(faults) > 0 {
		s.try(s.DeleteFault(faults[s.number("fault", 0, len(faults)-1)].ID))
	}
}

func (s *simulation) interrupt() {
	switch pick(s, "how", "kill the engine", "drop the connection", "kill the agent", "pause", "slow the agent", "hang up unnoticed") {
	case "kill the engine":
		s.killEngine()
		s.forgetUnacknowledged()
	case "drop the connection":
		s.disconnect()
	case "kill the agent":
		s.killAgent()
	case "pause":
		before := s.lostNodes()
		s.pause(time.Hour)
		if after := s.lostNodes(); after > before {
			s.t.Fatalf("a pause lost %d nodes", after-before)
		}
	case "slow the agent":
		s.agent.slow = true
	case "hang up unnoticed":
		s.hangUp()
	}
	if !s.agent.connected && pick(s, "connect at once", true, false) {
		s.connect()
	}
}

// repair undoes what would keep the rest of a run idle.
func (s *simulation) repair() {
	s.agent.slow = false
	if !s.agent.connected {
		s.connect()
	}
	for _, name := range simulatedPools {
		if _, err := s.Pool(poolID(name)); err != nil {
			s.try(s.AddPool(accountID, s.randomPool(name)))
		}
	}
	for _, job := range simulatedJobs {
		if get(s.Job(jobID(job))).State == wire.JobDisabled {
			s.try(s.changePool(jobID(job), s.poolFor(job)))
			s.try(s.EnableJob(jobID(job)))
		}
	}
	for _, r := range slices.Concat(s.processes(""), s.processes(preparation)) {
		s.exit(r, false)
	}
}

// option notes that the tasks which run now, and no others, may be terminated.
func (s *simulation) option(choices ...wire.Deallocation) wire.Deallocation {
	option := pick(s, "option", choices...)
	if option == wire.DeallocateTerminate {
		s.allowTermination()
	}
	return option
}

func (s *simulation) operateOnNode() {
	pool := poolID(pick(s, "pool", simulatedPools...))
	nodes, _ := s.Nodes(pool, everything) // A pool that is gone has none.
	if len(nodes) == 0 {
		return
	}
	switch node := nodes[s.number("node", 0, len(nodes)-1)].ID; pick(s, "operation", "reboot", "reimage", "remove", "disable", "enable") {
	case "reboot":
		s.try(s.RebootNode(pool, node, s.option(deallocations...)))
	case "reimage":
		s.try(s.ReimageNode(pool, node, s.option(deallocations...)))
	case "remove":
		s.try(s.remove(pool, s.option(deallocations...), node))
	case "disable":
		s.try(s.DisableScheduling(pool, node, s.option(deallocations[:3]...)))
	case "enable":
		s.try(s.EnableScheduling(pool, node))
	}
}

func (s *simulation) resizePool() {
	switch pool := poolID(pick(s, "pool", simulatedPools...)); pick(s, "how", "targets", "targets", "stop", "formula") {
	case "targets":
		s.try(s.DisableAutoScale(pool))
		s.try(s.ResizePool(pool, wire.PoolResize{
			TargetDedicatedNodes: new(pick(s, "dedicated", 2, 1, 5, 0, 3)), TargetLowPriorityNodes: new(s.number("spot", 0, 2)),
			ResizeTimeout: pick(s, "timeout", wire.DefaultResizeTimeout, wire.Duration(time.Second)), NodeDeallocationOption: s.option(deallocations...),
		}))
	case "stop":
		s.try(s.StopResize(pool))
	case "formula":
		s.try(s.EnableAutoScale(pool, scaling(followDemand)))
	}
}

// moveJob moves a job with overlap, or only disables it. In that case, repair finishes the move.
func (s *simulation) moveJob() {
	job, handling := jobID(pick(s, "job", simulatedJobs...)), pick(s, "handling", wire.Overlap, wire.Requeue, wire.Wait, wire.Terminate)
	if handling == wire.Terminate {
		s.allowTermination()
	}
	if handling == wire.Overlap {
		s.try(s.MoveJob(job, wire.PoolInfo{PoolID: s.poolFor(job.Name)}))
	} else {
		s.try(s.DisableJob(job, handling))
	}
}

func (s *simulation) deletePool() {
	s.try(s.DeletePool(poolID(pick(s, "pool", simulatedPools...)), s.option(append([]wire.Deallocation{""}, deallocations...)...)))
}

func (s *simulation) releaseImage() {
	s.region.Images = imageRelease(s.newName("v"), true).Images
	s.try(s.UpdateRegion(s.region))
}

// endAllFaults ends every fault. With no other help, the pools have to become healthy and as large as they can be.
func (s *simulation) endAllFaults() {
	s.agent.slow = false
	if !s.agent.connected {
		s.connect()
	}
	if _, err := s.Schedule(theSchedule); err == nil {
		s.try(s.SetScheduleEnabled(theSchedule, false))
	}
	s.scaleHubToZero()
	for _, fault := range s.Faults() {
		s.must(s.DeleteFault(fault.ID))
	}
	for _, pool := range get(s.Pools(accountID, everything)) {
		s.try(s.DisableAutoScale(poolID(pool.ID)))
	}
	s.drainWork()
	s.checkPoolsAreHealthy()
}

// makeRoom lifts the quota and the region's capacity.
func (s *simulation) makeRoom() {
	s.quota.DedicatedCores, s.region = 100, simulatedRegion(100)
	s.must(s.UpdateAccount(accountSpec(func(spec *wire.AccountSpec) { spec.Quotas = s.quota })))
	s.declare(s.region)
}

// enablePools gives each pool three nodes that take tasks, unless it is busy with another change.
func (s *simulation) enablePools() {
	for _, name := range simulatedPools {
		s.try(s.DisableAutoScale(poolID(name)))
		s.try(s.resize(poolID(name), 3, wire.DeallocateRequeue))
		s.sync()
		nodes, _ := s.Nodes(poolID(name), everything) // A pool that is gone has none.
		for _, n := range nodes {
			s.try(s.EnableScheduling(poolID(name), n.ID))
		}
	}
}

func (s *simulation) finishAllWork() {
	s.makeRoom()
	s.repair()
	s.drainWork()
	s.enablePools()
	s.rebootUnpreparedNodes()
	s.drainWork()
	s.checkPoolsAreHealthy()
	s.checkWorkIsDone()
	s.checkHubCanWork()
	s.endEverything()
}

func (s *simulation) rebootUnpreparedNodes() {
	for _, job := range get(s.Jobs(accountID, everything)) {
		preparations, _ := s.Preparations(jobID(job.ID), everything) // A job without a preparation has none.
		for _, onNode := range preparations {
			if onNode.Preparation.Result == wire.Failure {
				s.try(s.RebootNode(poolID(onNode.PoolID), onNode.NodeID, ""))
			}
		}
	}
}

// endEverything checks that jobs and schedules can end, and leave nothing behind.
func (s *simulation) endEverything() {
	if _, err := s.Schedule(theSchedule); err == nil {
		s.try(s.TerminateSchedule(theSchedule))
	}
	for _, job := range simulatedJobs {
		s.must(s.TerminateJob(jobID(job), ""))
	}
	s.drainWork()
	for _, job := range get(s.Jobs(accountID, everything)) {
		s.equal("the state of job "+job.ID, job.State, wire.JobComplete)
		preparations, _ := s.Preparations(jobID(job.ID), everything)
		if job.Extra.Schedule == "" && slices.ContainsFunc(preparations, func(onNode wire.Preparation) bool { return onNode.Release == nil }) {
			s.t.Fatalf("job %s has ended, and a node was not released", job.ID)
		}
	}
	s.wantPools(len(simulatedPools))
	s.checkTaskHistories()
	s.must(s.DeleteAccount(accountID))
	s.pause(time.Hour)
	s.sync()
	s.equal("records beside the region's, and what the agent holds",
		[]int{len(s.store.records) - 1, len(s.agent.nodes), len(s.agent.runs)}, []int{0, 0, 0})
	s.checkWholeHistory()
}

// drainWork lets every process succeed, until there has been none for as long as any timer takes.
func (s *simulation) drainWork() {
	for range 1000 {
		s.sync()
		if len(s.agent.alive()) == 0 {
			s.pass(untilLost + untilReplaced)
		}
		s.quiet = true
		s.check(nil)
		if len(s.agent.alive()) == 0 {
			return
		}
		for _, r := range s.agent.alive() {
			s.exit(r, false)
		}
	}
	s.t.Fatalf("the work never ends")
}
