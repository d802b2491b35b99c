package batch_test

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func oneBlob(name string) []wire.ResourceFile {
	return []wire.ResourceFile{{StorageContainerURL: "http://127.0.0.1:1/in", Extra: wire.ResourceFileExtra{BlobName: name}}}
}

func TestAStartTaskFailsRatherThanFetchAWholeContainerOnAnOlderAgent(t *testing.T) {
	w := busyWorld(t, 1, "a")
	w.upgradeEngine()
	w.addPool("other", 1, startTask("work"), func(spec *wire.PoolSpec) { spec.StartTask.ResourceFiles = oneBlob("f") })
	w.contains(get(w.Nodes(poolID("other"), everything))[0].StartTaskInfo.FailureInfo.Message, "lacks "+string(agentwire.BlobNameCapability))
}

func TestABlobNameThatCannotWorkIsRefused(t *testing.T) {
	w := jobWorld(t, 1)
	try := func(name string, change func(*wire.ResourceFile)) error {
		return w.tryTask("a", func(spec *wire.TaskSpec) {
			spec.ResourceFiles = oneBlob(name)
			change(&spec.ResourceFiles[0])
		})
	}
	w.invalid(try("f", func(file *wire.ResourceFile) { file.BlobPrefix = "p" }), "resourceFiles", "both the blob name")
	w.invalid(try("f", func(file *wire.ResourceFile) {
		file.HTTPURL, file.StorageContainerURL, file.FilePath = file.StorageContainerURL, "", "f"
	}), "resourceFiles", "does not come from one")
	for _, name := range []string{"../f", "/f", "folder/", "."} {
		w.invalid(try(name, func(*wire.ResourceFile) {}), "resourceFiles", "cannot name a blob")
	}
	w.must(try("$BATCHHUB_KEY/${BATCHHUB_ITEM}", func(*wire.ResourceFile) {}))
}
