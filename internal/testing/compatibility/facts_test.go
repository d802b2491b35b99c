package compatibility_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// What a fixture holds beside the configuration, its state and its data directory.
const (
	backupFile   = "backup.tar.gz"
	manifestFile = "fixture.json"
)

type manifest struct {
	DataFormat   int               `json:"data_format"`
	BackupFormat int               `json:"backup_format"`
	Facts        map[string]string `json:"facts"`
	Credentials  credentials       `json:"credentials"`
}

// The objects of every fixture.
var (
	account = wire.NewAccountID("westeurope", "main")
	job     = wire.JobID{Account: account, Name: "work"}
	hubID   = wire.HubID{Account: account, Name: "main"}
	storage = wire.NewStorageID("westeurope", "data")
)

const entity = "@counter@one"

// facts describes what an engine holds whose loss no plan would show. Facts may be added, but old fixtures hold these in this wording.
func facts(t *testing.T, w *testbed.Workspace) map[string]string {
	t.Helper()
	ctx := t.Context()
	found := map[string]string{"engine": must(w.Engine(ctx)).ID}
	for _, listedJob := range must(w.Jobs(ctx, account)) {
		job := wire.JobID{Account: account, Name: listedJob.ID}
		for _, listed := range must(w.Tasks(ctx, job)) {
			if listed.State == wire.TaskComplete && listedJob.Extra.Hub == "" {
				task := must(w.TaskWithOutput(ctx, wire.TaskID{Job: job, Name: listed.ID}))
				run, output := task.ExecutionInfo, task.Extra.Output
				found["task "+task.ID] = fmt.Sprintf("%s with code %d after %d retries, from %d to %d, printing %q and %q",
					run.Result, *run.ExitCode, run.RetryCount, run.StartTime.UnixMilli(), run.EndTime.UnixMilli(), output.Stdout.Data, output.Stderr.Data)
				for _, a := range must(w.Attempts(ctx, job, []string{task.ID})) {
					found[fmt.Sprint("attempt ", a.Serial)] = fmt.Sprintf("number %d at %s %s on %s, from %d to %d",
						a.Number, a.Task, a.Outcome, a.Node, a.Started.UnixMilli(), a.Ended.UnixMilli())
				}
			}
		}
	}
	for _, container := range []string{"inputs", "outputs"} {
		for _, blob := range must(w.Blobs(ctx, storage, container, "")) {
			body := must(w.OpenBlob(ctx, wire.BlobID{Storage: storage, Container: container, Name: blob.Name}))
			found["blob "+container+"/"+blob.Name] = string(must(io.ReadAll(body)))
			testbed.Must(t, body.Close())
		}
	}
	testbed.Must(t, w.WithInstances(ctx, hubID, func(instances *client.Instances) error {
		listed, _, err := instances.Query(ctx, nil, "", 100)
		for _, in := range listed {
			in = must(instances.Get(ctx, in.InstanceId))
			found["instance "+in.InstanceId] = fmt.Sprintf("%s of %q is %s with %q after %d events",
				in.Name, in.Input.GetValue(), in.Status, in.Output.GetValue(), len(must(instances.History(ctx, in.InstanceId))))
		}
		return err
	}))
	return found
}

func dialHub(t *testing.T, w *testbed.Workspace) *client.HubConn {
	hub := must(w.DialHub(t.Context(), hubID))
	t.Cleanup(func() { _ = hub.Close() })
	return hub
}

// awaitCount waits until the entity has had so many operations.
func awaitCount(t *testing.T, hub *client.HubConn, count string) {
	t.Helper()
	testbed.Eventually(t, "the entity's state is "+count, func() bool {
		return must(hub.GetEntity(t.Context(), &dt.GetRequest{InstanceId: entity, WithPayloads: true})).GetEntity().GetState().GetValue() == count
	})
}

// awaitOutput waits until an orchestration has ended.
func awaitOutput(t *testing.T, hub *client.HubConn, id string) (output string) {
	t.Helper()
	testbed.Eventually(t, "instance "+id+" has ended", func() bool {
		in := must(hub.GetInstance(t.Context(), &dt.GetRequest{InstanceId: id, WithPayloads: true})).GetOrchestration()
		output = in.GetOutput().GetValue()
		return in.GetStatus() != dt.Status_RUNNING && in.GetStatus() != dt.Status_PENDING
	})
	return output
}

// must gives the value of a call that has to succeed.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
