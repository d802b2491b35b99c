package batch

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// The kinds of Record.
const (
	regionKind      = "region"
	storageKind     = "storage"
	failoverKind    = "failover"
	faultKind       = "fault"
	tokenKind       = "token"
	accountKind     = "account"
	poolKind        = "pool"
	nodeKind        = "node"
	packageKind     = "package"
	scheduleKind    = "schedule"
	hubKind         = "hub"
	preparationKind = "visit"
	purgeKind       = "purge"
	jobKind         = "job"
	arrayKind       = "array"

	templateKind  = "template"
	startTaskKind = "starttask"
	contentKind   = "content"
	retentionKind = "retention"
	deletionKind  = "deletion"
	stageKind     = "stage"
	receiptKind   = "receipt"
	sweepKind     = "sweep"
	machineKind   = "machine"
	blockKind     = "block"
	itemsKind     = "items"
	itemPageKind  = "itempage"

	deletedAttemptKind = "deletedattempt"
)

func (*region) kind() string             { return regionKind }
func (*storage) kind() string            { return storageKind }
func (*failover) kind() string           { return failoverKind }
func (*fault) kind() string              { return faultKind }
func (*namedToken) kind() string         { return tokenKind }
func (*account) kind() string            { return accountKind }
func (*pool) kind() string               { return poolKind }
func (*node) kind() string               { return nodeKind }
func (*applicationPackage) kind() string { return packageKind }
func (*schedule) kind() string           { return scheduleKind }
func (*taskHub) kind() string            { return hubKind }
func (*preparation) kind() string        { return preparationKind }
func (*purge) kind() string              { return purgeKind }
func (*job) kind() string                { return jobKind }
func (*array) kind() string              { return arrayKind }

func (*template) kind() string        { return templateKind }
func (*sharedStartTask) kind() string { return startTaskKind }
func (*contentUse) kind() string      { return contentKind }
func (*retention) kind() string       { return retentionKind }
func (*deletion) kind() string        { return deletionKind }
func (*stageRecord) kind() string     { return stageKind }
func (*receipt) kind() string         { return receiptKind }
func (*machine) kind() string         { return machineKind }
func (*block) kind() string           { return blockKind }
func (*itemList) kind() string        { return itemsKind }
func (*sweep) kind() string           { return sweepKind }
func (*deletedAttempt) kind() string  { return deletedAttemptKind }

// Source yields what has been committed.
type Source interface {
	Serial() (int64, error)
	// EachRecord goes in order of serial, and leaves out the negative ones.
	EachRecord(visit func(Record) error) error
	// EachTask may leave out the data of completed tasks.
	EachTask(visit func(TaskRecord) error) error
}

// Restore fills an empty State.
func (s *State) Restore(source Source) error {
	var err error
	if s.serial, err = source.Serial(); err != nil {
		return err
	}
	s.durableSerial = s.serial
	r := restorer{s, map[int64]stored{}}
	if err := source.EachRecord(r.record); err != nil {
		return err
	}
	if err := r.completeRecords(); err != nil {
		return err
	}
	if err := source.EachTask(r.task); err != nil {
		return err
	}
	for _, a := range s.accountsInOrder() {
		for _, j := range inOrder(a.jobs) {
			if err := r.indexBlocks(j); err != nil {
				return err
			}
			s.restoreStages(j)
		}
	}
	s.justRestored = true
	for _, h := range inOrder(s.hubs) {
		s.publishHub(h) // Its outage is known only once the faults have been read.
	}
	for _, n := range inOrder(s.nodes) {
		if n.State == wire.NodeRunning && len(n.running) == 0 {
			s.setNodeState(n, wire.NodeIdle) // Its last task was deleted while it ran.
		}
	}
	return nil
}

type restorer struct {
	*State
	records map[int64]stored
}

func (r restorer) record(record Record) error {
	if err := r.link(record); err != nil {
		return fmt.Errorf("reading %s record %d: %w", record.Kind, record.Serial, err)
	}
	return nil
}

