//go:build cluster

package benchmark

import (
	"testing"

	"github.com/hashicorp/nomad/api"

	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func onPostgres(b *testing.B) *testbed.Site {
	database, site := testbed.Postgres(b), testbed.NewSite(b)
	site.Batchhub("serve", "--database", database.URL)
	testbed.Eventually(b, "the engine serves", func() bool {
		_, err := launcher.Find(b.Context(), site.Data)
		return err == nil
	})
	return site
}

func BenchmarkShortTasksOnPostgreSQL(b *testing.B) {
	compareWithXargs(b, onPostgres(b))
}

// BenchmarkNomad runs each task as an allocation of one batch job. They are so small that all fit at once.
func BenchmarkNomad(b *testing.B) {
	const count = 200
	skipSlowPeer(b)
	cluster := testbed.Nomad(b, "east")
	task := api.NewTask("empty", "raw_exec").SetConfig("command", emptyTask).Require(&api.Resources{CPU: new(10), MemoryMB: new(32)})
	task.LogConfig = &api.LogConfig{Disabled: new(true), MaxFiles: new(1), MaxFileSizeMB: new(1)}
	job := api.NewBatchJob("empty", "empty", "global", 50).AddDatacenter("east").
		AddTaskGroup(api.NewTaskGroup("empty", count).RequireDisk(&api.EphemeralDisk{SizeMB: new(10)}).AddTask(task))
	rate := perSecond(count, timed(func() {
		_, _, err := cluster.Jobs().Register(job, nil)
		testbed.Must(b, err)
		testbed.Eventually(b, "Nomad has run them", func() bool {
			summary, _, err := cluster.Jobs().Summary("empty", nil)
			return err == nil && summary.Summary["empty"].Complete == count
		})
	}))
	report(b, rate, "tasks/s")
	report(b, rate/xargsRate(b, 10*count), "of-xargs")
}
