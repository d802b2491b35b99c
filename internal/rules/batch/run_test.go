package batch_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/fields"
)

// These tests find fields by reflection. A new field of a task fails them until sendRun passes it on, or it is listed here.

var engineOnlyOfProgram = fields.Exceptions{
	"UserIdentity": "it is only recorded: every process runs as the agent's user",
}

var engineOnlyOfTask = plus(engineOnlyOfProgram, fields.Exceptions{
	"DisplayName":                     "it is only shown",
	"AffinityInfo":                    "the engine picks the node",
	"RequiredSlots":                   "the engine counts slots",
	"DependsOn":                       "the engine decides when the task starts",
	"ExitConditions":                  "the engine applies them to the result",
	"Constraints.MaxWallClockTime":    "the engine sends a Stop",
	"Constraints.MaxTaskRetryCount":   "the engine starts each retry",
	"Constraints.Policy.RetryBackoff": "the engine starts each retry",
	"Declared.CreationID":             "it lets a client recognise its own task",
	"Declared.Triggers":               "they only decide whether the task is replaced",
	"Declared.Stage":                  "the agent asks the engine for the inputs",
	"Declared.Claimed":                "it keeps the task from being pruned",
	"Declared.Orchestration":          "the engine passes the result on",
	"Declared.Managed":                "the engine purges old outputs",
})

func plus(a, b fields.Exceptions) fields.Exceptions {
	sum := maps.Clone(a)
	maps.Copy(sum, b)
	return sum
}

func runKinds() map[string]runKind {
	const primaryOnly = "it is for the primary's run"
	singleInstance := plus(engineOnlyOfTask, fields.Exceptions{"MultiInstanceSettings": "it makes the task another kind"})
	return map[string]runKind{
		"task": kindOf(singleInstance, func(w *world, spec *wire.TaskSpec) {
			spec.MultiInstanceSettings = nil
			w.must(errorOf3(w.AddTask(theJob, *spec)))
		}),
		"array task": kindOf(singleInstance, func(w *world, spec *wire.TaskSpec) {
			spec.MultiInstanceSettings = nil
			w.put(wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: *spec, Items: map[string]string{"key": "value"}}})
		}),
		"coordination command": kindOf(plus(engineOnlyOfTask, fields.Exceptions{
			"CommandLine": primaryOnly, "ResourceFiles": primaryOnly, "OutputFiles": primaryOnly, "AuthenticationTokenSettings": primaryOnly,
			"Constraints.Policy.KillGrace": primaryOnly, "Constraints.Policy.Resources.Cores": primaryOnly,
			"Constraints.Policy.Resources.Memory": primaryOnly, "Constraints.Policy.Resources.Processes": primaryOnly,
			"Constraints.Policy.Resources.Output": primaryOnly,
			"Declared.Checkpoint":                 primaryOnly, "Constraints.RetentionTime": "the engine sends a Retain when the attempt ends",
		}), (*world).addMultiInstanceTask),
		"multi-instance primary": kindOf(plus(engineOnlyOfTask, fields.Exceptions{
			"MultiInstanceSettings.CoordinationCommandLine": "it is the coordination command's",
			"MultiInstanceSettings.CommonResourceFiles":     "the coordination command fetches them",
		}), func(w *world, spec *wire.TaskSpec) {
			w.addMultiInstanceTask(spec)
			for range *spec.MultiInstanceSettings.NumberOfInstances {
				w.finish(spec.ID, 0)
			}
		}),
		"job manager": kindOf(plus(engineOnlyOfTask, fields.Exceptions{
			"KillJobOnCompletion": "the engine ends the job", "RunExclusive": "the engine counts slots", "AllowLowPriorityNode": "the engine picks the node",
		}), func(w *world, task *wire.JobManagerTask) {
			w.addJob("other", thePool.Name, func(spec *wire.JobSpec) { spec.JobManagerTask = task })
		}),
		"job preparation": kindOf(plus(engineOnlyOfTask, fields.Exceptions{
			"WaitForSuccess": "the engine holds the job's tasks", "RerunOnNodeRebootAfterSuccess": "the engine starts it again",
			"Constraints.RetentionTime": "the engine sends a Retain when the job ends",
		}), func(w *world, task *wire.JobPreparationTask) {
			w.addJob("other", thePool.Name, func(spec *wire.JobSpec) { spec.JobPreparationTask = task })
			w.addTaskTo("other", "a", command("true"))
		}),
		"job release": kindOf(plus(engineOnlyOfProgram, fields.Exceptions{
			"MaxWallClockTime": "the engine sends a Stop",
		}), func(w *world, task *wire.JobReleaseTask) {
			w.addJob("other", thePool.Name, withPreparation("true"), func(spec *wire.JobSpec) { spec.JobReleaseTask = task })
			w.addTaskTo("other", "a")
			w.must(w.TerminateJob(jobID("other"), ""))
		}),
		"start task": kindOf(plus(engineOnlyOfProgram, fields.Exceptions{
			"WaitForSuccess": "the engine decides when the node is usable", "MaxTaskRetryCount": "the engine starts each retry",
		}), func(w *world, task *wire.StartTask) {
			w.addPool("other", 1, func(spec *wire.PoolSpec) { spec.StartTask = task })
		}),
		"hub worker": kindOf(engineOnlyOfProgram, func(w *world, program *wire.Program) {
			w.must(w.AddHub(accountID, hubSpec(func(spec *wire.HubSpec) { spec.Workers.Program, spec.Workers.Min = *program, 1 }), "key"))
		}),
	}
}