func (r restorer) link(record Record) error {
	switch record.Kind {
	case regionKind:
		return restoreRoot(r, record, &region{}, r.linkRegion)
	case storageKind:
		return restoreRoot(r, record, &storage{}, r.linkStorage)
	case failoverKind:
		return restoreRoot(r, record, &failover{}, r.linkFailover)
	case faultKind:
		return restoreRoot(r, record, &fault{}, r.linkFault)
	case tokenKind:
		return restoreRoot(r, record, &namedToken{}, r.linkToken)
	case machineKind:
		return restoreRoot(r, record, &machine{}, r.restoreMachine)
	case sweepKind:
		return restoreRoot(r, record, &sweep{}, r.linkSweep)
	case deletedAttemptKind:
		return restoreRoot(r, record, &deletedAttempt{}, r.restoreDeletedAttempt)
	case accountKind:
		return restoreRoot(r, record, &account{}, r.linkAccount)
	case packageKind:
		p := &applicationPackage{}
		return restoreOwned(r, record, p, &p.Account, (*account).linkPackage)
	case poolKind:
		p := &pool{}
		return restoreOwned(r, record, p, &p.Account, r.linkPool)
	case nodeKind:
		n := &node{}
		return restoreOwned(r, record, n, &n.Pool, r.linkNode)
	case scheduleKind:
		c := &schedule{}
		return restoreOwned(r, record, c, &c.Account, r.linkSchedule)
	case hubKind:
		h := &taskHub{}
		return restoreOwned(r, record, h, &h.Account, r.linkHub)
	case jobKind:
		j := &job{}
		return restoreOwned(r, record, j, &j.Account, func(a *account, j *job) {
			j.schedule, _ = r.records[j.Schedule].(*schedule)
			j.hub, _ = r.records[j.Hub].(*taskHub)
			r.linkJob(a, j)
		})
	case arrayKind:
		a := &array{}
		return restoreOwned(r, record, a, &a.Job, r.linkArray)
	case itemsKind:
		items := &itemList{}
		return restoreOwned(r, record, items, &items.Job, r.linkItems)
	case blockKind:
		b := &block{}
		return restoreOwned(r, record, b, &b.Array, r.linkBlock)
	case preparationKind:
		prep := &preparation{}
		return restoreOwned(r, record, prep, &prep.Job, r.linkPreparation)
	case purgeKind:
		p := &purge{}
		return restoreOwned(r, record, p, &p.Job, r.linkPurge)
	case templateKind:
		shared := &template{}
		return restoreOwned(r, record, shared, &shared.Job, (*job).linkTemplate)
	case startTaskKind:
		shared := &sharedStartTask{}
		return restoreOwned(r, record, shared, &shared.Pool, (*pool).linkStartTask)
	case contentKind:
		use := &contentUse{}
		return restoreOwned(r, record, use, &use.Job, (*job).linkContentUse)
	case retentionKind:
		kept := &retention{}
		return restoreOwned(r, record, kept, &kept.Job, r.linkRetention)
	case deletionKind:
		deleted := &deletion{}
		return restoreOwned(r, record, deleted, &deleted.Job, (*job).linkDeletion)
	case stageKind:
		st := &stageRecord{}
		return restoreOwned(r, record, st, &st.Job, r.linkStageRecord)
	case receiptKind:
		kept := &receipt{}
		return restoreOwned(r, record, kept, &kept.Job, (*job).linkReceipt)
	default:
		return errors.New("its kind is unknown")
	}
}

