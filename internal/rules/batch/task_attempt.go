package batch

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// attempt is one run of a task. It holds its slots until the agent reports it
// over, so a stopped task never runs beside its successor, and one that ends by
// itself before the stop arrives keeps its result.
type attempt struct {
	Run int64 `json:"run"`
	// Retention is what the agent was told.
	Retention wire.Duration `json:"retention"`
	// Slots is what it holds on each of its nodes.
	Slots int `json:"slots"`
	// Held is true until its program has been sent to the agent.
	Held bool  `json:"held,omitempty"`
	Stop *stop `json:"stop,omitempty"`
	// Overlaps is set when the job has moved on and left this attempt to finish.
	Overlaps bool `json:"overlaps,omitempty"`
}

// stop is a decision to kill an attempt.
type stop struct {
	// Termination says why the task ends for good. Without it, the task is queued again.
	Termination string `json:"termination,omitempty"`
}

// startAttempt takes the task's own node first.
func (s *State) startAttempt(t *task, nodes []*node) {
	s.noteWait(t)
	s.changeTask(t, func() {
		t.Attempt = &attempt{Run: s.nextSerial(), Retention: t.Spec.Constraints.RetentionTime, Slots: t.width(nodes[0].pool), Held: true}
		t.Placed, t.Subtasks = placementOn(nodes[0]), nil
		if t.Spec.MultiInstanceSettings != nil {
			for _, n := range nodes {
				t.Subtasks = append(t.Subtasks, subtask{placement: placementOn(n)})
			}
		}
		t.Execution.StartTime = s.now
		t.Enter(wire.TaskRunning, s.now)
		s.noteDuplicate(t)
	})
	for _, n := range nodes {
		s.occupy(n, t)
		s.noteFiles(n, t, s.now)
		s.setNodeState(n, wire.NodeRunning)
	}
	s.advanceAttempt(t)
}

// advanceAttempt starts a held attempt's program once its nodes are prepared and coordinated.
func (s *State) advanceAttempt(t *task) {
	if t.job.held() { // The other job of its pair may have run it since.
		s.requeueRunning(t)
		return
	}
	nodes, prepared := s.nodesOf(t), true
	for _, n := range nodes {
		prepared = s.prepare(t.job, n) && prepared
	}
	if prepared && t.ClockStart.IsZero() {
		s.changeTask(t, func() { t.ClockStart = s.now })
	}
	if prepared && s.coordinate(t) {
		t.Attempt.Held = false
		s.saveTask(t)
		s.sendAttempt(nodes[0], t)
	}
}

func (s *State) sendAttempt(n *node, t *task) {
	run := s.runOf(n, t.job, t.Spec.ID, &t.definition().Program)
	run.ID, run.Retention, run.Staging = t.Attempt.Run, t.Attempt.Retention, s.stagingOf(n, t)
	if len(t.Spec.AuthenticationTokenSettings.Access) > 0 {
		run.Environment = append(run.Environment, wire.NameValue{Name: "AZ_BATCH_AUTHENTICATION_TOKEN", Value: t.token()})
	}
	if h := t.job.hub; h != nil {
		run.Environment, run.Grace = append(run.Environment, s.workerEnvironment(h, run.ID)...), workerGrace
	}
	if len(t.Subtasks) > 0 {
		s.describeInstances(run, t, 0)
	}
	s.send(n, agentwire.Command{Run: run})
}

// runOf is what all the runs of a job have in common.
func (s *State) runOf(n *node, j *job, name string, program *wire.Program) *agentwire.Run {
	args, _ := validate.SplitCommand(program.CommandLine) // It was checked when it was added.
	run := &agentwire.Run{
		Node: n.ID, Dir: j.taskDir(name), Args: args,
		Environment: s.environment(n, j.Spec.CommonEnvironmentSettings, program.EnvironmentSettings, []wire.NameValue{
			{Name: "AZ_BATCH_JOB_ID", Value: j.Spec.ID},
			{Name: "AZ_BATCH_TASK_ID", Value: name},
		}),
	}
	if preparation := j.Spec.JobPreparationTask; preparation != nil {
		dir := j.taskDir(preparation.ID)
		run.Dirs = []wire.NameValue{{Name: "AZ_BATCH_JOB_PREP_DIR", Value: dir}, {Name: "AZ_BATCH_JOB_PREP_WORKING_DIR", Value: dir + "/wd"}}
	}
	return run
}

// environment lists a run's variables. Of two with one name, the later wins.
func (s *State) environment(n *node, settings ...[]wire.NameValue) []wire.NameValue {
	account := n.pool.account.Spec
	return append(slices.Concat(settings...),
		wire.NameValue{Name: "AZ_BATCH_ACCOUNT_NAME", Value: account.Name},
		wire.NameValue{Name: "AZ_BATCH_ACCOUNT_URL", Value: s.config.Endpoint + "/"},
		wire.NameValue{Name: "AZ_BATCH_POOL_ID", Value: n.pool.Spec.ID},
		wire.NameValue{Name: "AZ_BATCH_NODE_ID", Value: n.ID},
		wire.NameValue{Name: "AZ_BATCH_NODE_IS_DEDICATED", Value: strconv.FormatBool(n.Dedicated)},
		wire.NameValue{Name: "BATCHHUB_LOCATION", Value: account.Location},
		wire.NameValue{Name: "BATCHHUB_ZONE", Value: n.Zone},
		wire.NameValue{Name: "BATCHHUB_IMAGE_VERSION", Value: n.ImageVersion},
	)
}