func TestEachFieldOfATaskChangesItsRunOrIsListedAsTheEngines(t *testing.T) {
	each(t, runKinds(), func(t *testing.T, kind runKind) {
		for _, change := range kind.changes {
			_, before := startRun(t, change.Path, *change.Before)
			_, after := startRun(t, change.Path, *change.After)
			changed, listed := !reflect.DeepEqual(withoutDigest(before), withoutDigest(after)), kind.notSent.Covers(change.Path)
			switch {
			case before.ID != after.ID:
				t.Errorf("changing %s changes the run's number, so the runs cannot be compared. Give it other samples.", change.Path)
			case !changed && !listed:
				t.Errorf("%s does not reach the agent. Pass it on in sendRun, or list it with the reason why only the engine acts on it.", change.Path)
			case changed && listed:
				t.Errorf("%s reaches the agent, and is listed as a field that does not.", change.Path)
			}
		}
	})
}

func TestARunThatWasLostIsSentAgainWhole(t *testing.T) {
	each(t, runKinds(), func(t *testing.T, kind runKind) {
		for _, change := range kind.changes {
			w, first := startRun(t, change.Path, *change.After)
			for event, resume := range map[string]func(){"a reconnect": w.connect, "a restart": w.restartEngine} {
				delete(w.agent.runs, first.ID)
				resume()
				w.sync()
				again := w.agent.runs[first.ID]
				if again == nil {
					t.Fatalf("with a changed %s, the run is not sent again after %s", change.Path, event)
				}
				w.equal("with a changed "+change.Path+", the run after "+event, string(get(json.Marshal(again.Run))), string(get(json.Marshal(first))))
			}
		}
	})
}

func TestEachFieldOfARunIsSetBySomeKindOfRun(t *testing.T) {
	t.Parallel()
	unset := fields.Values(fields.Filled[agentwire.Run](nil))
	markSet := func(run *agentwire.Run) {
		for path, values := range fields.Values(run) {
			if slices.ContainsFunc(values, func(value any) bool { return !reflect.ValueOf(value).IsZero() }) {
				delete(unset, path)
			}
		}
	}
	for _, kind := range runKinds() {
		for _, change := range kind.changes {
			_, run := startRun(t, change.Path, *change.After)
			markSet(run)
		}
	}
	w := busyWorld(t, 1, "")
	w.beforeWrite = func(changes *batch.Changes) {
		for _, command := range changes.Commands {
			markSet(command.Run)
		}
	}
	w.addTask("lacks-a-package", needing("1"))
	w.addPool("other", 1, withPoolSecret("hush"))
	w.addShortTasks(20)

	neverSet := fields.Exceptions{"Staging.Obstacle.Details": "the engine's one obstacle, a missing package, has only a message"}
	for _, path := range sortedKeys(unset) {
		if !neverSet.Covers(path) {
			t.Errorf("no kind of run sets %s", path)
		}
	}
}

// withoutDigest blanks the checkpoint's name. That holds the task's digest, which changes with fields that the agent is never sent.
func withoutDigest(run *agentwire.Run) *agentwire.Run {
	if run.Staging != nil {
		run.Staging.Checkpoint.Name = ""
	}
	return run
}
