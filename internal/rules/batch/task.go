package batch

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

const userTerminatedTask = "A user terminated it."

type task struct {
	entity
	wire.Stamp
	wire.Lifecycle[wire.TaskState]
	// With a Template, only the id and the constraints of Spec are stored, and Spec lacks the Item: see definition.
	Spec      wire.TaskSpec      `json:"spec"`
	Template  int64              `json:"template,omitempty"`
	Item      wire.Item          `json:"item,omitzero"`
	Array     int64              `json:"array,omitempty"`
	Execution wire.TaskExecution `json:"execution"`
	// Order is the task's place in its job's queue.
	Order int64 `json:"order"`
	// Placed is where the task last started.
	Placed   placement   `json:"placed,omitzero"`
	Attempt  *attempt    `json:"attempt,omitempty"`
	Assigned *assignment `json:"assigned,omitempty"`
	Subtasks []subtask   `json:"subtasks,omitempty"`
	Manager  bool        `json:"manager,omitempty"`
	// Retiring is set on a hub's worker that is to take no more work.
	Retiring  bool               `json:"retiring,omitempty"`
	Satisfies bool               `json:"satisfies,omitempty"`
	Usage     wire.ResourceUsage `json:"effort,omitzero"`
	// Uploaded lists the blobs of a managed task.
	Uploaded []wire.BlobID `json:"uploaded,omitempty"`
	// Earlier lists the blobs of the tasks that it replaced, which stay until it has succeeded.
	Earlier []wire.BlobID `json:"earlier,omitempty"`
	wire.Lineage
	// InputLosses counts the attempts that found outputs of its producers gone or changed.
	InputLosses int `json:"inputLosses,omitempty"`
	// ClockStart is when the time limit began to run. The job's preparation comes before it, and retries do not reset it.
	ClockStart time.Time `json:"clockStart,omitzero"`
	Peer       peerState `json:"twin,omitzero"`
	// RetryAt is when the pause before a retry ends. It is zero again from then on.
	RetryAt time.Time `json:"retryAt,omitzero"`
	// KeptMet names the dependencies that succeeded and were then deleted.
	KeptMet []string `json:"inherited,omitempty"`
	// MemoryLosses counts the attempts whose node was killed for running out of memory.
	MemoryLosses int `json:"memoryLosses,omitempty"`
	// Losses counts, for each node, how often it went down while running the task.
	Losses    map[string]int `json:"losses,omitempty"`
	HasOutput bool           `json:"hasOutput,omitempty"`
	// Attempts counts its starts: see attempts. LastAttempt is the serial of the one before, until it has completed.
	Attempts    int   `json:"attempts,omitempty"`
	LastAttempt int64 `json:"lastAttempt,omitempty"`
	PeakMemory  int64 `json:"peakMemory,omitempty"`
	// Released is when a queued task last stopped being heldBack.
	Released release `json:"released,omitzero"`
	// EarlierOutputStart is as in wire.TaskExtra.
	EarlierOutputStart time.Time `json:"earlierOutputStart,omitzero"`

	job      *job
	template *template
	// block is set while the task has no record, and for the block's stand-in.
	block *block
	// prerequisites is nil unless the task has dependencies and is queued for its first start.
	prerequisites *prerequisites
	// awaitedIn is its stage, while it is queued and lacks its inputs.
	awaitedIn     *stage
	unsavedOutput *wire.Output
	// heldBack is set while it is queued and waits for more than a slot.
	heldBack       bool
	deletedAttempt *deletedAttempt
}

type placement struct {
	Pool string `json:"pool"`
	Node string `json:"node"`
	Zone string `json:"zone,omitempty"`
}

func placementOn(n *node) placement {
	return placement{Pool: n.pool.Spec.ID, Node: n.ID, Zone: n.Zone}
}

// outcome is all that stays in memory of a completed task.
type outcome struct {
	succeeded, satisfies bool
	array                *array
}

func (t *task) key() string   { return wire.Fold(t.Spec.ID) }
func (t *task) dir() string   { return t.job.taskDir(t.Spec.ID) }
func (t *task) array() *array { return t.job.arraysBySerial[t.Array] }

// arrayName is empty unless the task is in an array.
func (t *task) arrayName() string {
	if a := t.array(); a != nil {
		return a.Spec.Template.ID
	}
	return ""
}

// manager gives the job manager's settings if the task is its job's manager, or nil.
func (t *task) manager() *wire.JobManagerTask {
	if t.Manager {
		return t.job.Spec.JobManagerTask
	}
	return nil
}

