package batch

import (
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// awaitsInputs reports whether a stage, which may be nil, has results that may yet be replaced because of what feeds it or needs it.
func (st *stage) awaitsInputs() bool {
	return st != nil && (st.unsettledFeeds+len(st.lost)+len(st.stuck) > 0 || st.inReview())
}

// inputsOf gives the fingerprint of the files that an item's task would get now, and whether they are final.
func (st *stage) inputsOf(item string) (wire.Fingerprint, bool) {
	if st.blockedFeeds > 0 {
		return wire.Fingerprint{}, false
	}
	if st.itemFeed == nil || st.itemsShared {
		return st.sharedInputs, true
	}
	own, final := st.itemFeed.from.outputsOf(item)
	return st.sharedInputs.Plus(own, +1), final
}

// outputsOf gives the fingerprint of what an item's task has uploaded, and whether that is final.
func (st *stage) outputsOf(item string) (wire.Fingerprint, bool) {
	key := st.taskKey(item)
	if done := st.job.completed[key]; !done.satisfies || done.array != st.array || st.lost[item] || st.unrecorded(key) {
		return wire.Fingerprint{}, false
	}
	r := orZero(st.job.receipts[key])
	inputs, final := st.inputsOf(item)
	return r.Outputs, final && inputs == r.Inputs
}

// lacksInputs reports whether a queued task must wait for its producers.
// One that has started with other inputs waits too, to be replaced by a task that has no retries or checkpoint from those.
func (t *task) lacksInputs() bool {
	st := t.stage()
	if st == nil || len(st.feeds) == 0 {
		return false
	}
	inputs, final := st.inputsOf(t.itemKey())
	return !final || t.Placed.Node != "" && t.Inputs != inputs
}

// countAwaitingInputs keeps the awaitingInputs of a task's stage and job in step.
func (t *task) countAwaitingInputs(awaits bool) {
	if t.awaitedIn != nil {
		t.awaitedIn.awaitingInputs--
		t.job.awaitingInputs--
		t.awaitedIn = nil
	}
	if awaits {
		t.awaitedIn = t.stage()
		t.awaitedIn.awaitingInputs++
		t.job.awaitingInputs++
	}
}

// currentInputs is the fingerprint of the files that a task gets if it starts now.
func (t *task) currentInputs() (inputs wire.Fingerprint) {
	if t.fed() {
		inputs, _ = t.stage().inputsOf(t.itemKey())
	}
	return inputs
}
