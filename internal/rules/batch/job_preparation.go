package batch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// preparation is a job's preparation and release on one node. Neither takes a slot.
type preparation struct {
	entity
	Job         int64          `json:"job"`
	Node        string         `json:"node"`
	Preparation prepOrRelease  `json:"preparation"`
	Release     *prepOrRelease `json:"release,omitempty"`
	// Stale has the preparation run again before the job's next task.
	Stale bool `json:"stale,omitempty"`

	job  *job
	node *node
}

// prepOrRelease is how a preparation or a release is going.
type prepOrRelease struct {
	wire.Execution
	// Run is 0 once it has completed.
	Run int64 `json:"run,omitempty"`
	// Began is when its time limit began to run.
	Began  time.Time `json:"began"`
	Stderr string    `json:"stderr,omitempty"`
	// Termination says why it has been told to stop.
	Termination string `json:"termination,omitempty"`
}

// prepOrReleaseSpec is what a chore runs.
type prepOrReleaseSpec struct {
	id      string
	program *wire.Program
	limits  wire.TaskConstraints
}

func (v *preparation) current() *prepOrRelease { return cmp.Or(v.Release, &v.Preparation) }

func (v *preparation) spec() prepOrReleaseSpec {
	if v.Release == nil {
		task := v.job.Spec.JobPreparationTask
		limits := task.Constraints.Constraints()
		limits.MaxTaskRetryCount = cmp.Or(limits.MaxTaskRetryCount, &v.job.Spec.Constraints.MaxTaskRetryCount)
		return prepOrReleaseSpec{task.ID, &task.Program, limits}
	}
	task := v.job.Spec.JobReleaseTask
	limits := wire.Limits{MaxWallClockTime: cmp.Or(task.MaxWallClockTime, new(wire.LongestRelease)), RetentionTime: task.RetentionTime, MaxTaskRetryCount: new(0)}
	return prepOrReleaseSpec{task.ID, &task.Program, limits.Constraints()}
}

// blocksTasks reports whether the job's tasks must keep off the node.
func (v *preparation) blocksTasks() bool {
	return !v.Stale && v.Preparation.Result == wire.Failure && wire.UnlessFalse(v.job.Spec.JobPreparationTask.WaitForSuccess)
}

func (s *State) linkPreparation(j *job, v *preparation) {
	v.job, v.node = j, s.nodes[v.Node]
	j.preparations[v.Node], v.node.preparations[j.Serial] = v, v
	if v.current().Run != 0 {
		s.watchPrepOrRelease(v)
	}
}

func (s *State) dropPreparation(v *preparation) {
	s.unwatchPrepOrRelease(v)
	delete(v.job.preparations, v.Node)
	delete(v.node.preparations, v.Job)
	s.erase(v)
	s.staleJobs.add(v.job)
}

// ensurePrepared starts the job's preparation on a node unless it has run there, and reports whether tasks may start.
func (s *State) ensurePrepared(j *job, n *node) bool {
	task, v := j.Spec.JobPreparationTask, n.preparations[j.Serial]
	if task == nil {
		return true
	}
	if v == nil {
		v = &preparation{entity: entity{Serial: s.nextSerial()}, Job: j.Serial, Node: n.ID, Stale: true}
		s.linkPreparation(j, v)
	}
	if v.Stale {
		v.Stale, v.Preparation = false, prepOrRelease{Began: s.now}
		s.beginPrepOrRelease(v)
	}
	return v.Preparation.Result == wire.Success || !wire.UnlessFalse(task.WaitForSuccess)
}

func (s *State) beginPrepOrRelease(v *preparation) {
	v.current().Run, v.current().StartTime = s.nextSerial(), s.now
	s.save(v)
	s.watchPrepOrRelease(v)
	s.sendPrepOrRelease(v)
}

func (s *State) watchPrepOrRelease(v *preparation) {
	s.prepOrReleaseRuns[v.current().Run] = v
	v.job.runningPrepsOrReleases++
	if limit := v.spec().limits.MaxWallClockTime; limit != wire.Unlimited {
		s.setTimer(&v.entity, limit.After(v.current().Began), func() { s.stopPrepOrRelease(v, timeLimitReached(limit)) })
	}
}

func (s *State) unwatchPrepOrRelease(v *preparation) {
	if run := v.current().Run; s.prepOrReleaseRuns[run] != nil {
		delete(s.prepOrReleaseRuns, run)
		v.job.runningPrepsOrReleases--
	}
}

func (s *State) stopPrepOrRelease(v *preparation, why string) {
	if running := v.current(); running.Run != 0 && running.Termination == "" {
		running.Termination = why
		s.save(v)
		s.sendToNode(v.node, agentwire.Command{Stop: running.Run})
	}
}

func (s *State) resumePrepOrRelease(v *preparation, held map[int64]bool) {
	switch running := v.current(); {
	case running.Run == 0:
	case running.Termination == "" && !held[running.Run]:
		s.sendPrepOrRelease(v)
	case running.Termination != "" && held[running.Run]:
		s.sendToNode(v.node, agentwire.Command{Stop: running.Run})
	case running.Termination != "":
		s.finishPrepOrRelease(v, &agentwire.RunResult{Stopped: true})
	}
}

