package batch

import (
	"cmp"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/history"
)

// attempt is one run of a task. It holds its slots until the agent reports it
// over, so a stopped task never runs beside its successor, and one that ends by
// itself before the stop arrives keeps its result.
type attempt struct {
	Run int64 `json:"run"`
	// Retention is the retention time that the agent was sent.
	Retention wire.Duration `json:"retention"`
	// Slots is how many slots the attempt holds on each of its nodes.
	Slots int `json:"slots"`
	// Resources is what it holds of each beside them: what its task asked for when it began.
	Resources wire.Resources `json:"resources,omitzero"`
	// GPUs has the numbers of its devices, by node.
	GPUs map[string][]int `json:"gpus,omitempty"`
	// Held is true while the attempt waits for job preparation or coordination, before its program is sent to the agent.
	Held bool `json:"held,omitempty"`
	// HeldUntil is when that ended, unless it took no time.
	HeldUntil time.Time `json:"heldUntil,omitzero"`
	// Assigned is when it was sent to its node's backlog, if it was.
	Assigned time.Time `json:"assigned,omitzero"`
	Stop     *stop     `json:"stop,omitempty"`
	// Overlaps is set when MoveJob has moved the job to another pool and left this attempt to finish.
	Overlaps bool `json:"overlaps,omitempty"`
	// Released is zero unless the task had waited for more than a slot. Cause is why the attempt is interrupted, if it is.
	Released release       `json:"released,omitzero"`
	Cause    history.Cause `json:"cause,omitempty"`
}

// stop is a decision to kill an attempt.
type stop struct {
	// Termination says why the task ends for good. Without it, the task is queued again.
	Termination string `json:"termination,omitempty"`
}

func (s *State) newAttempt(t *task, nodes []*node) *attempt {
	return &attempt{
		Run: s.nextSerial(), Retention: t.Spec.Constraints.RetentionTime, Slots: t.width(nodes[0].pool),
		Resources: t.Spec.Resources(), GPUs: takeGPUs(nodes, t.Spec.Resources().GPUs),
	}
}

// startAttempt starts a task on the given nodes. The first is the primary, which runs the task's own program.
func (s *State) startAttempt(t *task, nodes []*node) {
	next := s.newAttempt(t, nodes)
	next.Held = true
	s.enterAttempt(t, next, nodes, t.currentInputs(), s.now)
	s.advanceAttempt(t)
}

// enterAttempt records that a queued task has begun an attempt, and gives that its slots.
func (s *State) enterAttempt(t *task, next *attempt, nodes []*node, inputs wire.Fingerprint, began time.Time) {
	if t.job.hub == nil {
		t.job.account.tally.Waits.Observe(s.now.Sub(t.StateTransitionTime))
	}
	enter := func() {
		t.Attempts = t.attempts() + 1
		t.Attempt = next
		t.Attempt.Released, t.Released = t.Released, release{}
		t.Placed = placementOn(nodes[0])
		t.Lineage = wire.Lineage{Inputs: inputs}
		t.Subtasks = nil
		if t.Spec.MultiInstanceSettings != nil {
			for _, n := range nodes {
				t.Subtasks = append(t.Subtasks, subtask{placement: placementOn(n)})
			}
		}
		t.Execution.StartTime = began
		if !next.Held && t.ClockStart.IsZero() {
			t.ClockStart = began
		}
		t.Enter(wire.TaskRunning, s.now)
	}
	if t.gone { // It was deleted while its agent started it from a backlog.
		enter()
	} else {
		s.changeTask(t, func() {
			enter()
			s.recordDuplicate(t)
		})
	}
	for _, n := range nodes {
		s.occupy(n, t)
		s.extendRetention(n, t, s.now)
		s.setNodeState(n, wire.NodeRunning)
	}
}

// advanceAttempt starts a held attempt's program once its nodes are prepared and coordinated.
func (s *State) advanceAttempt(t *task) {
	if t.job.held() { // The other job of its pair may have run it since.
		s.requeueRunning(t, history.FailedOver)
		return
	}
	nodes, prepared := s.nodesOf(t), true
	for _, n := range nodes {
		if !s.ensurePrepared(t.job, n) {
			prepared = false
		}
	}
	if prepared && t.ClockStart.IsZero() {
		s.changeTask(t, func() { t.ClockStart = s.now })
	}
	if prepared && s.ensureCoordinated(t) {
		t.Attempt.Held = false
		if s.now.After(t.Execution.StartTime) {
			t.Attempt.HeldUntil = s.now
		}
		s.saveTask(t)
		s.sendAttempt(nodes[0], t)
	}
}

func (s *State) requeueRunning(t *task, cause history.Cause) {
	placed, _ := t.placedAttempt()
	placed.Cause = cmp.Or(placed.Cause, cause)
	s.stopAttempt(t, "")
}

func (s *State) terminateRunning(t *task, why string) {
	s.stopAttempt(t, why)
}

// stopAttempt kills a task's attempt, and requeues the task if termination is empty.
// A termination overrides an earlier requeue, and nothing overrides a termination.
// An assigned task is withdrawn, and is stopped only if it turns out to have started.
func (s *State) stopAttempt(t *task, termination string) {
	placed, _ := t.placedAttempt()
	if earlier := placed.Stop; earlier != nil && (earlier.Termination != "" || termination == "") {
		return
	}
	placed.Stop = &stop{Termination: termination}
	s.saveTask(t)
	switch {
	case t.Assigned != nil:
		s.withdrawAssignment(t)
	case placed.Held:
		s.finishAttempt(t, &agentwire.RunResult{Stopped: true}, false)
	default:
		s.sendStop(t)
	}
}

