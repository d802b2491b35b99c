package metrics_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

type exposition map[string]*dto.MetricFamily

func scrape(t *testing.T, a *testbed.Tenant) exposition {
	t.Helper()
	token, err := a.Data.Token()
	testbed.Must(t, err)
	text := a.REST.Get("/metrics", "Authorization: Bearer "+token).Is(http.StatusOK).Body
	problems, err := promlint.New(strings.NewReader(text)).Lint()
	if err != nil || len(problems) > 0 {
		t.Fatalf("Prometheus's linter says %v, %v", problems, err)
	}
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	testbed.Must(t, err)
	return families
}

// sum adds up the series that "NAME LABEL=VALUE..." selects. A histogram gives its count, and no series gives -1.
func (e exposition) sum(selector string) float64 {
	words, sum, found := strings.Fields(selector), 0.0, false
	for _, metric := range e["batchhub_"+words[0]].GetMetric() {
		matched := 0
		for _, label := range metric.GetLabel() {
			if strings.Contains(selector+" ", " "+label.GetName()+"="+label.GetValue()+" ") {
				matched++
			}
		}
		if matched == len(words)-1 {
			sum, found = sum+metric.GetGauge().GetValue()+metric.GetCounter().GetValue()+float64(metric.GetHistogram().GetSampleCount()), true
		}
	}
	if !found {
		return -1
	}
	return sum
}

// await scrapes until each selector has its value.
func await(t *testing.T, a *testbed.Tenant, want map[string]float64) (last exposition) {
	t.Helper()
	var wrong []string
	defer func() {
		if len(wrong) > 0 {
			t.Log(strings.Join(wrong, "\n"))
		}
	}()
	testbed.Eventually(t, "the metrics are right", func() bool {
		last, wrong = scrape(t, a), nil
		for selector, value := range want {
			if got := last.sum(selector); got != value {
				wrong = append(wrong, fmt.Sprintf("%s is %v, want %v", selector, got, value))
			}
		}
		return len(wrong) == 0
	})
	return last
}

func TestMetricsNeedTheEnginesToken(t *testing.T) {
	t.Parallel()
	a := testbed.NewSite(t).Tenant(t)
	a.REST.Get("/metrics").Refuses(http.StatusForbidden, "AuthenticationFailed", "Bearer TOKEN")
	a.REST.Get("/metrics", "Authorization: Bearer wrong").Refuses(http.StatusForbidden, "AuthenticationFailed", "not this engine's")
}

func TestMetricsFollowNodesAndTasksThroughAZoneOutageAndAPoolsDeletion(t *testing.T) {
	t.Parallel()
	site, ctx := testbed.NewSite(t), t.Context()
	testbed.Must(t, site.AddRegion(ctx, catalog.Declaration{
		Name: "westeurope", HeartbeatTimeout: new(wire.Duration(2 * time.Second)), ReplaceNodesAfter: new(wire.Duration(time.Hour)),
	}))
	a, pool := site.Tenant(t), testbed.PoolSpec("p1", 3, 1)
	pool.VirtualMachineConfiguration.NodePlacement.Policy = wire.Zonal
	testbed.Must(t, a.AddPool(ctx, a.P1.Account, pool))
	testbed.Must(t, a.AddJob(ctx, a.P1.Account, testbed.JobSpec("work", "P1")))
	a.Complete(testbed.TaskSpec("good", "true"))
	flaky := testbed.TaskSpec("bad", "false")
	flaky.Constraints.MaxTaskRetryCount = new(1)
	a.Complete(flaky)
	for i := range 4 {
		a.Queue(testbed.TaskSpec(fmt.Sprint("long", i), "sleep 600"))
	}
	seen := await(t, a, map[string]float64{
		"nodes location=westeurope account=" + a.P1.Account.Name + " pool=p1 zone=2 state=running": 1,
		"nodes state=running": 3, "nodes state=unusable": 0, "usable_nodes pool=p1": 3, "target_nodes pool=p1": 3,
		"tasks pool=p1 state=queued": 1, "tasks state=running": 3, "tasks state=succeeded": 1, "tasks state=failed": 1,
		"task_attempts_total outcome=succeeded": 1, "task_attempts_total outcome=failed": 2, "task_requeues_total": 0,
		"task_queue_wait_seconds": 6, "engine_accepting_calls": 1, "faults_in_force": 0,
	})
	if seen.sum("task_queue_age_seconds pool=p1") <= 0 || seen.sum("commit_duration_seconds") <= 0 {
		t.Errorf("no wait or no commit was timed: %v %v", seen["batchhub_task_queue_age_seconds"], seen["batchhub_commit_duration_seconds"])
	}

	_, err := a.StageFault(ctx, wire.FaultSpec{ID: "outage", Kind: wire.ZoneFault, Location: "westeurope", Zone: "2"})
	testbed.Must(t, err)
	await(t, a, map[string]float64{
		"nodes zone=2 state=unusable": 1, "nodes zone=2 state=running": 0, "usable_nodes": 2, "faults_in_force": 1,
		"tasks state=queued": 2, "task_requeues_total cause=node_lost": 1,
	})

	testbed.Must(t, a.DeletePool(ctx, a.P1, wire.DeallocateRequeue))
	await(t, a, map[string]float64{
		"nodes": -1, "usable_nodes": -1, "tasks state=queued": 4, "task_requeues_total cause=other": 2, "task_attempts_total outcome=requeued": 3,
	})
}

