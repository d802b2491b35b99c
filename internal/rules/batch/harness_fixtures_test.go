package batch_test

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

const (
	location = "eastus"
	// vmSize has two cores.
	vmSize = "Standard_D2s_v3"

	// A silent node is lost within untilLost, and replaced within untilReplaced after that.
	heartbeatTimeout = time.Duration(catalog.DefaultHeartbeatTimeout)
	untilLost        = heartbeatTimeout + heartbeatTimeout/4
	untilReplaced    = time.Duration(catalog.DefaultReplaceNodesAfter)
)

var (
	accountID  = wire.NewAccountID(location, "account")
	thePool    = poolID("pool")
	theJob     = jobID("job")
	everything = batch.Page{Size: 1000}
)

func poolID(name string) wire.PoolID { return wire.PoolID{Account: accountID, Name: name} }
func jobID(name string) wire.JobID   { return wire.JobID{Account: accountID, Name: name} }

func with[T any](spec T, options []func(*T)) T {
	for _, option := range options {
		option(&spec)
	}
	return spec
}

func accountSpec(options ...func(*wire.AccountSpec)) wire.AccountSpec {
	spec := wire.NewAccountSpec()
	spec.Name, spec.Location = accountID.Name, location
	return with(spec, options)
}

func poolSpec(name string, nodes int, options ...func(*wire.PoolSpec)) wire.PoolSpec {
	spec := wire.NewPoolSpec()
	spec.ID, spec.VMSize, spec.TargetDedicatedNodes = name, vmSize, nodes
	spec.VirtualMachineConfiguration.ImageReference = catalog.DefaultImage.Reference()
	spec.VirtualMachineConfiguration.NodeAgentSKUID = catalog.DefaultImage.NodeAgentSKU
	return with(spec, options)
}

func zonal(spec *wire.PoolSpec) { spec.VirtualMachineConfiguration.NodePlacement.Policy = wire.Zonal }

func slots(count int) func(*wire.PoolSpec) {
	return func(spec *wire.PoolSpec) { spec.TaskSlotsPerNode = count }
}

func spot(nodes int) func(*wire.PoolSpec) {
	return func(spec *wire.PoolSpec) { spec.TargetLowPriorityNodes = nodes }
}

func startTask(line string) func(*wire.PoolSpec) {
	return func(spec *wire.PoolSpec) { spec.StartTask = &wire.StartTask{Program: wire.Program{CommandLine: line}} }
}

func jobSpec(name, pool string, options ...func(*wire.JobSpec)) wire.JobSpec {
	spec := wire.NewJobSpec()
	spec.ID, spec.PoolInfo.PoolID, spec.UsesTaskDependencies = name, pool, true
	return with(spec, options)
}

// taskSpec runs until a test finishes it.
func taskSpec(name string, options ...func(*wire.TaskSpec)) wire.TaskSpec {
	spec := wire.NewTaskSpec()
	spec.ID, spec.CommandLine = name, "work"
	return with(spec, options)
}

func command(line string) func(*wire.TaskSpec) {
	return func(spec *wire.TaskSpec) { spec.CommandLine = line }
}

func retries(count int) func(*wire.TaskSpec) {
	return func(spec *wire.TaskSpec) { spec.Constraints.MaxTaskRetryCount = &count }
}

func wide(slots int) func(*wire.TaskSpec) {
	return func(spec *wire.TaskSpec) { spec.RequiredSlots = slots }
}

func after(names ...string) func(*wire.TaskSpec) {
	return func(spec *wire.TaskSpec) { spec.DependsOn.TaskIDs = names }
}

func timeLimit(limit time.Duration) func(*wire.TaskSpec) {
	return func(spec *wire.TaskSpec) { spec.Constraints.MaxWallClockTime = wire.Duration(limit) }
}

func retention(span time.Duration) func(*wire.TaskSpec) {
	return func(spec *wire.TaskSpec) { spec.Constraints.RetentionTime = wire.Duration(span) }
}

