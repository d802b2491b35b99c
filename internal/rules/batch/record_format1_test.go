package batch_test

import (
	"encoding/json"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// rewrite changes the only stored record of a kind, and drops those of another.
func (w *world) rewrite(kind, dropped string, change func(record map[string]any)) {
	for serial, record := range w.store.records {
		switch record.Kind {
		case dropped:
			delete(w.store.records, serial)
		case kind:
			var fields map[string]any
			w.must(json.Unmarshal(record.Data, &fields))
			change(fields)
			record.Data = get(json.Marshal(fields))
			w.store.records[serial] = record
		}
	}
}

func TestWhatFormat1KeptInsideAJobOrANodeIsMovedOutOnce(t *testing.T) {
	w := busyWorld(t, 1, "", startTask("true"))
	started := w.nodes()[0].StartTask
	w.addTask("a", command("true"), func(spec *wire.TaskSpec) { spec.ResourceFiles = uploaded("1") })
	w.must(errorOf(w.Pair(theJob, wire.Pairing{Failover: "f", Action: wire.Hold})))
	w.rewrite("node", "starttask", func(node map[string]any) { node["startTask"], node["sharedStartTask"] = started, nil })
	w.rewrite("job", "content", func(job map[string]any) {
		job["contents"] = map[string][]string{"a": {hash("1")}}
		job["pair"].(map[string]any)["deleted"] = map[string]any{"gone": map[string]any{"origin": w.now, "serial": 1}}
	})

	for range 2 {
		w.restartEngine()
		mirror, _, err := w.MirrorPage(theJob, wire.Cursor{}, w.now)
		w.must(err)
		w.equal("deletions to copy", sortedKeys(mirror.Deleted), []string{"gone"})
		w.equal("the node's start task", w.nodes()[0].StartTask, started)
		w.equal("files in use", sortedKeys(w.contentsInUse()), []string{hash("1")})
	}
	w.must(w.DeleteTask(w.taskID("a")))
	w.equal("files in use without the task", len(w.contentsInUse()), 0)
}
