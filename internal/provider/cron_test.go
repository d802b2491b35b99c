//go:build pipelines

package provider_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestACronScheduleIsChangedInPlaceAndOutlastsABatchClientAndABackup(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	w.Configure("%s", scheduled(`recurrence_interval = "1s"`, "true", ""))
	w.Apply().Succeeds()
	w.AwaitTask(scheduledJob(3), "manager", wire.TaskComplete)

	// The expression is not known at plan, so its zone must not be taken to lack one.
	const later = `do_not_run_until = "2200-01-01T00:00:00Z"`
	w.Configure("%s", scheduled(later+`, cron = terraform_data.cron.output, time_zone = "Europe/Berlin"`, "true", "keep_jobs = 1")+`
resource "terraform_data" "cron" { input = "30 2 * * *" }`)
	testbed.Contains(t, w.Apply().Succeeds(), `To delete, with tasks and logs: "often:job-1"`, "1 added, 1 changed, 0 destroyed")
	testbed.Eventually(t, "one job is left", func() bool { return len(must(w.Jobs(t.Context(), mainAccount))) == 1 })

	rest := w.Caller(t, mainAccount)
	rest.Do("PATCH", "/jobschedules/often", `{"schedule": {"doNotRunUntil": "2200-01-01T00:00:00Z"}}`).Is(200)
	rest.Do("PUT", "/jobschedules/often", rest.Get("/jobschedules/often").Has("schedule.batchhub.cron=30 2 * * *").Body).Is(200)
	w.PlanIsEmpty()

	restored, archive := testbed.NewSite(t), filepath.Join(w.Dir, "backup.tar.gz")
	w.Batchhub("backup", archive).Succeeds()
	restored.Batchhub("restore", archive).Succeeds()
	equal(t, "the next run", must(restored.Schedule(t.Context(), mainSchedule)).NextRun().Format(time.RFC3339), "2200-01-01T01:30:00Z")
	testbed.Contains(t, restored.Batchhub("status").Succeeds(), `schedule often active "30 2 * * *" in Europe/Berlin, next at`, "keeps 1 ended job")

	w.Configure("%s", scheduled(later, "true", ""))
	w.Apply().Succeeds()
	equal(t, "what is left of cron and keep_jobs", must(w.Schedule(t.Context(), mainSchedule)).Schedule.Declared, nil)
}
