package batch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// visit is a job's preparation and release on one node. Neither takes a slot.
type visit struct {
	entity
	Job         int64  `json:"job"`
	Node        string `json:"node"`
	Preparation chore  `json:"preparation"`
	Release     *chore `json:"release,omitempty"`
	// Stale has the preparation run again before the job's next task.
	Stale bool `json:"stale,omitempty"`

	job  *job
	node *node
}

// chore is how a preparation or a release is going.
type chore struct {
	wire.Execution
	// Run is 0 once it has completed.
	Run int64 `json:"run,omitempty"`
	// Began is when its time limit began to run.
	Began  time.Time `json:"began"`
	Stderr string    `json:"stderr,omitempty"`
	// Termination says why it has been told to stop.
	Termination string `json:"termination,omitempty"`
}

// duty is what a chore runs.
type duty struct {
	id      string
	program *wire.Program
	limits  wire.TaskConstraints
}

func (v *visit) current() *chore { return cmp.Or(v.Release, &v.Preparation) }

func (v *visit) duty() duty {
	if v.Release == nil {
		task := v.job.Spec.JobPreparationTask
		limits := task.Constraints.Constraints()
		limits.MaxTaskRetryCount = cmp.Or(limits.MaxTaskRetryCount, &v.job.Spec.Constraints.MaxTaskRetryCount)
		return duty{task.ID, &task.Program, limits}
	}
	task := v.job.Spec.JobReleaseTask
	limits := wire.Limits{MaxWallClockTime: cmp.Or(task.MaxWallClockTime, new(wire.LongestRelease)), RetentionTime: task.RetentionTime, MaxTaskRetryCount: new(0)}
	return duty{task.ID, &task.Program, limits.Constraints()}
}

// bars reports whether the job's tasks must keep off the node.
func (v *visit) bars() bool {
	return !v.Stale && v.Preparation.Result == wire.Failure && wire.UnlessFalse(v.job.Spec.JobPreparationTask.WaitForSuccess)
}

func (s *State) linkVisit(j *job, v *visit) {
	v.job, v.node = j, s.nodes[v.Node]
	j.visits[v.Node], v.node.visits[j.Serial] = v, v
	if v.current().Run != 0 {
		s.watchChore(v)
	}
}

func (s *State) dropVisit(v *visit) {
	s.unwatchChore(v)
	delete(v.job.visits, v.Node)
	delete(v.node.visits, v.Job)
	s.erase(v)
	s.staleJobs.add(v.job)
}

// prepare starts the job's preparation on a node unless it has run there, and reports whether tasks may start.
func (s *State) prepare(j *job, n *node) bool {
	task, v := j.Spec.JobPreparationTask, n.visits[j.Serial]
	if task == nil {
		return true
	}
	if v == nil {
		v = &visit{entity: entity{Serial: s.nextSerial()}, Job: j.Serial, Node: n.ID, Stale: true}
		s.linkVisit(j, v)
	}
	if v.Stale {
		v.Stale, v.Preparation = false, chore{Began: s.now}
		s.beginChore(v)
	}
	return v.Preparation.Result == wire.Success || !wire.UnlessFalse(task.WaitForSuccess)
}

func (s *State) beginChore(v *visit) {
	v.current().Run, v.current().StartTime = s.nextSerial(), s.now
	s.save(v)
	s.watchChore(v)
	s.sendChore(v)
}

func (s *State) watchChore(v *visit) {
	s.chores[v.current().Run] = v
	v.job.runningChores++
	if limit := v.duty().limits.MaxWallClockTime; limit != wire.Unlimited {
		s.setTimer(&v.entity, limit.After(v.current().Began), func() { s.stopChore(v, timeLimitReached(limit)) })
	}
}

func (s *State) unwatchChore(v *visit) {
	if run := v.current().Run; s.chores[run] != nil {
		delete(s.chores, run)
		v.job.runningChores--
	}
}

func (s *State) stopChore(v *visit, why string) {
	if running := v.current(); running.Run != 0 && running.Termination == "" {
		running.Termination = why
		s.save(v)
		s.send(v.node, agentwire.Command{Stop: running.Run})
	}
}

func (s *State) resumeChore(v *visit, held map[int64]bool) {
	switch running := v.current(); {
	case running.Run == 0:
	case running.Termination == "" && !held[running.Run]:
		s.sendChore(v)
	case running.Termination != "" && held[running.Run]:
		s.send(v.node, agentwire.Command{Stop: running.Run})
	case running.Termination != "":
		s.finishChore(v, &agentwire.RunResult{Stopped: true})
	}
}

