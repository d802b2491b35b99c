package provider_test

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func orchestration(name string, arguments ...string) string {
	return fmt.Sprintf(`
resource "batchhub_orchestration" "main" {
  task_hub_id = batchhub_task_hub.main.id
  name        = %q
  %s
}
output "result" { value = batchhub_orchestration.main.output }
`, name, strings.Join(arguments, "\n  "))
}

const waits = "wait_for_completion = true"

func instancesInMainHub(t *testing.T, site *testbed.Site) (total int) {
	for _, count := range must(site.Hub(t.Context(), mainHub)).Load.Counts {
		total += count
	}
	return total
}

func TestAnOrchestrationIsCreatedImportedAndReplacedOnlyByAnInputThatMeansSomethingElse(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	step := func(action plancheck.ResourceActionType, input string) resource.TestStep {
		return resource.TestStep{
			Config:           account + hubWith() + orchestration("echo", `instance_id = "A/b c"`, fmt.Sprintf("input = %q", input)),
			ConfigPlanChecks: plans("batchhub_orchestration.main", action),
			PostApplyFunc:    func() { equal(t, "instances", instancesInMainHub(t, site), 1) },
		}
	}
	runSteps(t, site,
		step(plancheck.ResourceActionCreate, `{"a":100,"id":9007199254740993}`),
		imports("batchhub_orchestration.main"),
		step(plancheck.ResourceActionNoop, `{ "id": 9007199254740993.0, "\u0061": 1e2 }`),
		step(plancheck.ResourceActionReplace, `{"a":100,"id":9007199254740992}`),
		resource.TestStep{Config: account + hubWith(), PostApplyFunc: func() { equal(t, "instances", instancesInMainHub(t, site), 0) }},
	)
}

func TestAnOrchestrationNeitherAdoptsNorDestroysSomeoneElsesInstance(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	w.Configure("%s", account+hubWith()+orchestration("echo", `instance_id = "one"`))
	w.Apply().Succeeds()
	inMainHub(t, w.Site, func(in *client.Instances) error {
		err := in.Terminate(t.Context(), "one", "")
		_, purgeErr := in.Purge(t.Context(), "one")
		return cmp.Or(err, purgeErr)
	})
	startInstance(t, w.Site, "one", "echo")
	w.Destroy("-refresh=false", "-target=batchhub_orchestration.main").Succeeds()
	w.Apply().Fails("has an instance one already, which is pending", "import westeurope/main/hubs/main/instances/one")
	equal(t, "pending", must(w.Hub(t.Context(), mainHub)).Load.Counts["pending"], 1)
}

func TestAWaitForAnOrchestrationSurvivesAnInterruptionAndTheEnginesDeath(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	writeWorker(w)
	w.Configure("%s", accountAndPool+hubWith(goWorkers)+orchestration("await", `instance_id = "one"`, waits))
	first := w.Apply()
	awaitHub(t, w.Site, "runs the instance", func(hub *wire.Hub) bool { return hub.Load.Counts["running"] == 1 })
	first.Signal(os.Interrupt)
	testbed.Contains(t, first.Wait().Output(), "the next apply waits for it again")

	second := w.Apply()
	testbed.Eventually(t, "the apply waits", func() bool { return second.Ended() || strings.Contains(second.Output(), "Modifying...") })
	w.Kill(datadir.Engine)
	inMainHub(t, w.Site, func(in *client.Instances) error { return in.Raise(t.Context(), "one", "go", `{"b": 1, "a": 2}`) })
	testbed.Contains(t, second.Succeeds(), "0 added, 1 changed, 0 destroyed")
	equal(t, "result", outputs(w, "result"), `{"b": 1, "a": 2}`)
	w.PlanIsEmpty()
}

func TestAWaitForAnOrchestrationEndsWithTheCauseOfItsFailure(t *testing.T) {
	for name, test := range map[string]struct{ workers, limit, cause string }{
		"it fails":             {goWorkers, "1h", "of fail failed. StockError: no paper is left"},
		"its workers crash":    {`workers = { pool_id = batchhub_pool.main.id, command_line = "sh -c 'echo no SDK >&2; exit 3'" }`, "1h", "no SDK"},
		"their pool is absent": {`workers = { pool_id = "westeurope/main/pools/absent", command_line = "true" }`, "1h", "absent, does not exist"},
		"it has no workers":    {"", "3s", "No worker is connected to task hub main"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := testbed.NewWorkspace(t)
			writeWorker(w)
			w.Configure("%s", accountAndPool+hubWith(test.workers)+orchestration("fail", waits, fmt.Sprintf("timeouts = { create = %q }", test.limit)))
			w.Apply().Fails(test.cause)
			w.Configure("%s", accountAndPool+hubWith(goWorkers)+orchestration("echo", waits))
			w.Apply().Succeeds()
			equal(t, "result and instances", fmt.Sprint(w.Output("result"), " ", instancesInMainHub(t, w.Site)), "null 1")
		})
	}
}

func TestPlanAndDestroyOfAnOrchestrationWorkWhileItsRegionIsDown(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	w.Configure("%s", account+hubWith()+orchestration("await"))
	w.Apply().Succeeds()
	must(w.StageFault(t.Context(), wire.FaultSpec{Kind: "region", Location: "westeurope"}))
	testbed.Contains(t, w.Plan("-detailed-exitcode").Succeeds(), "Region westeurope is unavailable")
	testbed.Contains(t, w.Batchhub("hub", "instances").Succeeds(), "await pending")
	testbed.Contains(t, w.Destroy().Succeeds(), "3 destroyed")
}
