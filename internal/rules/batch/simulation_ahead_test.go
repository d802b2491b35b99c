package batch_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// This simulation has many short tasks, so that nodes have backlogs when anything else happens.

// scratchJob has tasks that are not in the ledger, since they may be deleted.
var scratchJob = jobID("s")

var (
	// No node is lost in steadyMix, so every process has to be in the history.
	steadyMix = strings.Fields(`burst exit restart work node move priority terminate exit resize discard repair expire work delete resources`)
	lossyMix  = strings.Fields(`burst exit interrupt fault work wait repair heal node move terminate exit priority discard expire work resize`)
)

func TestSimulatedShortTasksKeepEveryGuaranteeWhenAssignedAhead(t *testing.T) {
	defer takeShareOfSeeds(10)()
	seeds, seedsWithSuccessors := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		s := newSimulation(t, func(spec *wire.JobSpec) { spec.OnTaskFailure = wire.NoAction })
		s.mix = steadyMix
		if s.losesNodes = pick(s, "loses nodes", false, true); s.losesNodes {
			s.mix = lossyMix
		}
		s.addJob(scratchJob.Name, simulatedPools[1])
		t.Repeat(map[string]func(*rapid.T){"step": s.step, "": func(t *rapid.T) {
			s.check(t)
			s.checkBacklogs()
		}})
		s.try(s.DeleteJob(scratchJob))
		s.endAllFaults()
		s.finishAllWork()
		seeds++
		if slices.ContainsFunc(s.agent.started, func(r *modelRun) bool { return r.Ahead }) {
			seedsWithSuccessors++
		}
	})
	if 2*seedsWithSuccessors < seeds {
		t.Errorf("only %d of %d runs started a task from a backlog", seedsWithSuccessors, seeds)
	}
}

// submitBurst adds tasks of one size, and lets enough of them end to prove short.
func (s *simulation) submitBurst() {
	job, width := pick(s, "job", simulatedJobs[0], simulatedJobs[1], scratchJob.Name), pick(s, "slots", 1, 1, 2)
	resources, withDependencies := pick(s, "resources", wire.Resources{}, wire.Resources{Cores: 1}), pick(s, "with dependencies", false, false, true)
	count := pick(s, "tasks", 30, 12)
	if job != scratchJob.Name && pick(s, "as an array", false, true) {
		s.submitArray(job, taskSpec(s.newName(""), retries(1), retention(20*time.Second), wide(width), asks(resources)), count, withDependencies)
		count = 0
	}
	for range count {
		if job == scratchJob.Name {
			_, _, err := s.AddTask(scratchJob, taskSpec(s.newName("s"), retention(20*time.Second)))
			s.try(err)
		} else {
			s.submitTask(job, taskSpec(s.newName(""), retries(1), retention(20*time.Second), wide(width), asks(resources)), withDependencies)
		}
	}
	s.workThrough()
}

func (s *simulation) workThrough() {
	for range pick(s, "processes", 12, 3) {
		s.sync()
		if alive := s.agent.alive(); len(alive) > 0 {
			s.exit(alive[0], false)
		}
	}
}

func (s *simulation) restartEngineOrConnection() {
	if pick(s, "the engine", true, false) {
		s.killEngine()
		s.forgetUnacknowledged()
	}
	s.connect()
}

func (s *simulation) changePriority() {
	id := jobID(pick(s, "job", simulatedJobs[0], simulatedJobs[1], scratchJob.Name))
	s.try(s.PatchJob(id, wire.JobPatch{Priority: new(s.number("priority", 0, 2)), MaxParallelTasks: new(pick(s, "limit", wire.NoLimit, 2, 1))}))
}

// nearlyStarted picks a task that is first in a backlog, or is running.
func (s *simulation) nearlyStarted(inJob func(string) bool) (name string) {
	var names []string
	for _, id := range sortedKeys(s.agent.nodes) {
		if backlog := s.agent.nodes[id].backlog; len(backlog) > 0 && inJob((&modelRun{Run: backlog[0]}).job()) {
			names = append(names, (&modelRun{Run: backlog[0]}).task())
		}
	}
	for _, r := range s.agent.alive() {
		if inJob(r.job()) {
			names = append(names, r.task())
		}
	}
	return pick(s, "task", append(names, "")...)
}

func (s *simulation) terminateTask() {
	if t := s.byName[s.nearlyStarted(func(job string) bool { return job != scratchJob.Name })]; t != nil && s.task(t.ID).State != wire.TaskComplete {
		t.terminable = true
		s.try(s.TerminateTask(s.taskID(t.ID)))
	}
}

func (s *simulation) discardTask() {
	name := s.nearlyStarted(func(job string) bool { return job == scratchJob.Name })
	if err := s.DeleteTask(wire.TaskID{Job: scratchJob, Name: name}); !wire.IsNotFound(err) {
		s.try(err)
		s.deleted[name] = true
	}
}

// checkBacklogs checks that what waits on a node reads as queued, and is what the engine would start there.
func (s *simulation) checkBacklogs() {
	for _, id := range sortedKeys(s.agent.nodes) {
		if !s.upToDate(id) {
			continue
		}
		for i, spec := range s.agent.nodes[id].backlog {
			r := &modelRun{Run: spec}
			task, _, err := s.Task(wire.TaskID{Job: jobID(r.job()), Name: r.task()})
			if err != nil || task.State != wire.TaskActive || task.Extra.Waiting.Reason == wire.WaitDependency {
				s.t.Fatalf("task %s waits on node %s, and is %q: %v", r.task(), id, task.State, err)
			}
			if i == 0 {
				s.checkMayGoOn(get(s.Job(jobID(r.job()))), id)
			}
		}
	}
}

func (s *simulation) checkMayGoOn(job wire.Job, node string) {
	n, err := s.Node(poolID(job.PoolInfo.PoolID), node)
	if err != nil || job.State != wire.JobActive || n.State != wire.NodeRunning || n.SchedulingState != "enabled" {
		s.t.Fatalf("job %s is %s, and has a backlog on node %s, which is %q: %v", job.ID, job.State, node, n.State, err)
	}
	if limit := job.MaxParallelTasks; limit != wire.NoLimit && job.Extra.TaskCounts.Running > limit {
		s.t.Fatalf("job %s is over its limit of parallel tasks, and has a backlog", job.ID)
	}
	for _, t := range s.tasks {
		if t.result != "" || t.job == job.ID || t.lacksDependency() || s.task(t.ID).State != wire.TaskActive {
			continue
		}
		other := get(s.Job(jobID(t.job)))
		if other.State == wire.JobActive && other.PoolInfo == job.PoolInfo && other.Priority >= job.Priority &&
			other.MaxParallelTasks == wire.NoLimit && t.aheadOn == "" {
			s.t.Fatalf("job %s has a backlog, while task %s of job %s waits with no lower priority", job.ID, t.ID, t.job)
		}
	}
}
