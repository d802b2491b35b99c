package batch

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// itemsPerPage bounds the tasks that one page of a stage's listings covers.
const itemsPerPage = 500

// outputsOf lists what the tasks of some items have uploaded, if their results let others go on.
func (s *State) outputsOf(st *stage, items []string) ([]wire.TaskOutput, error) {
	j := st.job
	var keys []string
	for _, item := range items {
		if key := st.taskKey(item); st.Uploads && j.completed[key].satisfies && st.has(item) {
			keys = append(keys, key)
		}
	}
	tasks, err := s.tasksOf(j, keys)
	var outputs []wire.TaskOutput
	for _, t := range tasks {
		by := wire.MadeBy{Job: j.Spec.ID, Task: t.Spec.ID, Result: orZero(j.receipts[t.key()]).Serial}
		for _, blob := range t.Outputs {
			outputs = append(outputs, wire.TaskOutput{OutputBlob: blob, MadeBy: by})
		}
		for i := 0; !t.Recorded && i < len(t.Uploaded); i++ {
			outputs = append(outputs, wire.TaskOutput{OutputBlob: wire.OutputBlob{Container: t.Uploaded[i].Container, Name: t.Uploaded[i].Name}, MadeBy: by})
		}
	}
	return outputs, err
}

// OutputPage is a page of the files that tasks have uploaded.
type OutputPage struct {
	Storage wire.StorageID
	Outputs []wire.TaskOutput
	// Next is the token of the next page, or empty.
	Next string
}

// Outputs lists what a stage's completed tasks have uploaded.
func (s *State) Outputs(id wire.StageID, token string) (page OutputPage, err error) {
	st, err := s.stage(id)
	if err != nil {
		return page, err
	}
	items, next, err := st.page(token, itemsPerPage)
	if err != nil {
		return page, err
	}
	page = OutputPage{Storage: st.job.account.storageID(), Next: next}
	page.Outputs, err = s.outputsOf(st, items)
	return page, err
}

// RunInputs lists the files that a run of a host gets from its task's producers.
// Every page is checked against the inputs that the run began with, so that the pages make up one set.
func (s *State) RunInputs(host string, run int64, token string) (page OutputPage, err error) {
	t := s.taskOfRun(run)
	if t == nil || t.gone || host != LocalHost && s.nodeOfRun(run).agent.host != host {
		return page, wire.Errorf(wire.RunSuperseded, "Run %d is not the current one of any task.", run)
	}
	st := t.stage()
	if !t.fed() || t.lacksInputs() || t.Assigned != nil && t.Assigned.Inputs != t.currentInputs() {
		return page, wire.Errorf(wire.InputsChanging, "The inputs of task %s are being made again.", t.Spec.ID)
	}
	// The token is FEED/ITEM, and holds only for as long as the feeds are the same.
	made, from, _ := strings.Cut(token, "/")
	i := 0
	if token != "" {
		i = slices.IndexFunc(st.feeds, func(f *feed) bool { return strconv.FormatInt(f.from.consumers[f], 10) == made })
	}
	if i < 0 {
		return page, wire.Errorf(wire.InputsChanging, "Task %s has been given other producers.", t.Spec.ID)
	}
	for covered := 0; i < len(st.feeds); i++ {
		f := st.feeds[i]
		items, next := []string{t.itemKey()}, ""
		if !f.byItem {
			if items, next, err = f.from.page(from, itemsPerPage); err != nil {
				return page, err
			}
		}
		if covered += len(items); covered > itemsPerPage {
			items, next = nil, items[0]
		}
		outputs, err := s.outputsOf(f.from, items)
		page.Outputs = append(page.Outputs, outputs...)
		if err != nil || next != "" || covered > itemsPerPage {
			page.Next = strconv.FormatInt(f.from.consumers[f], 10) + "/" + next
			return page, err
		}
		from = ""
	}
	return page, nil
}

// Orphans lists the blobs that a deleted task or array had uploaded.
type Orphans struct {
	Name    string
	Deleted time.Time
	Blobs   []wire.BlobID
}

// Orphans lists what the deleted work of an account has left in storage, unless something has written or deleted it since.
func (s *State) Orphans(id wire.AccountID) (all []Orphans, _ error) {
	a, err := s.account(id)
	if err != nil {
		return nil, err
	}
	for _, j := range inOrder(a.jobs) {
		for _, p := range slices.Concat(inOrder(j.deferredPurges)...) {
			all = append(all, Orphans{p.Name, time.UnixMicro(p.Serial), p.Blobs})
		}
	}
	return all, nil
}
