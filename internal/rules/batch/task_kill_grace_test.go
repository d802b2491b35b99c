package batch_test

import (
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

func grace(span time.Duration) wire.AttemptPolicy {
	return wire.AttemptPolicy{KillGrace: new(wire.Duration(span))}
}

func TestEachWayOfStoppingATaskGivesItsGrace(t *testing.T) {
	type stop struct {
		want time.Duration
		by   func(*world)
	}
	each(t, map[string]stop{
		"a time limit":    {time.Minute, func(w *world) { w.pass(time.Hour) }},
		"a termination":   {time.Minute, func(w *world) { w.must(w.TerminateTask(w.taskID("a"))) }},
		"a deletion":      {time.Minute, func(w *world) { w.must(w.DeleteTask(w.taskID("a"))) }},
		"a deleted job":   {time.Minute, func(w *world) { w.must(w.DeleteJob(theJob)) }},
		"a requeue":       {time.Minute, func(w *world) { w.must(w.DisableJob(theJob, wire.Requeue)) }},
		"a pool shrinks":  {time.Minute, func(w *world) { w.must(w.resize(thePool, 0, wire.DeallocateRequeue)) }},
		"a reboot":        {time.Minute, func(w *world) { w.must(w.RebootNode(thePool, w.nodeOf("a"), wire.DeallocateRequeue)) }},
		"an engine stops": {20 * time.Second, func(w *world) { w.Suspend() }},
		"a changed grace": {time.Second, func(w *world) {
			w.must(w.UpdateTask(w.taskID("a"), taskSpec("", taskPolicy(grace(time.Second))).Constraints))
			w.must(w.TerminateTask(w.taskID("a")))
		}},
	}, func(t *testing.T, c stop) {
		w := jobWorld(t, 1, jobPolicy(grace(time.Minute)))
		w.addTask("a", timeLimit(time.Hour))
		w.equal("the grace at the start", w.processes("a")[0].KillGrace, wire.Duration(time.Minute))
		graces := w.watchGraces()
		c.by(w)
		w.sync()
		w.equal("the graces of the stops", *graces, []time.Duration{c.want})
	})
}

// watchGraces lists the graces that stops carry from now on.
func (w *world) watchGraces() *[]time.Duration {
	var graces []time.Duration
	w.beforeWrite = func(changes *batch.Changes) {
		for _, command := range changes.Commands {
			if command.KillGrace != nil {
				graces = append(graces, time.Duration(*command.KillGrace))
			}
		}
	}
	return &graces
}