func (t *task) retryLimit() int {
	return *cmp.Or(t.Spec.Constraints.MaxTaskRetryCount, &t.job.Spec.Constraints.MaxTaskRetryCount)
}

func (t *task) retainedUntil() time.Time {
	return t.Spec.Constraints.RetentionTime.After(t.Execution.EndTime)
}

// hasRecord reports whether a task exists, and is in no block.
func (j *job) hasRecord(key string) bool {
	_, completed := j.completed[key]
	return completed || j.tasks[key] != nil || j.offloaded[key] != nil
}

func (j *job) hasTask(key string) bool {
	return j.hasRecord(key) || mustRead(j.findUnstarted(key)).block != nil
}

func (s *State) task(id wire.TaskID) (*task, error) {
	j, err := s.job(id.Job)
	if err != nil {
		return nil, err
	}
	return s.taskOf(j, id.Name)
}

// taskOf finds a task in memory or in the archive, or makes it from its block.
func (s *State) taskOf(j *job, name string) (*task, error) {
	key := wire.Fold(name)
	if t := j.tasks[key]; t != nil {
		return t, nil
	}
	if !j.hasRecord(key) {
		if t, err := j.unstartedTask(key); t != nil || err != nil {
			return t, err
		}
		return nil, wire.Errorf(wire.TaskNotFound, "Task %s does not exist in job %s.", name, j.Spec.ID)
	}
	data, err := s.config.Archive.Task(j.Serial, key)
	if err != nil {
		return nil, err
	}
	return decodeTask(j, data)
}

// tasksOf finds many tasks, all of which must exist, in the order of their keys. It reads the archive once.
func (s *State) tasksOf(j *job, keys []string) ([]*task, error) {
	notArchived := func(key string) bool { return j.tasks[key] != nil || !j.hasRecord(key) }
	stored, err := s.config.Archive.TasksNamed(j.Serial, slices.DeleteFunc(slices.Clone(keys), notArchived))
	if err != nil {
		return nil, err
	}
	archived := make(map[string]*task, len(stored))
	for _, data := range stored {
		t, err := decodeTask(j, data)
		if err != nil {
			return nil, err
		}
		archived[t.key()] = t
	}
	tasks := make([]*task, len(keys))
	for i, key := range keys {
		tasks[i] = cmp.Or(j.tasks[key], archived[key])
		if tasks[i] == nil {
			tasks[i], err = j.unstartedTask(key)
		}
		if tasks[i] == nil {
			return nil, cmp.Or(err, fmt.Errorf("task %s of job %s is not in the database", key, j.Spec.ID))
		}
	}
	return tasks, nil
}

// AddTask queues a task, and gives its stamp and URL. Its dependencies need not exist yet.
func (s *State) AddTask(id wire.JobID, spec wire.TaskSpec) (wire.Stamp, string, error) {
	j, err := s.job(id)
	if err = cmp.Or(err, validate.NormalizeTask(&spec).First()); err != nil {
		return wire.Stamp{}, "", err
	}
	// The name is checked first: a retried add must learn that it worked, even if the job has ended since.
	err = cmp.Or(j.checkNameFree(spec.ID, "id"), j.checkNotEnded(), j.checkTask(&spec), j.account.checkTask(&spec), s.checkStage(j, &spec),
		s.checkContainer(j.account, "", &spec.Program, j.poolName()))
	if err != nil {
		return wire.Stamp{}, "", err
	}
	t := s.addTask(j, declaration{spec: spec}, 0)
	return t.Stamp, s.taskURL(t), nil
}

// CheckJobNotEnded gives the error that adding any task to the job would.
func (s *State) CheckJobNotEnded(id wire.JobID) error {
	_, err := s.writableJob(id)
	return err
}

func (j *job) checkNameFree(name, property string) error {
	return j.checkNameFreeFor(nil, name, property)
}

// checkNameFreeFor lets an array, unless it is nil, have the name of one of its own tasks.
func (j *job) checkNameFreeFor(a *array, name, property string) error {
	key := wire.Fold(name)
	switch unstarted, err := j.findUnstarted(key); {
	case err != nil:
		return err
	case a != nil && (a.hasRecord(key) || unstarted.block != nil && unstarted.block.array == a):
	case j.hasRecord(key) || unstarted.block != nil:
		return wire.Errorf(wire.TaskExists, "Job %s has a task named %s already.", j.Spec.ID, name).About(property)
	case j.arrays[key] != nil:
		return wire.Errorf(wire.TaskArrayExists, "Job %s has a task array named %s already.", j.Spec.ID, name).About(property)
	case j.Spec.JobPreparationTask != nil && key == wire.Fold(j.Spec.JobPreparationTask.ID):
		return wire.Errorf(wire.TaskIDSameAsJobPreparationTask,
			"%s names the preparation task of job %s. Choose another name.", name, j.Spec.ID).About(property)
	case j.Spec.JobReleaseTask != nil && key == wire.Fold(j.Spec.JobReleaseTask.ID):
		return wire.Errorf(wire.TaskIDSameAsJobReleaseTask, "%s names the release task of job %s. Choose another name.", name, j.Spec.ID).About(property)
	}
	return nil
}