func TestMetricsShowAHubsQueueUntilAWorkerTakesIt(t *testing.T) {
	t.Parallel()
	a := testbed.NewSite(t).Tenant(t)
	h := a.NewHub(wire.HubSpec{})
	h.Begin("greet", "one", nil)
	seen := await(t, a, map[string]float64{"hub_queue_length hub=main queue=instance": 1, "hub_workers": 0, "hub_instances status=pending": 1})
	if seen.sum("hub_queue_wait_seconds queue=instance") <= 0 {
		t.Errorf("no wait was timed: %v", seen["batchhub_hub_queue_wait_seconds"])
	}
	_, err := h.GetWorkItems(t.Context(), &dt.WorkerHello{})
	testbed.Must(t, err)
	await(t, a, map[string]float64{"hub_queue_length": 0, "hub_queue_wait_seconds": 0, "hub_workers hub=main": 1})
}

func TestReplicationLagGrowsOnlyWhileACopyIsCutOffAndTheGuideNamesEverySeries(t *testing.T) {
	t.Parallel()
	a, ctx := testbed.NewSite(t).Tenant(t).WithJob(1, 1), t.Context()
	a.NewHub(wire.HubSpec{})
	standby := wire.NewAccountSpec()
	standby.Name, standby.Location = "standby", "northeurope"
	testbed.Must(t, a.AddAccount(ctx, standby))
	testbed.Must(t, a.AddJob(ctx, standby.ID(), testbed.JobSpec("work", "p1")))
	testbed.Must(t, a.AddFailover(ctx, wire.FailoverSpec{
		Name: "pair", PrimaryJobID: a.Work.String(), StandbyJobID: "northeurope/standby/jobs/work", SyncInterval: wire.Duration(50 * time.Millisecond),
	}))
	storage := wire.StorageSpec{Name: "results", Location: "westeurope", Replication: wire.GRS, SecondaryLocation: "northeurope"}
	testbed.Must(t, a.AddStorage(ctx, storage))
	await(t, a, map[string]float64{
		"storage_replication_lag_seconds storage_account=results": 0, "failover_standby_active": 0, "failover_primary_reachable": 1,
	})

	_, err := a.StageFault(ctx, wire.FaultSpec{ID: "outage", Kind: wire.RegionFault, Location: "northeurope"})
	testbed.Must(t, err)
	_, err = a.PutBlob(ctx, wire.BlobID{Storage: storage.ID(), Container: "out", Name: "late"}, strings.NewReader("text"))
	testbed.Must(t, err)
	const failoverLag, storageLag = "failover_replication_lag_seconds failover=pair", "storage_replication_lag_seconds"
	testbed.Eventually(t, "both copies lag", func() bool {
		seen := scrape(t, a)
		return seen.sum(failoverLag) > 1 && seen.sum(storageLag) > 1 && seen.sum("storage_replication_pending_blobs") == 1
	})
	testbed.Must(t, a.DeleteFault(ctx, "outage"))
	testbed.Eventually(t, "both have caught up, though no task has changed", func() bool {
		seen := scrape(t, a)
		return seen.sum(failoverLag) >= 0 && seen.sum(failoverLag) < 1 && seen.sum(storageLag) == 0
	})

	guide, err := os.ReadFile(filepath.Join(testbed.Root(), "templates", "guides", "monitoring.md"))
	testbed.Must(t, err)
	for name := range scrape(t, a) {
		if short, own := strings.CutPrefix(name, "batchhub_"); own && !strings.Contains(string(guide), "`"+short+"`") {
			t.Errorf("the guide lacks %s", name)
		}
	}
}
