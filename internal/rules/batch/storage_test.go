package batch_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

var storageID = wire.NewStorageID(location, "data")

func managed(spec *wire.TaskSpec) { spec.Declared.Managed = true }

func checkpointed(spec *wire.TaskSpec) {
	spec.Declared.Checkpoint = &wire.Checkpoint{Container: "saved", Interval: *aMinute}
}

// hash stands for a SHA-256.
func hash(digit string) string { return strings.Repeat(digit, 64) }

func uploaded(digit string) []wire.ResourceFile {
	return []wire.ResourceFile{{FilePath: "file", Extra: wire.ResourceFileExtra{SHA256: hash(digit)}}}
}

func (w *world) linkStorage() *world {
	w.t.Helper()
	w.must(w.AddStorage(wire.StorageSpec{Name: storageID.Name, Location: location}))
	w.must(w.UpdateAccount(accountSpec(func(spec *wire.AccountSpec) { spec.StorageAccountID = storageID.String() })))
	return w
}

// upload lets a task succeed with one output, which has its name.
func (w *world) upload(task string) {
	w.t.Helper()
	w.finishWith(task, agentwire.RunResult{Uploaded: []wire.BlobID{{Storage: storageID, Container: "out", Name: task}}})
}

// purge checks which blobs are due to go, and reports them gone.
func (w *world) purge(want ...string) {
	w.t.Helper()
	var got []string
	for serial, blobs := range w.DuePurges() {
		for _, blob := range blobs {
			got = append(got, blob.Name)
		}
		w.Purged(serial)
	}
	w.sync()
	w.equal("blobs to delete", slices.Sorted(slices.Values(got)), want)
}

func (w *world) putArray(items, inputs map[string]string) {
	w.t.Helper()
	w.must(errorOf(w.PutArray(theJob, wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: taskSpec("part", managed), Items: items, Inputs: inputs}})))
}

func TestOldOutputsGoOnlyOnceANamesakeIsAboutToRun(t *testing.T) {
	w := busyWorld(t, 1, "plain").linkStorage()
	w.addTask("a", managed)
	for _, name := range []string{"plain", "a"} {
		w.upload(name)
		w.must(w.DeleteTask(w.taskID(name)))
	}
	w.addTask("plain", command("true"))
	w.purge()
	w.restartEngine()
	w.addTask("a", managed)
	w.restartEngine()
	w.wantWait("a", wire.WaitOldOutputs, wire.Moving, "being deleted")
	w.purge("a")
	w.upload("a")
	w.must(w.DeleteTask(w.taskID("a")))
	w.must(w.DeleteJob(theJob))
	w.restartEngine()
	w.purge()
}

func TestAnArrayPurgesTheOutputsOfItsChangedAndRemovedItems(t *testing.T) {
	w := busyWorld(t, 3, "").linkStorage()
	w.putArray(map[string]string{"kept": "1", "changed": "1", "removed": "1"}, nil)
	for _, name := range []string{"part-kept", "part-changed", "part-removed"} {
		w.upload(name)
	}
	w.putArray(map[string]string{"kept": "1", "changed": "2"}, nil)
	w.wantTasks("part-changed:active")
	w.purge("part-changed", "part-removed")
	w.wantTasks("part-kept:success part-changed:running")
}

func TestAReplacedTaskCannotWriteAndLeavesNoCheckpoint(t *testing.T) {
	w := busyWorld(t, 1, "").linkStorage()
	w.addTask("a", managed, checkpointed)
	run := w.processes("a")[0]
	w.equal("may write", w.IsCurrentRun(run.ID), true)
	w.agent.slow = true
	w.must(w.DeleteTask(w.taskID("a")))
	w.equal("may write", w.IsCurrentRun(run.ID), false)
	w.addTask("a", managed, checkpointed)
	w.purge(run.Staging.Checkpoint.Name)
}

func TestAnUploadedFileIsInUseWhileAnythingMayAskForIt(t *testing.T) {
	program := func(digit string) wire.Program {
		return wire.Program{CommandLine: "true", ResourceFiles: uploaded(digit)}
	}
	w := busyWorld(t, 1, "", func(spec *wire.PoolSpec) { spec.StartTask = &wire.StartTask{Program: program("1")} })
	want := func(digits string) {
		t.Helper()
		w.restartEngine()
		got := ""
		for _, content := range slices.Sorted(maps.Keys(w.contentsInUse())) {
			got += content[:1]
		}
		w.equal("contents", got, digits)
	}
	w.must(w.PatchPool(thePool, wire.PoolPatch{StartTask: &wire.StartTask{Program: program("2")}}))
	w.addTask("failed", func(spec *wire.TaskSpec) { spec.Program = program("3") }, command("false"))
	w.addTask("mpi", instances(2), func(spec *wire.TaskSpec) { spec.MultiInstanceSettings.CommonResourceFiles = uploaded("4") })
	w.putArray(map[string]string{"x": "file"}, map[string]string{"x": hash("5")})
	w.addJob("other", "pool", withPreparation("true", func(task *wire.JobPreparationTask) { task.Program = program("6") }))
	w.addSchedule(wire.Recurrence{DoNotRunUntil: aMinute.After(w.now)}, withManager(func(task *wire.JobManagerTask) { task.Program = program("7") }))
	want("1234567")
	w.must(w.RebootNode(thePool, w.nodes()[0].ID, ""))
	w.must(w.DeleteTask(w.taskID("failed")))
	w.must(w.DeleteSchedule(theSchedule))
	want("2456")
	w.must(w.DeleteJob(theJob))
	want("26")
}

func TestAZoneOutageReachesOnlyStorageWithNoCopyInAnotherZone(t *testing.T) {
	each(t, map[string]struct{ zones, unreachable string }{
		"another zone": {"2", ""},
		"first zone":   {"1", "grs lrs"},
		"two zones":    {"1 2", "grs lrs"},
		"every zone":   {"1 2 3", "grs lrs zrs"},
	}, func(t *testing.T, c struct{ zones, unreachable string }) {
		w := newWorld(t)
		w.must(w.AddStorage(wire.StorageSpec{Name: "lrs", Location: location}))
		w.must(w.AddStorage(wire.StorageSpec{Name: "zrs", Location: location, Replication: wire.ZRS}))
		w.must(w.AddStorage(wire.StorageSpec{Name: "grs", Location: location, Replication: wire.GRS, SecondaryLocation: "westus"}))
		w.must(w.AddStorage(wire.StorageSpec{Name: "abroad", Location: "westeurope"}))
		unreachable := func() string {
			var names []string
			for _, storage := range w.Storages() {
				if storage.Outage != "" {
					names = append(names, storage.Name)
				}
			}
			return strings.Join(names, " ")
		}
		for zone := range strings.FieldsSeq(c.zones) {
			w.stage(zoneFault(zone, wire.Crash))
		}
		w.equal("unreachable", unreachable(), c.unreachable)
		for _, fault := range w.Faults() {
			w.must(w.DeleteFault(fault.ID))
		}
		w.equal("unreachable afterwards", unreachable(), "")
	})
}