// finishAttempt records how an attempt ended. reported is false if the result is the engine's own, and not the agent's.
func (s *State) finishAttempt(t *task, result *agentwire.RunResult, reported bool) {
	n, ended := s.nodes[t.Placed.Node], t.Attempt
	nodes, termination := s.nodesOf(t), orZero(ended.Stop).Termination
	if result.AwaitedRoom && termination == timeLimitReached(t.Spec.Constraints.MaxWallClockTime) && !t.gone {
		termination = "" // It has had none of its time.
	}
	s.endSubtasks(t)
	for _, occupied := range nodes {
		s.vacate(occupied, t)
	}
	if t.gone {
		s.recordAttemptOfDeleted(t, s.endedAttempt(t, result, termination), nodes)
		return
	}
	s.changeTask(t, func() {
		if len(result.LostInputs) > 0 && ended.Stop == nil {
			ended.Cause = history.InputsLost
			result = s.recoverInputs(t, result)
		}
		record := s.endedAttempt(t, result, termination)
		t.Attempt = nil
		if reported {
			t.keepOutput(result.Output)
			t.keepUploads(result.Uploaded)
			t.Outputs = result.Outputs
			t.Usage = t.Usage.Plus(result.Usage)
			t.PeakMemory = max(t.PeakMemory, result.PeakMemory)
		}
		switch {
		case t.dismissed(result, termination):
			s.complete(t, &agentwire.RunResult{Started: result.Started, Ended: result.Ended})
			t.Execution.ExitCode = nil
		case result.Stopped && termination == "":
			s.requeue(t)
		case result.Stopped:
			s.complete(t, &agentwire.RunResult{
				Failure: terminationFailure(termination), Started: result.Started, Ended: result.Ended, Container: result.Container,
			})
		case termination == "" && shouldRetry(result, t.Execution.RetryCount, t.retryLimit()):
			s.retry(t)
		default:
			s.complete(t, result)
		}
		record.Final, record.Tolerated = t.State == wire.TaskComplete, t.Satisfies && t.Execution.Result == wire.Failure
		t.LastAttempt = s.recordAttempt(t, record, nodes)
		if record.Final {
			t.LastAttempt = 0
		}
		t.Recorded = t.Recorded && !slices.Contains(n.agent.missingCapabilities, agentwire.StagesCapability)
	})
	if t.State != wire.TaskComplete {
		return
	}
	n.TasksRun++
	if t.Execution.Result == wire.Success {
		n.TasksSucceeded++
	}
	s.extendRetention(n, t, t.retainedUntil())
	if !reported || ended.Retention != t.Spec.Constraints.RetentionTime {
		s.sendRetention([]string{n.ID}, t.dir(), t.retainedUntil())
	}
}

func (t *task) keepOutput(output wire.Output) {
	output.Stdout, output.Stderr = output.Stdout.Trimmed(), output.Stderr.Trimmed()
	printed := output.Stdout.Size > 0 || output.Stderr.Size > 0
	if printed || t.HasOutput {
		t.unsavedOutput = &output
	}
	t.HasOutput = printed
}

func (t *task) keepUploads(blobs []wire.BlobID) {
	if t.Spec.Declared.Managed && len(blobs) > 0 {
		byName := func(a, b wire.BlobID) int { return cmp.Compare(a.String(), b.String()) }
		t.Uploaded = slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(t.Uploaded, blobs)), byName))
	}
}

// requeue queues an interrupted task again. It keeps its place in the queue, and gets its whole time limit again.
func (s *State) requeue(t *task) {
	t.Execution.RequeueCount++
	t.Execution.LastRequeueTime = s.now
	t.ClockStart = time.Time{}
	t.Enter(wire.TaskActive, s.now)
}

// retry queues a failed task again, at the back, so that a task that always fails starves no other.
func (s *State) retry(t *task) {
	t.Execution.RetryCount++
	t.Execution.LastRetryTime = s.now
	t.RetryAt = t.nextRetryAt(s.now)
	t.Order = s.nextSerial()
	t.Enter(wire.TaskActive, s.now)
}

func (s *State) complete(t *task, result *agentwire.RunResult) {
	recordResult(&t.Execution.Execution, result, s.now)
	t.Enter(wire.TaskComplete, s.now)
	t.Satisfies = t.exitOptions().DependencyAction == wire.Satisfy
	t.Recorded = t.keepsReceipt()
	if !t.Recorded && !t.ofOrchestration() {
		t.Outputs = nil
	}
	s.purgeEarlierOutputs(t)
	s.justCompleted.add(t)
}

// IsCurrentRun reports whether a run has not been superseded, so that it may still write to storage.
func (s *State) IsCurrentRun(run int64) bool {
	t := s.taskOfRun(run)
	return t != nil && !t.gone
}

func (s *State) abandonAttempt(t *task, cause history.Cause) {
	t.Attempt.Cause = cmp.Or(t.Attempt.Cause, cause)
	s.withdrawBacklog(s.nodes[t.Placed.Node]) // Its slots are given away, so it must get no successor.
	s.sendKill(t)
	s.finishAttempt(t, &agentwire.RunResult{Stopped: true}, false)
}