// busyWorld has thePool, and theJob with a task for each word of tasks.
func busyWorld(t tester, nodes int, tasks string, options ...func(*wire.PoolSpec)) *world {
	t.Helper()
	w := newWorld(t)
	w.addPool(thePool.Name, nodes, options...)
	w.addJob(theJob.Name, thePool.Name)
	for name := range strings.FieldsSeq(tasks) {
		w.addTask(name)
	}
	return w
}

// jobWorld has thePool, and theJob with the given options.
func jobWorld(t tester, nodes int, options ...func(*wire.JobSpec)) *world {
	t.Helper()
	w := newWorld(t)
	w.addPool(thePool.Name, nodes)
	w.addJob(theJob.Name, thePool.Name, options...)
	return w
}

func (w *world) addPool(name string, nodes int, options ...func(*wire.PoolSpec)) {
	w.t.Helper()
	w.must(w.AddPool(accountID, poolSpec(name, nodes, options...)))
}

func (w *world) addJob(name, pool string, options ...func(*wire.JobSpec)) {
	w.t.Helper()
	w.must(w.AddJob(accountID, jobSpec(name, pool, options...)))
}

func (w *world) addTask(name string, options ...func(*wire.TaskSpec)) {
	w.t.Helper()
	w.addTaskTo(theJob.Name, name, options...)
}

func (w *world) addTaskTo(job, name string, options ...func(*wire.TaskSpec)) {
	w.t.Helper()
	w.jobOf[name] = job
	_, _, err := w.AddTask(jobID(job), taskSpec(name, options...))
	w.must(err)
}

func (w *world) tryTask(name string, options ...func(*wire.TaskSpec)) error {
	_, _, err := w.AddTask(theJob, taskSpec(name, options...))
	return err
}

func (w *world) resize(pool wire.PoolID, nodes int, option wire.Deallocation) error {
	return w.ResizePool(pool, wire.PoolResize{TargetDedicatedNodes: &nodes, ResizeTimeout: wire.DefaultResizeTimeout, NodeDeallocationOption: option})
}

func (w *world) remove(pool wire.PoolID, option wire.Deallocation, nodes ...string) error {
	return w.RemoveNodes(pool, wire.NodeRemoval{NodeList: nodes, ResizeTimeout: wire.DefaultResizeTimeout, NodeDeallocationOption: option})
}

// declare overrides the account's region, for the first time or again.
func (w *world) declare(region catalog.Declaration) {
	w.t.Helper()
	region.Name = location
	err := w.UpdateRegion(region)
	if wire.IsNotFound(err) {
		err = w.AddRegion(region)
	}
	w.must(err)
}

func capacity(nodesPerZone int) catalog.Declaration {
	return catalog.Declaration{Name: location, VMSizes: map[string]catalog.SizeDeclaration{vmSize: {CapacityPerZone: &nodesPerZone}}}
}

// stage puts a fault in force in the account's region. Its id is its kind, unless it has one.
func (w *world) stage(spec wire.FaultSpec) wire.Fault {
	w.t.Helper()
	spec.ID, spec.Location = cmp.Or(spec.ID, string(spec.Kind)), location
	fault, err := w.StageFault(spec)
	w.must(err)
	return fault
}

// processes lists those of a task that are alive, oldest first. Start tasks go by the empty name.
func (w *world) processes(task string) []*modelRun {
	return slices.DeleteFunc(w.agent.alive(), func(r *modelRun) bool { return r.task() != task })
}

// finish ends a task's latest process.
func (w *world) finish(task string, exitCode int) {
	w.t.Helper()
	w.finishWith(task, agentwire.RunResult{ExitCode: exitCode})
}

func (w *world) finishWith(task string, result agentwire.RunResult) {
	w.t.Helper()
	runs := w.processes(task)
	if len(runs) == 0 {
		w.t.Fatalf("task %q has no process", task)
	}
	w.agent.end(runs[len(runs)-1], result)
	w.sync()
}

