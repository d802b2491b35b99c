package batch

import "github.com/batchhub/terraform-provider-batchhub/internal/api/wire"

// receipt says what a completed task of a stage ran with and what it made. It is a record of its own because completed tasks leave memory.
type receipt struct {
	entity
	Job     int64            `json:"job"`
	Task    string           `json:"task"`
	Inputs  wire.Fingerprint `json:"inputs,omitzero"`
	Outputs wire.Fingerprint `json:"outputs,omitzero"`
}

func (j *job) linkReceipt(r *receipt) { j.receipts[r.Task] = r }

// receipt gives the receipt that a task should have, or nil.
func (t *task) receipt() *receipt {
	if t.gone || t.State != wire.TaskComplete || !t.Recorded {
		return nil
	}
	return &receipt{Job: t.job.Serial, Task: t.key(), Inputs: t.Inputs, Outputs: wire.FingerprintOf(t.Outputs)}
}

// updateReceipt brings a task's receipt up to date, and reports whether that changed it.
func (s *State) updateReceipt(t *task) bool {
	j, old, next := t.job, t.job.receipts[t.key()], t.receipt()
	if old == nil && next == nil || old != nil && next != nil && old.Inputs == next.Inputs && old.Outputs == next.Outputs {
		return false
	}
	if old != nil {
		t.array().countReceipt(old, -1)
		delete(j.receipts, old.Task)
		s.erase(old)
	}
	if next != nil {
		next.Serial = s.nextSerial()
		t.array().countReceipt(next, +1)
		j.linkReceipt(next)
		s.save(next)
	}
	return true
}

// countReceipt adds (+1) or removes (-1) a receipt in the sums of an array, which is nil for a single task.
func (a *array) countReceipt(r *receipt, sign int) {
	if a != nil {
		a.receipts += sign
		a.outputs = a.outputs.Plus(r.Outputs, sign)
	}
}

// keepsReceipt reports whether a task may have a part in a pipeline, now or later, and has inputs or outputs to record.
func (t *task) keepsReceipt() bool {
	return (t.Spec.Declared.Managed || t.stage() != nil) && (wire.RecordsOutputs(&t.Spec) || t.Inputs != wire.Fingerprint{})
}

// outputs is the fingerprint of all that the stage's completed tasks have uploaded.
func (st *stage) outputs() wire.Fingerprint {
	if st.array != nil {
		return st.array.outputs
	}
	return orZero(st.job.receipts[st.key.name]).Outputs
}

// unrecorded reports whether a completed task may have uploaded files whose hashes nobody knows, as under version 0.1.0.
func (st *stage) unrecorded(key string) bool { return st.Uploads && st.job.receipts[key] == nil }

// countUnrecorded counts the stage's tasks that are unrecorded.
func (st *stage) countUnrecorded() int {
	progress, _ := st.progress()
	switch {
	case !st.Uploads:
		return 0
	case st.array != nil:
		return progress.TaskCounts.Completed - st.array.receipts
	case st.unrecorded(st.key.name):
		return progress.TaskCounts.Completed
	}
	return 0
}

// restoreStages makes the sums that need every task to have been read, and has every task compared with its inputs.
func (s *State) restoreStages(j *job) {
	for key, r := range j.receipts {
		j.completed[key].array.countReceipt(r, +1)
	}
	for _, st := range inOrder(j.stages) {
		if len(st.feeds)+len(st.consumers) > 0 {
			s.reviewAll(st)
		}
	}
}