// completeRecords makes the links and conversions that need every record to have been read.
func (r restorer) completeRecords() error {
	for _, n := range inOrder(r.nodes) {
		if n.SharedStartTask != 0 {
			shared := n.pool.startTasks[n.SharedStartTask]
			if shared == nil {
				return fmt.Errorf("reading node %s: its start task, record %d, is missing", n.ID, n.SharedStartTask)
			}
			shared.nodes++
			n.StartTask = shared.Task
		}
		for job := range n.RetainedUntil {
			if r.records[job] == nil {
				delete(n.RetainedUntil, job)
			} else {
				r.indexNodeWithFiles(n, job)
			}
		}
		r.convertNode(n)
	}
	for _, a := range r.accountsInOrder() {
		for _, j := range inOrder(a.jobs) {
			r.convertJob(j)
			for _, array := range inOrder(j.arrays) {
				if err := r.completeArray(array); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func restoreRoot[T stored](r restorer, record Record, into T, link func(T)) error {
	r.records[record.Serial] = into
	err := json.Unmarshal(record.Data, into)
	if err == nil {
		link(into)
	}
	return err
}

// restoreOwned decodes a record and links it to its owner. serial points at the field of into that names the owner.
func restoreOwned[Owner, T stored](r restorer, record Record, into T, serial *int64, link func(Owner, T)) error {
	if err := restoreRoot(r, record, into, func(T) {}); err != nil {
		return err
	}
	owner, ok := r.records[*serial].(Owner)
	if !ok {
		return fmt.Errorf("its owner, record %d, is missing", *serial)
	}
	link(owner, into)
	return nil
}

func (r restorer) task(record TaskRecord) error {
	j, ok := r.records[record.Job].(*job)
	if !ok {
		return fmt.Errorf("reading task %q: its job, record %d, is missing", record.Key, record.Job)
	}
	if shared := j.templates[record.Template]; shared != nil {
		shared.tasks++
	}
	if a := j.arraysBySerial[record.Array]; a != nil {
		if b, index := a.blockOf(record.Serial); b != nil {
			b.Unstarted = b.Unstarted.without(index)
		}
	}
	if record.Result != "" {
		done := outcome{succeeded: record.Result == wire.Success, satisfies: record.Satisfies, array: j.arraysBySerial[record.Array]}
		j.completed[record.Key] = done
		j.countOutcome(record.Key, +1)
		j.addToCounts(done.array, wire.TaskCountsOf(wire.TaskComplete, record.Result), record.Slots, +1)
		r.refreshDependents(j, record.Key, done.array)
		return nil
	}
	t, err := decodeTask(j, record.Data)
	if err != nil {
		return err
	}
	j.tasks[record.Key] = t
	if t.Attempt != nil {
		for _, n := range r.nodesOf(t) {
			if n == nil {
				return fmt.Errorf("reading task %q: a node that it runs on is missing", record.Key)
			}
			r.occupy(n, t)
		}
		for _, sub := range t.Subtasks {
			if sub.Run != 0 {
				r.subtasks[sub.Run] = t
			}
		}
	}
	if t.Assigned != nil {
		n := r.nodes[t.Assigned.Node]
		if n == nil {
			return fmt.Errorf("reading task %q: the node that it is assigned to is missing", record.Key)
		}
		r.linkAssignment(n, t)
		n.backlog.withdrawn = true // Its agent has emptied it on losing the last engine.
	}
	t.heldBack = t.mayHaveBeenHeldBack()
	r.indexTask(t)
	r.offload(t)
	return nil
}

// mayHaveBeenHeldBack is about a restored task. Unless that was saved since its dependencies were met, its wait for a slot counts from now.
func (t *task) mayHaveBeenHeldBack() bool {
	return t.Placed.Node == "" && t.Released.At.IsZero() &&
		(t.fed() || len(t.Spec.DependsOn.TaskIDs)+len(t.Spec.DependsOn.TaskIDRanges) > 0)
}

func unmarshalTask(jobName string, data []byte) (*task, error) {
	t := &task{}
	if err := json.Unmarshal(data, t); err != nil {
		return nil, fmt.Errorf("reading a task of job %s: %w", jobName, err)
	}
	return t, nil
}

func decodeTask(j *job, data []byte) (*task, error) {
	t, err := unmarshalTask(j.Spec.ID, data)
	if err != nil {
		return nil, err
	}
	return t, t.linkToJob(j)
}
