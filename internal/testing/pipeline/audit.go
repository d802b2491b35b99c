package pipeline

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Run is one try of a task, which goes by the name of its blob.
type Run struct {
	Task, Signature string
	Succeeded       bool
}

// Audit finds the runs that did not have to be. The zero value is ready.
type Audit struct {
	// done gives the signature of each task's last run, if that succeeded.
	done map[string]string
	// lost holds the tasks whose outputs have been deleted or changed since.
	lost map[string]bool
}

// Forget allows the tasks of a stage that is being replaced to run again.
func (a *Audit) Forget(stage string) {
	for task := range a.done {
		if strings.HasPrefix(task, stage+"/") {
			delete(a.done, task)
		}
	}
}

// Lose allows a task to run again, once another needs its output.
func (a *Audit) Lose(task string) {
	if a.lost == nil {
		a.lost = map[string]bool{}
	}
	a.lost[task] = true
}

// IsLost reports whether a task has yet to run again since Lose.
func (a *Audit) IsLost(task string) bool { return a.lost[task] }

// Check takes the runs since its last call, and what the pipeline should now give.
// If strict, they are those of one whole apply on a pipeline that was up to date, so that each must be of the final pipeline.
func (a *Audit) Check(runs []Run, want Outcome, strict bool) error {
	if a.done == nil {
		a.done = map[string]string{}
	}
	for i, run := range runs {
		needs := func(later Run) bool { return want.Inputs[later.Task][run.Task] != "" }
		switch repeats := a.done[run.Task] == run.Signature; {
		case repeats && !a.lost[run.Task]:
			return fmt.Errorf("%s ran again with the same program, item and inputs (%s)", run.Task, run.Signature)
		case strict && repeats && !slices.ContainsFunc(runs[i:], needs):
			return fmt.Errorf("the lost output of %s was made again, and nothing needed it", run.Task)
		case strict && run.Signature != want.Signatures[run.Task]:
			return fmt.Errorf("%s ran with %s, which is not its final %s", run.Task, run.Signature, want.Signatures[run.Task])
		}
		delete(a.done, run.Task)
		if run.Succeeded {
			a.done[run.Task] = run.Signature
			delete(a.lost, run.Task)
		}
	}
	// A result goes with its item. It also goes when its inputs change, even if the next run then finds one of them lost.
	// Either edit may be undone later.
	maps.DeleteFunc(a.done, func(task, signature string) bool {
		lacksInput := slices.ContainsFunc(slices.Collect(maps.Keys(want.Inputs[task])), a.IsLost)
		return want.Signatures[task] == "" || want.Signatures[task] != signature && lacksInput
	})
	return nil
}