// checkTask checks that the job accepts a task, with its dependencies and its job actions.
func (j *job) checkTask(spec *wire.TaskSpec) error {
	if j.hub != nil {
		return wire.Errorf(wire.OperationInvalidForCurrentState, "Job %s holds the workers of a task hub, and takes no other task.", j.Spec.ID)
	}
	if len(spec.DependsOn.TaskIDs)+len(spec.DependsOn.TaskIDRanges) == 0 || j.Spec.UsesTaskDependencies {
		return j.checkJobActions(spec)
	}
	return wire.Errorf(wire.TaskDependenciesNotSpecifiedOnJob,
		"Task %s has dependencies, but job %s was added without usesTaskDependencies. Add the job again with it set to true.",
		spec.ID, j.Spec.ID).About("dependsOn")
}

func (s *State) addTask(j *job, declared declaration, array int64) *task {
	serial := s.nextSerial()
	s.trackClaims(j.account, serial)
	t := &task{entity: entity{Serial: serial}, Stamp: s.newStamp(), Spec: declared.spec, Array: array, Order: serial, job: j}
	if declared.template != nil {
		s.useTemplate(t, declared.template, declared.item)
	}
	j.invalidateDiagnosis()
	t.CreationTime = s.creationTimeFor(j, t.key())
	t.Enter(wire.TaskActive, s.now)
	for _, key := range append(j.ranges.takeKeptMet(t.key()), t.key()) {
		s.resetDependency(j, key)
	}
	s.countContentsOf(t, +1)
	s.saveTask(t)
	s.declareTaskStage(t)
	s.purgeFor(j, t.key(), t)
	t.heldBack = t.fed() && j.lastAttempt.At.Equal(s.now) // It is added again since that attempt has changed its inputs.
	s.indexTask(t)
	s.resultChanged(t)
	return t
}

// UpdateTask replaces a task's constraints.
func (s *State) UpdateTask(id wire.TaskID, constraints wire.TaskConstraints) error {
	p := validate.TaskConstraints(constraints)
	t, err := s.task(id)
	if err = cmp.Or(err, p.First()); err == nil {
		constraints.Policy = cmp.Or(constraints.Policy, t.Spec.Constraints.Policy).OrNil()
		s.setConstraints(t, constraints)
	}
	return err
}

func (s *State) setConstraints(t *task, constraints wire.TaskConstraints) {
	retentionChanged := constraints.RetentionTime != t.Spec.Constraints.RetentionTime
	t.job.invalidateDiagnosis() // Its resources may have been too large.
	s.withdrawAssignment(t)
	s.changeTask(t, func() {
		t.Spec.Constraints = constraints
		s.touchTask(t)
	})
	if n := s.nodes[t.Placed.Node]; retentionChanged && n != nil && t.State == wire.TaskComplete {
		s.sendRetention([]string{n.ID}, t.dir(), t.retainedUntil())
		s.extendRetention(n, t, t.retainedUntil())
	}
}

// touchTask stamps a change to a task's declaration. In a paired job, the later change wins.
func (s *State) touchTask(t *task) {
	last := t.LastModified
	s.updateStamp(&t.Stamp)
	if t.job.Pair != nil {
		t.LastModified = s.timestampAfter(last)
	}
}

// TerminateTask completes a task as failed. A running one completes once its processes are dead, and an assigned one once its agent answers.
func (s *State) TerminateTask(id wire.TaskID) error {
	t, err := s.task(id)
	if err != nil {
		return err
	}
	if t.State == wire.TaskComplete {
		return wire.Errorf(wire.TaskCompleted, "Task %s has completed already.", t.Spec.ID)
	}
	s.terminateTask(t, userTerminatedTask)
	return nil
}

func (s *State) terminateTask(t *task, why string) {
	if t.Assigned != nil {
		t.Assigned.Terminated = true
		s.saveTask(t)
	}
	if t.State == wire.TaskRunning || t.Assigned != nil {
		s.terminateRunning(t, why)
		return
	}
	t.job.invalidateDiagnosis()
	s.changeTask(t, func() { s.complete(t, &agentwire.RunResult{Failure: terminationFailure(why)}) })
	s.recordEndWhileQueued(t)
}

