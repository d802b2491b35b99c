package batch_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const largeContent = 200 << 10

func largeFile(letter string) []wire.ResourceFile {
	return []wire.ResourceFile{{FilePath: "script", Extra: wire.ResourceFileExtra{Content: new(strings.Repeat(letter, largeContent))}}}
}

// arrayOf is named "part", and each of its items is its own key.
func arrayOf(items int, options ...func(*wire.TaskSpec)) wire.ArrayPut {
	put := wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: taskSpec("part", options...), Items: map[string]string{}}}
	for i := range items {
		put.Items[strconv.Itoa(i)] = strconv.Itoa(i)
	}
	return put
}

func withLargeFile(letter string) func(*wire.TaskSpec) {
	return func(spec *wire.TaskSpec) { spec.ResourceFiles = largeFile(letter) }
}

func (w *world) put(array wire.ArrayPut) {
	w.t.Helper()
	w.must(errorOf(w.PutArray(theJob, array)))
}

// storedCopies is how many times the large content would fit in the store.
func (w *world) storedCopies() int {
	size := 0
	for _, record := range w.store.records {
		size += len(record.Data)
	}
	for _, task := range w.store.tasks {
		size += len(task.Data)
	}
	return size / largeContent
}

func (w *world) wantItem(task, letter, value string) {
	w.t.Helper()
	spec := w.task(task).TaskSpec
	w.equal("the files of "+task, spec.ResourceFiles, largeFile(letter))
	w.equal("the variables of "+task, spec.EnvironmentSettings, []wire.NameValue{{Name: wire.ItemVariable, Value: value}})
}

func TestAnArraysTasksShareOneStoredTemplate(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.put(arrayOf(20, withLargeFile("a")))
	w.finish("part-0", 0)
	w.restartEngine()
	w.put(arrayOf(40, withLargeFile("a")))
	w.equal("copies, with the array's own", w.storedCopies(), 2)
	w.wantItem("part-0", "a", "0")
	w.wantItem("part-39", "a", "39")
	run := w.processes("part-1")[0]
	w.equal("what a run is given", []any{run.Staging.Inputs, run.variable(wire.ItemVariable)}, []any{largeFile("a"), "1"})

	w.put(arrayOf(40, withLargeFile("b")))
	w.restartEngine()
	w.equal("copies after a change", w.storedCopies(), 2)
	w.wantItem("part-0", "b", "0")
	w.must(w.DeleteArray(wire.ArrayID{Job: theJob, Name: "part"}))
	w.equal("copies after the array has gone", w.storedCopies(), 0)
}

func TestTheOtherSideOfAFailoverStoresATemplateOnceToo(t *testing.T) {
	for name, isOld := range map[string]bool{"from this version": false, "from version 0.1.0": true} {
		t.Run(name, func(t *testing.T) {
			c := pairedJobWorlds(t)
			c.primary.sendsWholeSpecs = isOld
			c.primary.put(arrayOf(20, withLargeFile("a")))
			c.primary.finish("part-0", 0)
			c.rounds(1)
			c.restart(c.standby)
			c.rounds(1)
			c.wantTasks("part-0:success")
			c.standby.equal("copies", c.standby.storedCopies(), 2)
			c.standby.wantItem("part-19", "a", "19")
		})
	}
}

func TestEachTaskOfAnArrayFetchesTheBlobsOfItsOwnItem(t *testing.T) {
	w, template := busyWorld(t, 0, ""), taskSpec("map")
	for _, prefix := range []string{"in/$BATCHHUB_ITEM", "${BATCHHUB_ITEM}.meta", "$shared/"} {
		template.ResourceFiles = append(template.ResourceFiles, wire.ResourceFile{StorageContainerURL: "http://127.0.0.1/in", BlobPrefix: prefix})
	}
	w.must(errorOf(w.PutArray(theJob, wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: template, Items: map[string]string{"x": "a b", "y": "c"}}})))
	for task, want := range map[string]string{"map-x": "in/a b,a b.meta,$shared/", "map-y": "in/c,c.meta,$shared/"} {
		files := w.task(task).ResourceFiles
		w.equal(task, files[0].BlobPrefix+","+files[1].BlobPrefix+","+files[2].BlobPrefix, want)
	}
}
