package backup_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/backup"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestTheQueuedTasksOfAnArrayAreCountedInABackupAndRunInAnotherRegion(t *testing.T) {
	t.Parallel()
	const items = 1500
	from, to := testbed.NewSite(t).Tenant(t).WithJob(0, 1), testbed.NewSite(t)
	put := wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: testbed.TaskSpec("part", "printenv BATCHHUB_ITEM"), Items: map[string]string{}}}
	for i := range items {
		put.Items[fmt.Sprintf("%04d", i)] = fmt.Sprint("item ", i)
	}
	must(from.PutArray(t.Context(), from.Work, put))
	from.REST.Post("/jobs/work/tasks/part-0000/terminate", "").Is(204)
	var saved bytes.Buffer
	testbed.Must(t, from.Backup(t.Context(), &saved))
	contents := must(backup.Verify(t.Context(), bytes.NewReader(saved.Bytes())))
	equal(t, "the tasks with a row, and those without", [2]int64{contents.Rows["tasks"], contents.UnstartedTasks}, [2]int64{1, items - 1})

	must(to.Restore(t.Context(), bytes.NewReader(saved.Bytes()),
		wire.RestoreRequest{Locations: []string{from.Work.Account.Location + "=northeurope"}, KeepAddress: true}))
	moved := to.TenantOf(t, wire.NewAccountID("northeurope", from.Work.Account.Name))
	moved.REST.Get("/jobs/work/tasks/part-1234").Has("state=active", "batchhub.item=item 1234",
		"eTag="+from.REST.Get("/jobs/work/tasks/part-1234").At("eTag"))
	moved.REST.Post("/pools/p1/resize", `{"targetDedicatedNodes": 1}`).Is(202)
	equal(t, "the output", string(moved.AwaitTask(moved.Work, "part-0002", wire.TaskComplete).Extra.Output.Stdout.Data), "item 2\n")
}
