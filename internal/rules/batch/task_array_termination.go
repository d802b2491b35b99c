package batch

import "github.com/batchhub/terraform-provider-batchhub/internal/api/wire"

// terminationsAtOnce bounds the items of an array that one call of TerminateArray looks at.
const terminationsAtOnce = 500

// ArrayTermination is how far the termination of an array has come. It passes over the items twice, and leaves
// running tasks for the second pass, since the slots that they free would start the queued ones.
type ArrayTermination struct {
	// Terminated counts the tasks that had not completed.
	Terminated int
	Done       bool

	// next is the key of the item to go on from.
	next       string
	secondPass bool
}

// TerminateArray terminates some more of an array's unfinished tasks. Call it until the termination is done.
func (s *State) TerminateArray(id wire.ArrayID, progress *ArrayTermination) error {
	a, err := s.array(id)
	if err != nil {
		return err
	}
	items, next, err := a.stage.page(progress.next, terminationsAtOnce)
	if err != nil {
		return err
	}
	var keys []string
	for _, item := range items {
		key := wire.Fold(a.Spec.TaskName(item))
		t, err := a.job.tryPeekTask(key)
		if err != nil {
			return err
		}
		if t != nil && t.Array == a.Serial && t.State != wire.TaskComplete && (progress.secondPass || t.Attempt == nil && t.Assigned == nil) {
			keys = append(keys, key)
		}
	}
	tasks, err := s.tasksOf(a.job, keys)
	if err != nil {
		return err
	}
	for _, t := range tasks {
		s.terminateTask(t, userTerminatedTask)
	}
	progress.Terminated += len(tasks)
	progress.next = next
	if next == "" {
		progress.Done, progress.secondPass = progress.secondPass, true
	}
	return nil
}
