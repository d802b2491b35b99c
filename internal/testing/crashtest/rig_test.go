//go:build linux

package crashtest

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// A failure timer either runs out soon or never does, so that no test races against one.
const (
	soon  = wire.Duration(time.Second)
	never = wire.Duration(time.Hour)
)

// rig is an account on an engine of its own, whose tasks keep a ledger and have no retries.
type rig struct {
	*testbed.Tenant
	t      *testing.T
	ledger *testbed.Ledger
}

func newRig(t *testing.T, heartbeatTimeout, replaceNodesAfter wire.Duration) *rig {
	t.Helper()
	ledger, site := testbed.NewLedger(t), testbed.NewSite(t)
	testbed.Must(t, site.AddRegion(t.Context(), catalog.Declaration{
		Name: "westeurope", HeartbeatTimeout: &heartbeatTimeout, ReplaceNodesAfter: &replaceNodesAfter,
	}))
	return &rig{site.Tenant(t), t, ledger}
}

// withPool adds pool "p1", and job "work" on it.
func (r *rig) withPool(nodes, slots int, changes ...func(*wire.PoolSpec)) *rig {
	r.t.Helper()
	spec := testbed.PoolSpec("p1", nodes, slots)
	for _, change := range changes {
		change(&spec)
	}
	testbed.Must(r.t, r.AddPool(r.t.Context(), r.P1.Account, spec))
	testbed.Must(r.t, r.AddJob(r.t.Context(), r.P1.Account, testbed.JobSpec("work", "p1")))
	r.awaitUsable(spec.TargetNodes())
	return r
}

func (r *rig) awaitPool(what string, holds func(*wire.Pool) bool) {
	r.t.Helper()
	testbed.Eventually(r.t, what, func() bool {
		pool, err := r.Pool(r.t.Context(), r.P1)
		return err == nil && holds(pool)
	})
}

func (r *rig) awaitUsable(n int) {
	r.t.Helper()
	r.awaitPool(wire.Count(n, "node")+" can be used", func(pool *wire.Pool) bool { return pool.Extra.UsableNodes == n })
}

func (r *rig) awaitNode(id string, state wire.NodeState) {
	r.t.Helper()
	testbed.Eventually(r.t, id+" is "+string(state), func() bool {
		node, err := r.Node(r.t.Context(), r.P1, id)
		return err == nil && node.State == state
	})
}

// run queues a task and waits for its process.
func (r *rig) run(task string) testbed.Entry {
	r.t.Helper()
	r.Queue(testbed.TaskSpec(task, r.ledger.Command()))
	return r.awaitStart(task, 1)
}

func (r *rig) awaitStart(task string, nth int) testbed.Entry {
	r.t.Helper()
	testbed.Eventually(r.t, fmt.Sprintf("%s has had start %d", task, nth), func() bool { return len(r.ledger.Starts(task)) >= nth })
	return r.ledger.Starts(task)[nth-1]
}

// stage strikes pool "p1" unless the fault names a location. The function that it gives ends the fault.
func (r *rig) stage(spec wire.FaultSpec) (end func()) {
	r.t.Helper()
	if spec.Location == "" {
		spec.PoolID = r.P1.String()
	}
	fault, err := r.StageFault(r.t.Context(), spec)
	testbed.Must(r.t, err)
	return func() { testbed.Must(r.t, r.DeleteFault(r.t.Context(), fault.ID)) }
}

// partition returns once the node is cut off: the agent takes commands in order, and has answered a later one.
func (r *rig) partition() (end func()) {
	r.t.Helper()
	end = r.stage(wire.FaultSpec{Kind: wire.NodeFault, Mode: wire.Partition})
	r.awaitBystander()
	return end
}

// awaitBystander has the agent start a node of another pool, and gives that pool.
func (r *rig) awaitBystander() wire.PoolID {
	r.t.Helper()
	id := wire.PoolID{Account: r.P1.Account, Name: "bystander"}
	testbed.Must(r.t, r.AddPool(r.t.Context(), id.Account, testbed.PoolSpec(id.Name, 1, 1)))
	testbed.Eventually(r.t, "the other pool's node is up", func() bool {
		pool, err := r.Pool(r.t.Context(), id)
		return err == nil && pool.Extra.UsableNodes == 1
	})
	return id
}

// wantSuccess waits for a task, and checks that its record and the ledger tell the same story.
func (r *rig) wantSuccess(name string, starts, ends int) {
	r.t.Helper()
	task := r.AwaitTask(r.Work, name, wire.TaskComplete)
	const story = "%s, %d retries, %d requeues, %d starts, %d ends"
	execution := task.ExecutionInfo
	got := fmt.Sprintf(story, execution.Result, execution.RetryCount, execution.RequeueCount, len(r.ledger.Starts(name)), len(r.ledger.Ends(name)))
	if want := fmt.Sprintf(story, wire.Success, 0, starts-1, starts, ends); got != want {
		r.t.Errorf("task %s: got %s; want %s. %s", name, got, want, task.Summary())
	}
}

func alive(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !bytes.Contains(stat, []byte(") Z "))
}

func (r *rig) awaitDeath(pids ...int) {
	r.t.Helper()
	testbed.Eventually(r.t, fmt.Sprint("processes ", pids, " are dead"), func() bool { return !slices.ContainsFunc(pids, alive) })
}

func (r *rig) wantAlive(run testbed.Entry) {
	r.t.Helper()
	if !alive(run.PID) {
		r.t.Fatalf("the process of %s on %s is dead", run.Task, run.Node)
	}
}