func (s *State) finishPrepOrRelease(v *preparation, result *agentwire.RunResult) {
	ended := v.current()
	s.unwatchPrepOrRelease(v)
	s.clearTimer(&v.entity)
	ended.Run = 0
	s.save(v)
	// Settling an ending job looks at all its visits, and it cannot end before the last release has.
	if v.Release == nil || result.Stopped || v.job.runningPrepsOrReleases == 0 {
		s.staleJobs.add(v.job)
	}
	switch {
	case result.Stopped && ended.Termination == "":
		s.interruptPrepOrRelease(v)
		return
	case result.Stopped:
		result = &agentwire.RunResult{Failure: terminationFailure(ended.Termination)}
	case ended.Termination == "" && shouldRetry(result, ended.RetryCount, *v.spec().limits.MaxTaskRetryCount):
		ended.RetryCount++
		ended.LastRetryTime = s.now
		s.beginPrepOrRelease(v)
		return
	}
	recordResult(&ended.Execution, result, s.now)
	ended.Stderr = stderrOfFailure(&ended.Execution, result)
	s.resumeHeldAttempts(v)
}

// interruptPrepOrRelease has a chore that its node did not let finish run again when it is next needed.
func (s *State) interruptPrepOrRelease(v *preparation) {
	if v.Release != nil {
		v.Release = nil
		return
	}
	v.Stale = true
	s.resumeHeldAttempts(v)
}

func (s *State) resumeHeldAttempts(v *preparation) {
	for _, t := range inOrder(v.node.running) {
		switch {
		case t.job != v.job || t.Attempt == nil || !t.Attempt.Held:
		case v.Stale || v.blocksTasks():
			s.requeueRunning(t)
		default:
			s.advanceAttempt(t)
		}
	}
}

// resetPreparations notes what a new boot does to the preparations of a node.
func (s *State) resetPreparations(n *node) {
	for _, v := range inOrder(n.preparations) {
		if v.current().Run != 0 {
			s.finishPrepOrRelease(v, &agentwire.RunResult{Stopped: true})
		}
		rerun := v.Preparation.Result != wire.Success || wire.UnlessFalse(v.job.Spec.JobPreparationTask.RerunOnNodeRebootAfterSuccess)
		if n.Wipe {
			s.dropPreparation(v)
		} else if rerun {
			v.Stale = true
			s.save(v)
			s.staleJobs.add(v.job)
		}
	}
}

// runJobRelease runs an ending job's release task wherever it was prepared, and
// reports whether that is over. It waits for a node that boots, and for none that is out of service.
func (s *State) runJobRelease(j *job) bool {
	over := true
	for _, v := range inOrder(j.preparations) {
		n := v.node
		if v.Release == nil {
			s.stopPrepOrRelease(v, "Its job ended.")
		}
		switch {
		case n.Lost || n.Preempted || n.State == wire.NodeUnusable:
			if v.current().Run != 0 {
				s.stopPrepOrRelease(v, "Its node was lost.")
				s.finishPrepOrRelease(v, &agentwire.RunResult{Stopped: true})
			}
			continue
		case v.current().Run != 0:
		case v.Release != nil || j.Spec.JobReleaseTask == nil || !j.Ended.IsZero():
			continue
		case !n.booting() && !s.suspended:
			v.Release = &prepOrRelease{Began: s.now}
			s.beginPrepOrRelease(v)
		}
		over = false
	}
	return over
}

// retainPreparations starts the retention time of the preparation's directories.
func (s *State) retainPreparations(j *job) {
	if task := j.Spec.JobPreparationTask; len(j.preparations) > 0 {
		prepared := slices.Sorted(maps.Keys(j.preparations))
		s.sendRetention(prepared, j.taskDir(task.ID), task.Constraints.Constraints().RetentionTime.After(s.now))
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
	return pageOf(j.preparations, page, func(v *preparation) wire.Preparation {
		view := wire.Preparation{PoolID: v.node.pool.Spec.ID, NodeID: v.Node, NodeURL: s.nodeURL(v.node.pool.Spec.ID, v.Node)}
		info := func(c *prepOrRelease, name string) *wire.ChoreInfo {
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

// preparationFailedEverywhere gives a failed preparation if each node that is usable, or may become so, has had one.
func (j *job) preparationFailedEverywhere(p *pool) (barred *preparation) {
	if len(j.preparations) == 0 {
		return nil
	}
	for _, n := range p.nodes {
		v := j.preparations[n.ID]
		switch bars := v != nil && v.blocksTasks(); {
		case bars && (barred == nil || v.Node < barred.Node):
			barred = v
		case !bars && (n.usable() || n.visibleState().Starting() || n.Lost || n.Preempted):
			return nil
		}
	}
	return barred
}
