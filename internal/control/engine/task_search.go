package engine

import (
	"context"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

const (
	// sortedJobSize is the most tasks that are read at once, to put t-2 before t-10. A larger job is paged in the store's order of bytes.
	sortedJobSize = 1000
	// candidatesPerRead bounds the memory of a search, and how long it keeps one of the store's connections.
	candidatesPerRead = 2000
)

// FindTasks gives one page of the tasks that a search finds, in order of name. It may read the whole job, but does so
// outside the engine's lock. A task whose state changes meanwhile is given as it is now. A page has at least one task if any is left.
func (e *Engine) FindTasks(ctx context.Context, id wire.JobID, search wire.TaskSearch) (wire.TaskPage, error) {
	search.After, search.Size = wire.Fold(search.After), max(1, search.Size)
	if PrincipalOf(ctx).Role == wire.Viewer {
		search.Match = search.Match.SkippingSignatures()
	}
	return untilCurrent(func() (wire.TaskPage, error) { return e.findTasks(ctx, id, search) })
}

func (e *Engine) findTasks(ctx context.Context, id wire.JobID, search wire.TaskSearch) (page wire.TaskPage, err error) {
	scan := taskScan{store: e.config.Store, TaskSearch: search}
	err = e.fullAccess().Do(ctx, func(s *batch.State) (err error) {
		scan.scope, err = s.SearchScope(id)
		if err == nil && (search.State == wire.QueuedTasks || search.State == wire.RunningTasks) {
			scan.running, err = s.RunningTasks(id)
		}
		return err
	})
	if err != nil {
		return page, err
	}
	found, err := scan.inOrder(ctx)
	if err != nil {
		return page, err
	}
	if len(found) > search.Size {
		found = found[:search.Size]
		page.Next = found[search.Size-1].Key
	}
	page.Tasks, err = e.taskViews(ctx, id, scan.scope, found)
	return page, err
}

// taskScan is one search's pass over the tasks of a job.
type taskScan struct {
	wire.TaskSearch
	store Store
	scope batch.SearchScope
	// running holds sorted keys. The store knows only that a task is unfinished, and not whether it is queued or running.
	running []string
}

// inOrder gives the tasks of the page, and at least one more if another page follows.
func (s *taskScan) inOrder(ctx context.Context) ([]batch.Candidate, error) {
	count, err := s.State.Count(s.scope.Counts)
	if err != nil || count == 0 {
		return nil, err
	}
	if s.scope.Counts.Total() > sortedJobSize {
		return s.collect(ctx, s.After, min(count, s.Size+1))
	}
	found, err := s.collect(ctx, "", sortedJobSize)
	found = slices.DeleteFunc(found, func(c batch.Candidate) bool { return wire.CompareNames(c.Key, s.After) <= 0 })
	wire.SortByName(found, func(c batch.Candidate) string { return c.Key })
	return found, err
}

// collect reads on from a key until it has found the wanted number of tasks, or the job ends.
func (s *taskScan) collect(ctx context.Context, after string, wanted int) (found []batch.Candidate, _ error) {
	matches := s.scope.Matcher(s.Match)
	// The first read is small, since it is all that a search without a text needs.
	for page := (batch.Page{After: after, Size: min(wanted, candidatesPerRead)}); ; page.Size = candidatesPerRead {
		candidates, last, err := s.read(ctx, page)
		if err != nil {
			return nil, err
		}
		for _, c := range candidates {
			if len(found) < wanted && matches(c) {
				found = append(found, c)
			}
		}
		if last == "" || len(found) == wanted {
			return found, nil
		}
		page.After = last
	}
}

// read gives those of a page's tasks that are in the search's state, and the key to go on from unless the job has ended.
func (s *taskScan) read(ctx context.Context, page batch.Page) (candidates []batch.Candidate, last string, err error) {
	if s.State == wire.RunningTasks {
		return s.readRunning(ctx, page)
	}
	result := map[wire.TaskFilter]*wire.Result{
		wire.QueuedTasks: new(wire.Result), wire.SucceededTasks: new(wire.Success), wire.FailedTasks: new(wire.Failure),
	}[s.State]
	candidates, err = s.store.Candidates(ctx, s.scope.Job, result, page)
	if err == nil && (result == nil || *result == "") {
		candidates, err = s.scope.WithUnstored(candidates, page, itemReader(ctx, s.store))
	}
	if len(candidates) == page.Size {
		last = candidates[page.Size-1].Key
	}
	return slices.DeleteFunc(candidates, func(c batch.Candidate) bool {
		_, runs := slices.BinarySearch(s.running, c.Key)
		return runs
	}), last, err
}

func (s *taskScan) readRunning(ctx context.Context, page batch.Page) (candidates []batch.Candidate, last string, err error) {
	first, seen := slices.BinarySearch(s.running, page.After)
	if seen {
		first++
	}
	keys := s.running[first:]
	if len(keys) > page.Size {
		keys = keys[:page.Size]
		last = keys[page.Size-1]
	}
	candidates, err = s.store.CandidatesNamed(ctx, s.scope.Job, keys)
	return candidates, last, err
}
