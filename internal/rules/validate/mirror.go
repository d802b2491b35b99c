package validate

import (
	"cmp"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// maxMergedCount bounds a mirrored task's counters. No task reaches it, and it leaves room to go on counting in 32 bits.
const maxMergedCount = 1_000_000_000

// Mirror checks a page of another job's changes for values that no engine would send. The tasks' specs are checked separately.
func Mirror(mirror *wire.Mirror) error {
	for i := range mirror.Tasks {
		var p Problems
		task := &mirror.Tasks[i]
		p.between("tasks.generation", task.Generation, 0, maxMergedCount)
		if task.Array != "" && !strings.HasPrefix(wire.Fold(task.Spec.ID), wire.Fold(task.Array)+"-") {
			p.invalid("tasks.array", "Its name is not that of an item of %.100q. Leave the array out.", task.Array)
		}
		if task.Pause != nil {
			p.between("tasks.pause.retry", task.Pause.Retry, 0, maxMergedCount)
		}
		if task.Outcome != nil {
			p.outcome(task.Outcome)
		}
		if len(p) > 0 {
			return wire.Errorf(p[0].Code, "Task %.100s cannot be merged. %s", task.Spec.ID, p[0].Message.Value).About(p[0].Property())
		}
	}
	return nil
}

func (p *Problems) outcome(outcome *wire.Outcome) {
	p.between("tasks.outcome.execution.retryCount", outcome.Execution.RetryCount, 0, maxMergedCount)
	p.between("tasks.outcome.execution.requeueCount", outcome.Execution.RequeueCount, 0, maxMergedCount)
	if outcome.Usage.Plus(wire.ResourceUsage{}) != outcome.Usage {
		p.invalid("tasks.outcome.effort", "A figure of its effort is negative. Use 0 or more.")
	}
	output := cmp.Or(outcome.Output, &wire.Output{})
	p.tail("tasks.outcome.output.stdout", output.Stdout)
	p.tail("tasks.outcome.output.stderr", output.Stderr)
}

func (p *Problems) tail(property string, tail wire.Tail) {
	if tail.Size < int64(len(tail.Data)) {
		p.invalid(property, "Its output has the size %d, and %d bytes of it are given. State the whole file's size.", tail.Size, len(tail.Data))
	}
}
