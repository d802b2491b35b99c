package batch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	// workerGrace is how long a worker has between SIGTERM and SIGKILL.
	workerGrace = wire.Duration(20 * time.Second)
	// A worker that crashes is restarted after a backoff that doubles, until a worker has lasted for steadyUptime.
	minRestartBackoff = 500 * time.Millisecond
	maxRestartBackoff = time.Minute
	steadyUptime      = time.Minute

	decisionsKept    = 20
	endedWorkersKept = 5
	workerRetired    = "Its hub no longer needed it."
)

// workerScale is the state of a hub's managed workers, which are the tasks of a job that the hub owns.
type workerScale struct {
	Target       int                  `json:"target"`
	Decisions    []wire.ScaleDecision `json:"decisions,omitempty"`
	WorkersAdded int                  `json:"hired"`
	// Ended names the completed tasks that are kept for their output, oldest first.
	Ended   []string  `json:"ended,omitempty"`
	Crashes int       `json:"crashes,omitempty"`
	Failure string    `json:"failure,omitempty"`
	RetryAt time.Time `json:"retryAt,omitzero"`
}

// jobName names the workers' job. It holds a colon, which no user's job name can.
func (h *taskHub) jobName() string { return h.Spec.Name + ":workers" }
func (h *taskHub) job() *job       { return h.account.jobs[wire.Fold(h.jobName())] }

// workerDigest changes with all that replaces a worker. Unlike a task, a worker has no next try that new resources could wait for.
func workerDigest(workers *wire.HubWorkers) string {
	if workers == nil {
		return ""
	}
	return fmt.Sprint(new(workers.Task()).Digest(), workers.Resources)
}

// workers lists the unfinished tasks, oldest first.
func (h *taskHub) workers() []*task {
	var tasks []*task
	if j := h.job(); j != nil {
		tasks = slices.DeleteFunc(inOrder(j.tasks), func(t *task) bool { return t.State == wire.TaskComplete })
	}
	slices.SortFunc(tasks, func(a, b *task) int { return cmp.Compare(a.Serial, b.Serial) })
	return tasks
}

// settleHub brings a hub's workers to their target.
func (s *State) settleHub(h *taskHub) {
	s.clearTimer(&h.entity)
	j, spec := h.job(), h.Spec.Workers
	switch {
	case h.gone:
	case j != nil && (h.Deleting || j.State.Ended() || spec == nil && len(h.workers()) == 0):
		if j.State != wire.JobDeleting {
			s.deleteJob(j)
		}
	case h.Deleting:
		s.eraseHub(h)
	case spec == nil:
		s.ScaleWorkers(h.Serial, 0, "The hub no longer declares workers.")
		for _, t := range h.workers() {
			s.retireWorker(t)
		}
	default:
		s.ScaleWorkers(h.Serial, min(max(h.Target, spec.Min), spec.Max), fmt.Sprintf("The hub allows from %d to %d workers.", spec.Min, spec.Max))
		s.reconcileWorkers(h, s.ensureWorkerJob(h))
	}
}

func (s *State) ensureWorkerJob(h *taskHub) *job {
	j, pool := h.job(), h.Spec.Workers.PoolID
	if j == nil {
		spec := wire.NewJobSpec()
		spec.ID = h.jobName()
		spec.PoolInfo.PoolID = pool
		spec.Constraints.MaxWallClockTime = new(wire.Unlimited)
		s.addJob(h.account, spec, nil)
		j = h.job()
		h.Ended = nil
		j.Hub, j.hub = h.Serial, h
		s.save(h)
	} else if j.Spec.PoolInfo.PoolID != pool {
		j.Spec.PoolInfo.PoolID = pool
		s.jobChanged(j)
	}
	return j
}

func (s *State) reconcileWorkers(h *taskHub, j *job) {
	var staying []*task
	declared := workerDigest(h.Spec.Workers)
	for _, t := range h.workers() {
		movedAway := t.State == wire.TaskRunning && !strings.EqualFold(t.Placed.Pool, j.poolName())
		runs := &wire.HubWorkers{Program: t.Spec.Program, ApplicationPackageReferences: t.Spec.ApplicationPackageReferences, Resources: t.Spec.Resources()}
		if t.Retiring || movedAway || workerDigest(runs) != declared {
			s.retireWorker(t)
		} else {
			staying = append(staying, t)
		}
	}
	slices.SortStableFunc(staying, func(a, b *task) int { return cmp.Compare(b.State, a.State) }) // Running ones before queued ones.
	for _, t := range staying[min(h.Target, len(staying)):] {
		s.retireWorker(t)
	}
	if len(staying) < h.Target && h.RetryAt.After(s.now) {
		s.setTimer(&h.entity, h.RetryAt, func() { s.staleHubs.add(h) })
		return
	}
	for missing := h.Target - len(staying); missing > 0; {
		h.WorkersAdded++
		spec := h.Spec.Workers.Task()
		spec.ID = fmt.Sprint("worker-", h.WorkersAdded)
		if !j.hasTask(spec.ID) {
			s.addTask(j, declaration{spec: spec}, 0)
			missing--
		}
		s.save(h)
	}
}