// ReactivateTask queues a failed task again, with all its retries.
func (s *State) ReactivateTask(id wire.TaskID) error {
	t, err := s.task(id)
	switch {
	case err != nil:
		return err
	case t.State != wire.TaskComplete:
		return wire.Errorf(wire.TaskNotCompleted, "Task %s is %s. Only a task that has failed can be reactivated.", t.Spec.ID, t.State)
	case t.Execution.Result == wire.Success:
		return wire.Errorf(wire.TaskSucceeded, "Task %s succeeded. Only a task that has failed can be reactivated.", t.Spec.ID)
	}
	if err := t.job.checkNotEnded(); err != nil {
		return err
	}
	s.reactivate(t)
	return nil
}

func (s *State) reactivate(t *task) {
	t.job.invalidateDiagnosis()
	s.changeTask(t, func() {
		t.Attempts, t.LastAttempt, t.Released = t.attempts(), 0, release{}
		t.EarlierOutputStart = cmp.Or(t.EarlierOutputStart, t.Execution.StartTime)
		t.Execution.Execution = wire.Execution{}
		t.ClockStart, t.RetryAt = time.Time{}, time.Time{}
		t.Order = s.nextSerial()
		t.Satisfies, t.InputLosses, t.MemoryLosses = false, 0, 0
		t.Peer = peerState{Generation: t.Peer.Generation + 1, Home: t.Peer.Home}
		t.Enter(wire.TaskActive, s.now)
	})
}

// DeleteTask removes a task with its files, killing it if it runs.
func (s *State) DeleteTask(id wire.TaskID) error {
	t, err := s.task(id)
	if err == nil {
		s.recordOrphanedBlobs(t.job, t.key(), t)
		s.deleteTask(t)
	}
	return err
}

// deleteTask removes a task. A running attempt stays on its node, holding its slots, until the agent reports it dead.
func (s *State) deleteTask(t *task) {
	s.noteReplacement(t)
	t.gone = true
	s.noteEnd(t)
	if t.State == wire.TaskRunning || t.Assigned != nil {
		_, node := t.placedAttempt()
		s.withdrawBacklog(s.nodes[node])
		s.terminateRunning(t, "It was deleted.")
	}
	if t.Assigned != nil {
		s.sendRetention([]string{t.Assigned.Node}, t.dir(), time.Time{})
	}
	if s.attempts[orZero(t.Attempt).Run] != nil {
		s.keepDeletedAttempt(t)
	}
	if s.nodes[t.Placed.Node] != nil {
		s.sendRetention([]string{t.Placed.Node}, t.dir(), time.Time{})
	}
	for i, sub := range t.Subtasks {
		s.sendRetention([]string{sub.Node}, t.subtaskDir(i), time.Time{})
	}
	for _, key := range append(t.job.ranges.rangesDecidedBy(t.key()), t.key()) {
		s.keepDependencyMet(t.job, key)
	}
	s.unindexTask(t)
	s.updateReceipt(t)
	if st := t.stage(); st != nil && t.Array == 0 {
		s.undeclareStage(st)
	}
	s.resultChanged(t)
	s.refreshDependents(t.job, t.key(), t.array())
	s.dropSummary(t)
	delete(t.job.tasks, t.key())
	s.countContentsOf(t, -1)
	s.releaseTemplate(t.job, t.template, 1)
	s.saveBlockOf(t)
	t.job.invalidateDiagnosis()
	s.recordDeletion(t.job, t.key(), t.CreationTime)
	s.journal.deletedTasks = append(s.journal.deletedTasks, t.Serial)
}

// checkTask checks that the account has the storage and the authentication mode that a task needs.
func (a *account) checkTask(spec *wire.TaskSpec) error {
	return cmp.Or(a.checkStorageLinked(wire.UsesStorage(spec)), a.checkTokensAllowed(spec.AuthenticationTokenSettings))
}

// recordedKeys yields the folded names of the tasks that are in no block, in no order, and some of them twice.
func (j *job) recordedKeys() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, keys := range [...]iter.Seq[string]{maps.Keys(j.tasks), maps.Keys(j.offloaded), maps.Keys(j.completed)} {
			for key := range keys {
				if !yield(key) {
					return
				}
			}
		}
	}
}

// taskKeys lists the folded names of all tasks, in order.
func (j *job) taskKeys() ([]string, error) {
	keys := slices.Collect(j.recordedKeys())
	for _, a := range j.arrays {
		for _, b := range a.blocks {
			unstarted, err := b.taskKeys()
			if err != nil {
				return nil, err
			}
			keys = append(keys, unstarted...)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}