func (s *State) finishChore(v *visit, result *agentwire.RunResult) {
	ended := v.current()
	s.unwatchChore(v)
	s.clearTimer(&v.entity)
	ended.Run = 0
	s.save(v)
	// Settling an ending job looks at all its visits, and it cannot end before the last release has.
	if v.Release == nil || result.Stopped || v.job.runningChores == 0 {
		s.staleJobs.add(v.job)
	}
	switch {
	case result.Stopped && ended.Termination == "":
		s.interruptChore(v)
		return
	case result.Stopped:
		result = &agentwire.RunResult{Failure: endedBecause(ended.Termination)}
	case ended.Termination == "" && deservesRetry(result, ended.RetryCount, *v.duty().limits.MaxTaskRetryCount):
		ended.RetryCount++
		ended.LastRetryTime = s.now
		s.beginChore(v)
		return
	}
	conclude(&ended.Execution, result, s.now)
	ended.Stderr = stderrOfFailure(&ended.Execution, result)
	s.releaseHeldAttempts(v)
}

// interruptChore has a chore that its node did not let finish run again when it is next needed.
func (s *State) interruptChore(v *visit) {
	if v.Release != nil {
		v.Release = nil
		return
	}
	v.Stale = true
	s.releaseHeldAttempts(v)
}

func (s *State) releaseHeldAttempts(v *visit) {
	for _, t := range inOrder(v.node.running) {
		switch {
		case t.job != v.job || t.Attempt == nil || !t.Attempt.Held:
		case v.Stale || v.bars():
			s.requeueRunning(t)
		default:
			s.advanceAttempt(t)
		}
	}
}

// rebootVisits notes what a new boot does to the preparations of a node.
func (s *State) rebootVisits(n *node) {
	for _, v := range inOrder(n.visits) {
		if v.current().Run != 0 {
			s.finishChore(v, &agentwire.RunResult{Stopped: true})
		}
		rerun := v.Preparation.Result != wire.Success || wire.UnlessFalse(v.job.Spec.JobPreparationTask.RerunOnNodeRebootAfterSuccess)
		if n.Wipe {
			s.dropVisit(v)
		} else if rerun {
			v.Stale = true
			s.save(v)
			s.staleJobs.add(v.job)
		}
	}
}

// release runs an ending job's release task wherever it was prepared, and
// reports whether that is over. It waits for a node that boots, and for none that is out of service.
func (s *State) release(j *job) bool {
	over := true
	for _, v := range inOrder(j.visits) {
		n := v.node
		if v.Release == nil {
			s.stopChore(v, "Its job ended.")
		}
		switch {
		case n.Lost || n.Preempted || n.State == wire.NodeUnusable:
			if v.current().Run != 0 {
				s.stopChore(v, "Its node was lost.")
				s.finishChore(v, &agentwire.RunResult{Stopped: true})
			}
			continue
		case v.current().Run != 0:
		case v.Release != nil || j.Spec.JobReleaseTask == nil || !j.Ended.IsZero():
			continue
		case !n.booting() && !s.suspended:
			v.Release = &chore{Began: s.now}
			s.beginChore(v)
		}
		over = false
	}
	return over
}

// retainPreparations starts the retention time of the preparation's directories.
func (s *State) retainPreparations(j *job) {
	if task := j.Spec.JobPreparationTask; len(j.visits) > 0 {
		prepared := slices.Sorted(maps.Keys(j.visits))
		s.retain(prepared, j.taskDir(task.ID), task.Constraints.Constraints().RetentionTime.After(s.now))
	}
}

// Preparations lists how a job's preparation and release went on each node.
func (s *State) Preparations(id wire.JobID, page Page) ([]wire.Preparation, error) {
	j, err := s.job(id)
	if err != nil {
		return nil, err
	}
	if j.Spec.JobPreparationTask == nil {
		return nil, wire.Errorf(wire.JobPreparationTaskNotSpecified, "Job %s has no preparation task.", j.Spec.ID)
	}
	return pageOf(j.visits, page, func(v *visit) wire.Preparation {
		view := wire.Preparation{PoolID: v.node.pool.Spec.ID, NodeID: v.Node, NodeURL: s.nodeURL(v.node.pool.Spec.ID, v.Node)}
		info := func(c *chore, name string) *wire.ChoreInfo {
			state := wire.TaskComplete
			if c.Run != 0 {
				state = wire.TaskRunning
			}
			return &wire.ChoreInfo{State: state, Execution: c.Execution, TaskRootDirectory: j.taskDir(name), TaskRootDirectoryURL: view.NodeURL + "/files/" + j.taskDir(name)}
		}
		if view.Preparation = info(&v.Preparation, j.Spec.JobPreparationTask.ID); v.Release != nil {
			view.Release = info(v.Release, j.Spec.JobReleaseTask.ID)
		}
		return view
	}), nil
}

// barredEverywhere gives a failed preparation if each node that is usable, or may become so, has had one.
func (j *job) barredEverywhere(p *pool) (barred *visit) {
	if len(j.visits) == 0 {
		return nil
	}
	for _, n := range p.nodes {
		v := j.visits[n.ID]
		switch bars := v != nil && v.bars(); {
		case bars && (barred == nil || v.Node < barred.Node):
			barred = v
		case !bars && (n.usable() || n.visibleState().Starting() || n.Lost || n.Preempted):
			return nil
		}
	}
	return barred
}