// retireWorker deletes a queued worker, and has a running one take no more work. The hub dismisses that once it is idle.
func (s *State) retireWorker(t *task) {
	if t.State == wire.TaskActive {
		s.deleteTask(t)
	} else if !t.Retiring {
		t.Retiring = true
		s.saveTask(t)
		s.staleHubs.add(t.job.hub)
	}
}

// dismissed reports whether an attempt is that of a worker which was stopped only because its hub no longer needed it. That is no failure.
func (t *task) dismissed(result *agentwire.RunResult, termination string) bool {
	return t.Retiring && (termination == workerRetired || termination == "" && !result.Stopped && result.Failure == nil && result.ExitCode == 0)
}

// workerEnded records a worker's end, as a crash unless it was retiring. It reads the task's output, so it must run before TakeChanges.
func (s *State) workerEnded(h *taskHub, t *task) {
	if !t.Retiring {
		if t.Execution.EndTime.Sub(t.Execution.StartTime) >= steadyUptime {
			h.Crashes = 0
		}
		how, stderr := "It exited, though a worker should run until it is stopped.", ""
		if failure := t.Execution.FailureInfo; failure != nil {
			how = failure.Message
		}
		if output := t.unsavedOutput; output != nil {
			stderr = stderrTail(output.Stderr)
		}
		h.Failure = withStderr(fmt.Sprintf("Worker %s of hub %s ended. %s", t.Spec.ID, h.Spec.Name, how), stderr)
		h.RetryAt = s.now.Add(min(minRestartBackoff<<min(h.Crashes, 10), maxRestartBackoff))
		h.Crashes++
	}
	h.Ended = append(h.Ended, t.Spec.ID)
	if len(h.Ended) > endedWorkersKept {
		if oldest, err := s.taskOf(t.job, h.Ended[0]); err == nil {
			s.deleteTask(oldest)
		}
		h.Ended = h.Ended[1:]
	}
	s.save(h)
}

// ScaleWorkers sets how many workers a hub should have, and records why.
func (s *State) ScaleWorkers(hub int64, target int, reason string) {
	if h := s.hubs[hub]; h != nil && h.Target != target {
		decision := wire.ScaleDecision{At: s.now, From: h.Target, To: target, Reason: reason}
		h.Target = target
		h.Decisions = slices.Concat(h.Decisions[max(0, len(h.Decisions)-decisionsKept+1):], []wire.ScaleDecision{decision})
		s.save(h)
		s.staleHubs.add(h)
	}
}

// Workers gives a hub's target, and its workers that run and have not been told to stop.
func (s *State) Workers(hub int64) (target int, running []wire.ManagedWorker) {
	h := s.hubs[hub]
	if h == nil {
		return 0, nil
	}
	for _, t := range h.workers() {
		if t.Attempt != nil && t.Attempt.Stop == nil {
			running = append(running, wire.ManagedWorker{Run: t.Attempt.Run, Name: t.Spec.ID, Retiring: t.Retiring})
		}
	}
	return h.Target, running
}

// StopWorker stops a worker. A complaint, if given, is recorded as the reason of the crash.
func (s *State) StopWorker(run int64, complaint string) {
	if t := s.attempts[run]; t != nil && !t.gone {
		s.terminateRunning(t, cmp.Or(complaint, workerRetired))
	}
}

// WorkerServed records that a worker has done work, which resets the count of consecutive crashes.
func (s *State) WorkerServed(hub int64) {
	if h := s.hubs[hub]; h != nil && h.Crashes > 0 {
		h.Crashes = 0
		s.save(h)
	}
}

func (h *taskHub) workerScaleView() wire.WorkerScale {
	view := wire.WorkerScale{Target: h.Target, Crashes: h.Crashes, Failure: h.Failure, Decisions: append([]wire.ScaleDecision{}, h.Decisions...)}
	if j := h.job(); j != nil {
		view.Job = j.Spec.ID
		view.Running = j.counts.Running
		view.Obstacle = explain(j).jobObstacle()
	}
	return view
}