// starts counts the processes that a task has had.
func (w *world) starts(task string) int {
	return len(slices.DeleteFunc(slices.Clone(w.agent.started), func(r *modelRun) bool { return r.task() != task }))
}

func (w *world) taskID(name string) wire.TaskID {
	return wire.TaskID{Job: jobID(cmp.Or(w.jobOf[name], theJob.Name)), Name: name}
}

func (w *world) task(name string) wire.Task {
	w.t.Helper()
	task, _, err := w.Task(w.taskID(name))
	if err != nil {
		w.t.Fatalf("reading task %s: %v", name, err)
	}
	return task
}

func (w *world) contentsInUse() map[string]bool {
	return get(w.ContentsInUse().Read(w.store.ItemPage))[accountID]
}

func (w *world) nodeOf(task string) string { return w.task(task).NodeInfo.NodeID }

func (w *world) pool() wire.Pool { return get(w.Pool(thePool)) }

// nodes lists those of thePool, oldest first.
func (w *world) nodes() []wire.Node { return get(w.Nodes(thePool, everything)) }

// wantTasks takes words such as "a:running", with the result in place of "completed".
func (w *world) wantTasks(want string) {
	w.t.Helper()
	var got []string
	for word := range strings.FieldsSeq(want) {
		name, _, _ := strings.Cut(word, ":")
		task := w.task(name)
		got = append(got, name+":"+cmp.Or(string(task.ExecutionInfo.Result), string(task.State)))
	}
	w.equal("tasks", strings.Join(got, " "), want)
}

func (w *world) wantOfNodes(what string, describe func(wire.Node) string, want string) {
	w.t.Helper()
	var got []string
	for _, n := range w.nodes() {
		got = append(got, describe(n))
	}
	w.equal(what, strings.Join(got, " "), want)
}

func (w *world) wantNodes(states string) {
	w.t.Helper()
	w.wantOfNodes("nodes", func(n wire.Node) string { return string(n.State) }, states)
}

func (w *world) wantZones(zones string) {
	w.t.Helper()
	w.wantOfNodes("zones", func(n wire.Node) string { return n.Extra.Zone }, zones)
}

// wantSize checks a pool's nodes of both kinds, and the codes of its resize errors.
func (w *world) wantSize(id wire.PoolID, nodes int, codes ...string) {
	w.t.Helper()
	pool := get(w.Pool(id))
	var got []string
	for _, shortfall := range pool.ResizeErrors {
		got = append(got, shortfall.Code)
	}
	w.equal("nodes of "+id.Name, pool.CurrentDedicatedNodes+pool.CurrentLowPriorityNodes, nodes)
	w.equal("resize errors of "+id.Name, got, codes)
}

func (w *world) wantTries(task string, retries, requeues int) {
	w.t.Helper()
	info := w.task(task).ExecutionInfo
	w.equal("retries and requeues of "+task, [2]int{info.RetryCount, info.RequeueCount}, [2]int{retries, requeues})
}

func (w *world) wantWait(task string, reason wire.WaitReason, outlook wire.Outlook, message string) {
	w.t.Helper()
	wait := w.task(task).Extra.Waiting
	if wait == nil || wait.Reason != reason || wait.Outlook != outlook || !strings.Contains(wait.Message, message) {
		w.t.Fatalf("task %s waits with %+v, want %s, %s and %q", task, wait, reason, outlook, message)
	}
}

func asks(resources wire.Resources) func(*wire.TaskSpec) {
	return func(spec *wire.TaskSpec) { spec.Constraints.Policy = &wire.AttemptPolicy{Resources: resources} }
}

const gib = wire.Size(1 << 30)

// memory asks for so many of a node's 8 GiB.
func memory(gibs wire.Size) func(*wire.TaskSpec) { return asks(wire.Resources{Memory: gibs * gib}) }

// gpuSize gives vmSize GPUs.
func gpuSize(count int) catalog.Declaration {
	return catalog.Declaration{Name: location, VMSizes: map[string]catalog.SizeDeclaration{vmSize: {GPUs: &count}}}
}
