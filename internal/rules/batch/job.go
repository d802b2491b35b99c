package batch

import (
	"cmp"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/history"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// The terminate reasons of a job whose caller gives none.
const (
	userTerminate      = "UserTerminate"
	allTasksComplete   = "AllTasksComplete"
	taskFailed         = "TaskFailed"
	managerComplete    = "JMComplete"
	scheduleTerminated = "TerminateJobSchedule"
	autoPoolFailed     = "AutoPoolCreationFailed"
	wallClockExpired   = "MaxWallClockTimeExpiry"
)

// workitemsDir holds a node's directory for each job.
const workitemsDir = "workitems"

type job struct {
	entity
	wire.Stamp
	wire.Lifecycle[wire.JobState]
	Account         int64        `json:"account"`
	Spec            wire.JobSpec `json:"spec"`
	Ended           time.Time    `json:"ended,omitzero"`
	TerminateReason string       `json:"terminateReason,omitempty"`
	// Schedule is the serial of the schedule that made the job, or 0.
	Schedule int64 `json:"schedule,omitempty"`
	// Hub is the serial of the hub whose workers the job holds, or 0.
	Hub             int64             `json:"hub,omitempty"`
	AutoPool        string            `json:"autoPool,omitempty"`
	SchedulingError *wire.FailureInfo `json:"schedulingError,omitempty"`
	Pair            *pairing          `json:"pair,omitempty"`
	// Round is when, in Unix milliseconds, work that had run was last replaced. The history tells runs apart by it.
	Round int64 `json:"round,omitempty"`
	// Claimed is set once Terraform has imported the job, or one of its tasks.
	Claimed bool `json:"claimed,omitempty"`
	// MovingTo is as in wire.JobExtra.
	MovingTo string `json:"movingTo,omitempty"`
	jobFormat1

	account  *account
	schedule *schedule
	hub      *taskHub
	// preparations is keyed by node id. runningPrepsOrReleases counts their preparation and release tasks that are running.
	preparations           map[string]*preparation
	runningPrepsOrReleases int
	// indexedPoolKey is the key under which the account's jobsByPool lists the job.
	indexedPoolKey string
	// deferredPurges holds, by task or array name, the purges that are not due. purging counts those that are.
	deferredPurges map[string][]*purge
	purging        int
	// tasks holds the unfinished tasks that are not offloaded, and completed ones until they are committed.
	tasks     map[string]*task
	offloaded map[string]*taskSummary
	completed map[string]outcome
	running   map[int64]*task
	ready     readyQueue
	// assignees are the nodes that have a backlog of its tasks. They are all in the pool assignedIn.
	assignees  map[string]*node
	assignedIn *pool
	shortRuns  shortRuns

	dependencies map[string]*dependency
	// prerequisites maps each set of prerequisites to the lowest serial that a task of it has had.
	prerequisites   map[*prerequisites]int64
	diagnosis       *diagnosis
	diagnosisExpiry entity
	ranges          rangeIndex

	arrays         map[string]*array
	arraysBySerial map[int64]*array
	templates      map[int64]*template
	templatesBySum map[templateSum]*template
	contents       map[string]*contentUse
	// These are keyed by folded name. stagesInReview holds the stages whose tasks are being compared with their inputs.
	stages         map[string]*stage
	fedByOtherJobs map[string]*stage
	receipts       map[string]*receipt
	stagesInReview map[*stage]bool
	// deletions holds, by name, the deletions that the other job of a pair has yet to merge.
	deletions map[string]*deletion

	// replacements counts the puts that replaced tasks. A listing that meets one may have found neither the old nor the new.
	replacements int

	counts, slotCounts wire.TaskCounts
	tolerated          int
	// unstarted counts the tasks that are in blocks.
	unstarted int
	// leftBlocks holds, by folded name, the tasks that have left one, until their first records are committed.
	leftBlocks map[string]*task
	// awaitingInputs counts the queued tasks that wait for their producers.
	awaitingInputs int
	// queued is the job's entry in its pool's queue, or zero.
	queued queueEntry
	// lastStart is the run that the job last started, so that jobs of equal priority take turns.
	lastStart int64
	// lastAttempt is the attempt that ended last, and when.
	lastAttempt release
}

func (j *job) id() wire.JobID  { return wire.JobID{Account: j.account.Spec.ID(), Name: j.Spec.ID} }
func (j *job) poolKey() string { return wire.Fold(j.poolName()) }
func (j *job) dir() string     { return workitemsDir + "/" + j.Spec.ID }

func (j *job) taskDir(name string) string { return j.dir() + "/job-1/" + name }

func (s *State) linkJob(a *account, j *job) {
	j.account = a
	j.tasks, j.completed, j.running = map[string]*task{}, map[string]outcome{}, map[int64]*task{}
	j.ready, j.offloaded, j.dependencies = newReadyQueue(), map[string]*taskSummary{}, map[string]*dependency{}
	j.arrays, j.arraysBySerial = map[string]*array{}, map[int64]*array{}
	j.preparations, j.deferredPurges, j.ranges = map[string]*preparation{}, map[string][]*purge{}, newRangeIndex()
	j.templates, j.templatesBySum = map[int64]*template{}, map[templateSum]*template{}
	j.prerequisites, j.contents, j.deletions = map[*prerequisites]int64{}, map[string]*contentUse{}, map[string]*deletion{}
	j.stages, j.receipts, j.stagesInReview = map[string]*stage{}, map[string]*receipt{}, map[*stage]bool{}
	j.fedByOtherJobs, j.assignees = map[string]*stage{}, map[string]*node{}
	j.leftBlocks = map[string]*task{}
	a.jobs[wire.Fold(j.Spec.ID)], s.jobs[j.Serial] = j, j
	if j.schedule != nil {
		j.schedule.jobs[wire.Fold(j.Spec.ID)] = j
	} else {
		a.maybeActive[wire.Fold(j.Spec.ID)] = true
	}
	j.indexByPool(j.poolKey())
	s.staleJobs.add(j)
	s.watchJobLimit(j)
}

func (s *State) job(id wire.JobID) (*job, error) {
	a, err := s.account(id.Account)
	if err != nil {
		return nil, err
	}
	if j := a.jobs[wire.Fold(id.Name)]; j != nil {
		return j, nil
	}
	return nil, wire.Errorf(wire.JobNotFound, "Job %s does not exist in account %s.", id.Name, id.Account)
}

func (s *State) writableJob(id wire.JobID) (*job, error) {
	j, err := s.job(id)
	if err != nil {
		return nil, err
	}
	return j, j.checkNotEnded()
}

func (j *job) checkNotEnded() error {
	switch j.State {
	case wire.JobTerminating:
		return wire.Errorf(wire.JobBeingTerminated, "Job %s is ending (%s), so it takes no more work or changes.", j.Spec.ID, j.endCause())
	case wire.JobComplete:
		return wire.Errorf(wire.JobCompleted, "Job %s has ended (%s), so it takes no more work or changes.", j.Spec.ID, j.endCause())
	case wire.JobDeleting:
		return wire.Errorf(wire.JobBeingDeleted, "Job %s is being deleted.", j.Spec.ID)
	default:
		return nil
	}
}

// AddJob makes a job. Its pool need not exist.
func (s *State) AddJob(id wire.AccountID, spec wire.JobSpec) error {
	a, err := s.writableAccount(id)
	if err = cmp.Or(err, validate.NormalizeJob(&spec).First()); err != nil {
		return err
	}
	if existing := a.jobs[wire.Fold(spec.ID)]; existing != nil {
		if existing.State == wire.JobDeleting {
			return existing.checkNotEnded()
		}
		return wire.Errorf(wire.JobExists, "Job %s exists already.", spec.ID).About("id")
	}
	if a.schedules[wire.Fold(spec.ID)] != nil {
		return wire.Errorf(wire.JobScheduleWithSameIDExists,
			"A job schedule is named %s already, and jobs and schedules share their names.", spec.ID).About("id")
	}
	if err := cmp.Or(s.checkJob(a, &spec), a.checkJobQuota()); err != nil {
		return err
	}
	s.addJob(a, spec, nil)
	return nil
}

func (s *State) addJob(a *account, spec wire.JobSpec, from *schedule) {
	j := &job{entity: entity{Serial: s.nextSerial()}, Stamp: s.newStamp(), Account: a.Serial, Spec: spec, schedule: from}
	if from != nil {
		j.Schedule = from.Serial
	}
	s.linkJob(a, j)
	s.trackClaims(a, j.Serial)
	j.Spec.Declared.Disabled = false // It only picks the first state.
	if spec.Declared.Disabled {
		s.setJobState(j, wire.JobDisabled)
	} else {
		s.setJobState(j, wire.JobActive)
	}
	if manager := spec.JobManagerTask; manager != nil {
		t := s.addTask(j, declaration{spec: manager.Task()}, 0)
		s.changeTask(t, func() { t.Manager = true })
	}
	s.makeAutoPool(j)
}

// DisableJob stops a job from starting tasks. Its running tasks are requeued, terminated or left to finish, as handling says.
func (s *State) DisableJob(id wire.JobID, handling wire.TaskHandling) error {
	p := validate.NormalizeDisableTasks(&handling)
	j, err := s.writableJob(id)
	if err = cmp.Or(err, p.First()); err == nil {
		s.disableJob(j, handling)
	}
	return err
}

func (s *State) disableJob(j *job, handling wire.TaskHandling) {
	if j.MovingTo != "" {
		j.MovingTo = ""
		s.save(j)
	}
	if j.State != wire.JobDisabled {
		s.setJobState(j, wire.JobDisabling)
	}
	for _, t := range j.placedTasks() {
		if j.hub != nil {
			s.retireWorker(t) // A worker never finishes by itself.
		}
		switch handling {
		case wire.Requeue:
			s.requeueRunning(t, history.JobDisabled)
		case wire.Terminate:
			s.terminateRunning(t, "Its job was disabled with the option terminate.")
		default:
		}
	}
}

// EnableJob lets a job start tasks again, even if it is still being disabled.
func (s *State) EnableJob(id wire.JobID) error {
	j, err := s.writableJob(id)
	if err == nil && j.State.Disabled() {
		s.setJobState(j, wire.JobEnabling)
	}
	return err
}

// TerminateJob kills a job's running tasks and ends it. Queued tasks stay active for ever.
func (s *State) TerminateJob(id wire.JobID, reason string) error {
	j, err := s.writableJob(id)
	if err == nil {
		s.terminateJob(j, cmp.Or(reason, userTerminate))
	}
	return err
}

func (s *State) terminateJob(j *job, reason string) {
	j.TerminateReason = reason
	if j.Pair != nil {
		j.Pair.EndedActive = j.Pair.released
	}
	s.setJobState(j, wire.JobTerminating)
	for _, t := range j.placedTasks() {
		s.terminateRunning(t, "Its job ended ("+reason+").")
	}
}

// DeleteJob kills a job's running tasks and removes it with all its records and files.
func (s *State) DeleteJob(id wire.JobID) error {
	j, err := s.job(id)
	if err != nil {
		return err
	}
	if j.State == wire.JobDeleting {
		return j.checkNotEnded()
	}
	s.deleteJob(j)
	return nil
}

func (s *State) deleteJob(j *job) {
	s.setJobState(j, wire.JobDeleting)
	for _, t := range j.placedTasks() {
		s.terminateRunning(t, "Its job was deleted.")
	}
}

func (s *State) setJobState(j *job, state wire.JobState) {
	j.Enter(state, s.now)
	if !state.Disabled() {
		j.MovingTo = ""
	}
	s.jobChanged(j)
}

func (s *State) jobChanged(j *job) {
	if from := j.indexedPoolKey; from != "" && from != j.poolKey() {
		s.recordMove(j, from)
	}
	j.indexByPool(j.poolKey())
	s.save(j)
	s.staleJobs.add(j)
	s.watchJobLimit(j)
}

func (s *State) watchJobLimit(j *job) {
	s.clearTimer(&j.entity)
	if limit := *j.Spec.Constraints.MaxWallClockTime; limit != wire.Unlimited && !j.State.Ended() {
		s.setTimer(&j.entity, limit.After(j.CreationTime), func() { s.terminateJob(j, wallClockExpired) })
	}
}

// settleJob moves a job out of its transitional states, and updates its place in its pool's queue.
func (s *State) settleJob(j *job) {
	if j.gone {
		return
	}
	if j.hub != nil {
		s.staleHubs.add(j.hub)
	}
	s.updateQueueEntry(j)
	if j.assignedIn != nil {
		s.staleQueues.add(j.assignedIn) // Its backlogs may have to be withdrawn.
	}
	idle := len(j.running)+len(j.assignees) == 0
	delete(s.releasing, j.Serial)
	if idle && j.State.Ended() && !s.runJobRelease(j) {
		s.releasing[j.Serial] = j
		return
	}
	switch {
	case j.State == wire.JobEnabling:
		s.setJobState(j, wire.JobActive)
	case j.State == wire.JobDisabling && idle:
		s.setJobState(j, wire.JobDisabled)
	case j.State == wire.JobTerminating && idle:
		j.Ended = s.now
		s.setJobState(j, wire.JobComplete)
		s.retainPreparations(j)
		s.endLifetime(j)
	case j.State == wire.JobDeleting && idle:
		s.eraseJob(j)
	case j.State == wire.JobActive && !j.held() && j.Spec.OnAllTasksComplete == wire.TerminateJob &&
		j.counts.Unfinished()+len(j.stagesInReview) == 0 && j.counts.Completed >= j.Spec.Declared.ExpectedTaskCount:
		s.terminateJob(j, allTasksComplete)
	}
}

// endLifetime deletes an ended job's auto pool, lets its schedule make the next job, and fails the calls that wait for its queued tasks.
func (s *State) endLifetime(j *job) {
	s.anyJobEnded = true
	if j.AutoPool != "" {
		s.dropAutoPools(j.account, j.Serial)
	}
	if j.schedule != nil {
		s.staleSchedules.add(j.schedule)
	}
}

func (s *State) eraseJob(j *job) {
	s.endLifetime(j)
	s.dropPurges(j)
	for _, prep := range inOrder(j.preparations) {
		s.dropPreparation(prep)
	}
	if j.schedule != nil {
		delete(j.schedule.jobs, wire.Fold(j.Spec.ID))
	}
	for _, t := range j.tasks {
		s.clearTimer(&t.entity)
	}
	s.queued -= j.counts.Active - j.unstarted
	s.offloaded -= len(j.offloaded)
	for _, st := range inOrder(j.stages) {
		s.undeclareStage(st)
	}
	eraseAll(s, j.receipts)
	for _, a := range inOrder(j.arrays) {
		for _, b := range a.blocks {
			s.eraseBlock(b)
		}
		s.releaseItems(a.items)
	}
	eraseAll(s, j.arrays)
	eraseAll(s, j.templates)
	eraseAll(s, j.contents)
	eraseAll(s, j.deletions)
	s.clearTimer(&j.diagnosisExpiry)
	s.removeFilesOf(j)
	delete(j.account.jobs, wire.Fold(j.Spec.ID))
	delete(s.jobs, j.Serial)
	j.indexByPool("")
	s.recordEvent(j.event(), s.now)
	s.erase(j)
	s.staleAccounts.add(j.account)
}

// checkJob checks that the account has the storage and the authentication mode that a job needs, and that its pool can have its containers.
func (s *State) checkJob(a *account, spec *wire.JobSpec) error {
	if problem := s.regionOf(a).CheckJobContainers(spec); problem != nil {
		return problem
	}
	if auto := spec.PoolInfo.AutoPool; auto != nil {
		if err := s.checkSandbox(a, &auto.Pool); err != nil {
			return err
		}
	} else if p := a.pools[wire.Fold(spec.PoolInfo.PoolID)]; p != nil {
		if err := validate.JobInPool(spec, &p.Spec).First(); err != nil {
			return err
		}
	}
	if manager := spec.JobManagerTask; manager != nil {
		if err := a.checkTask(new(manager.Task())); err != nil {
			return err
		}
	}
	return a.checkStorageLinked(wire.ReadsStorage(wire.JobInputs(spec)))
}

// poolName is the id of the job's pool, or of its auto pool.
func (j *job) poolName() string { return cmp.Or(j.Spec.PoolInfo.PoolID, j.AutoPool) }

// indexByPool lists the job under a key of its account's jobsByPool. The empty key removes it.
func (j *job) indexByPool(poolKey string) {
	byPool := j.account.jobsByPool
	if j.indexedPoolKey == poolKey || j.gone {
		return
	}
	delete(byPool[j.indexedPoolKey], j)
	if len(byPool[j.indexedPoolKey]) == 0 {
		delete(byPool, j.indexedPoolKey)
	}
	j.indexedPoolKey = poolKey
	if poolKey == "" {
		return
	}
	if byPool[poolKey] == nil {
		byPool[poolKey] = map[*job]bool{}
	}
	byPool[poolKey][j] = true
}

// managerIn gives the job manager task if it is in the given state, or nil.
func (j *job) managerIn(state wire.TaskState) *task {
	if manager := j.Spec.JobManagerTask; manager != nil {
		if t := j.tasks[wire.Fold(manager.ID)]; t != nil && t.Manager && t.State == state {
			return t
		}
	}
	return nil
}