func (s *State) requeueRunning(t *task) {
	s.stopAttempt(t, "")
}

func (s *State) terminateRunning(t *task, why string) {
	s.stopAttempt(t, why)
}

// stopAttempt lets a termination overrule a requeue, and nothing overrule a termination.
func (s *State) stopAttempt(t *task, termination string) {
	if earlier := t.Attempt.Stop; earlier != nil && (earlier.Termination != "" || termination == "") {
		return
	}
	t.Attempt.Stop = &stop{Termination: termination}
	s.saveTask(t)
	if t.Attempt.Held {
		s.finishAttempt(t, &agentwire.RunResult{Stopped: true}, false)
	} else {
		s.send(s.nodes[t.Placed.Node], agentwire.Command{Stop: t.Attempt.Run})
	}
}

// finishAttempt records how an attempt ended. It is reported unless the engine gave up on it.
func (s *State) finishAttempt(t *task, result *agentwire.RunResult, reported bool) {
	n, ended := s.nodes[t.Placed.Node], t.Attempt
	s.noteAttempt(n, t, result)
	s.endSubtasks(t)
	for _, held := range s.nodesOf(t) {
		s.vacate(held, t)
	}
	if t.gone {
		return
	}
	termination := ""
	if ended.Stop != nil {
		termination = ended.Stop.Termination
	}
	if result.AwaitedRoom && termination == timeLimitReached(t.Spec.Constraints.MaxWallClockTime) {
		termination = "" // It has had none of its time.
	}
	s.changeTask(t, func() {
		t.Attempt = nil
		if reported {
			t.keepOutput(result.Output)
			t.keepUploads(result.Uploaded)
			t.Effort = t.Effort.Plus(result.Effort)
		}
		switch {
		case result.Stopped && termination == "":
			s.requeue(t)
		case result.Stopped:
			s.complete(t, &agentwire.RunResult{Failure: endedBecause(termination)})
		case termination == "" && deservesRetry(result, t.Execution.RetryCount, t.retryLimit()):
			s.retry(t)
		default:
			s.complete(t, result)
		}
	})
	if t.State != wire.TaskComplete {
		return
	}
	n.TasksRun++
	if t.Execution.Result == wire.Success {
		n.TasksSucceeded++
	}
	s.noteFiles(n, t, t.retainedUntil())
	if !reported || ended.Retention != t.Spec.Constraints.RetentionTime {
		s.retain([]string{n.ID}, t.dir(), t.retainedUntil())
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

// requeue keeps the task's place in the queue, and gives it its whole time limit again.
func (s *State) requeue(t *task) {
	t.Execution.RequeueCount++
	t.Execution.LastRequeueTime, t.ClockStart = s.now, time.Time{}
	t.Enter(wire.TaskActive, s.now)
}

// retry sends the task to the back, so that one that always fails starves no other.
func (s *State) retry(t *task) {
	t.Execution.RetryCount++
	t.Execution.LastRetryTime, t.Order = s.now, s.nextSerial()
	t.Enter(wire.TaskActive, s.now)
}

func (s *State) complete(t *task, result *agentwire.RunResult) {
	conclude(&t.Execution.Execution, result, s.now)
	t.Enter(wire.TaskComplete, s.now)
	t.Satisfies = t.exitOptions().DependencyAction == wire.Satisfy
	s.justCompleted.add(t)
}

// deservesRetry is true only of a non-zero exit.
func deservesRetry(result *agentwire.RunResult, used, limit int) bool {
	return result.Failure == nil && result.ExitCode != 0 && (limit == wire.NoLimit || used < limit)
}

func conclude(execution *wire.Execution, result *agentwire.RunResult, now time.Time) {
	execution.EndTime, execution.Result, execution.FailureInfo = now, wire.Failure, result.Failure
	if result.Failure != nil {
		return
	}
	execution.ExitCode = new(result.ExitCode)
	exited := fmt.Sprintf("It exited with code %d.", result.ExitCode)
	switch {
	case result.UploadFailure != nil:
		execution.FailureInfo = new(*result.UploadFailure)
		execution.FailureInfo.Message = exited + " " + result.UploadFailure.Message
	case result.ExitCode != 0:
		execution.FailureInfo = &wire.FailureInfo{Category: wire.UserError, Code: wire.FailureExitCode, Message: exited}
	default:
		execution.Result = wire.Success
	}
}

func endedBecause(why string) *wire.FailureInfo {
	return &wire.FailureInfo{Category: wire.UserError, Code: wire.TaskEnded, Message: why}
}
