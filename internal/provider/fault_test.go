package provider_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// busyLab has a running task on each of its two nodes, one of which is a spot node.
const busyLab = `
resource "batchhub_region" "lab" {
  name                         = "lab"
  zones                        = ["a", "b"]
  zone_resilient_control_plane = false
  heartbeat_timeout            = "2s"
  replace_nodes_after          = "1h"
}` + inLab + `
resource "batchhub_pool" "main" {
  name             = "p1"
  account_id       = batchhub_account.main.id
  vm_size          = "Standard_D2s_v3"
  fixed_scale      = { target_dedicated_nodes = 1, target_low_priority_nodes = 1 }
  node_placement   = { policy = "Zonal" }
  min_usable_nodes = 2
}
resource "batchhub_job" "main" {
  name       = "work"
  account_id = batchhub_account.main.id
  pool_id    = batchhub_pool.main.id
}
resource "batchhub_task_array" "main" {
  name         = "t"
  job_id       = batchhub_job.main.id
  items        = { x = "", y = "" }
  command_line = %q
}
%s`

func startBusyLab(t *testing.T) (*testbed.Workspace, *testbed.Ledger) {
	t.Parallel()
	w, ledger := testbed.NewWorkspace(t), testbed.NewLedger(t)
	w.Configure(busyLab, ledger.Command(), "")
	w.Apply().Succeeds()
	ledger.AwaitStarts(2)
	return w, ledger
}

func TestFaultIsCreatedImportedReplacedAndNotStagedAgainOnceExpired(t *testing.T) {
	t.Parallel()
	const address = "batchhub_fault.main"
	site, ctx := testbed.NewSite(t), t.Context()
	fault := func(duration string) string {
		return accountAndPool + fmt.Sprintf(`
resource "batchhub_fault" "main" {
  kind       = "Node"
  pool_id    = batchhub_pool.main.id
  node_count = 1
  mode       = "partition"
  duration   = %q
}`, duration)
	}
	only := func() wire.Fault {
		faults := must(site.Faults(ctx))
		equal(t, "faults", len(faults), 1)
		return faults[0]
	}
	runSteps(t, site,
		resource.TestStep{Config: fault("PT1H"), ConfigStateChecks: []statecheck.StateCheck{
			has(address, "nodes", knownvalue.ListSizeExact(1)), has(address, "expires_at", knownvalue.NotNull()),
		}},
		imports(address, "kind"),
		resource.TestStep{Config: fault("1s"), ConfigPlanChecks: plans(address, plancheck.ResourceActionReplace)},
		resource.TestStep{
			PreConfig: func() { testbed.Eventually(t, "the fault has expired", func() bool { return !only().InForce }) },
			Config:    fault("PT1S"), ConfigPlanChecks: plansNothing,
		},
		resource.TestStep{
			PreConfig: func() { testbed.Must(t, site.DeleteFault(ctx, only().ID)) },
			Config:    fault("1s"), ConfigPlanChecks: plans(address, plancheck.ResourceActionCreate),
		},
	)
}

func TestAStruckNodesTaskRunsAgainWithoutARetry(t *testing.T) {
	t.Parallel()
	for kind, arguments := range map[string]string{"node": "", "preemption": "", "maintenance": "node_count = 1"} {
		t.Run(kind, func(t *testing.T) {
			w, ledger := startBusyLab(t)
			w.Configure(busyLab, ledger.Command(), fmt.Sprintf(`
resource "batchhub_fault" "main" {
  kind    = %q
  pool_id = batchhub_pool.main.id
  %s
}
output "struck" { value = one(batchhub_fault.main.nodes) }`, kind, arguments))
			w.Apply().Succeeds()
			for _, start := range ledger.Starts("")[:2] {
				if start.Node == w.Output("struck") {
					testbed.Eventually(t, "its task is queued again", func() bool {
						return must(w.Task(t.Context(), wire.TaskID{Job: labJob, Name: start.Task})).ExecutionInfo.RequeueCount == 1
					})
				}
			}
			ledger.OpenAll()
			w.AwaitCounts(labJob, wire.TaskCounts{Succeeded: 2})
			equal(t, "starts", len(ledger.Starts("")), 3)
			w.PlanIsEmpty()
		})
	}
}

func TestAControlPlaneOutageKeepsTheStateAndSparesOtherRegions(t *testing.T) {
	w, ledger := startBusyLab(t)
	const outage = `
resource "batchhub_fault" "main" {
  kind     = "zone"
  location = batchhub_region.lab.name
  zone     = "a"
}`
	const watch = `
data "batchhub_account" "main" { id = batchhub_account.main.id }
output "reachable" { value = data.batchhub_account.main.reachable }
resource "batchhub_account" "elsewhere" {
  name     = "elsewhere"
  location = "East US"
}`
	w.Configure(busyLab, ledger.Command(), outage)
	w.Apply().Succeeds()
	w.Configure(busyLab, ledger.Command(), outage+watch)
	testbed.Contains(t, w.Apply().Succeeds(), "Warning: Region lab is unavailable", "is kept as it was last read", "1 added, 0 changed, 0 destroyed")
	equal(t, "reachable", outputs(w, "reachable"), "false")

	w.Write("other.tf", `resource "batchhub_account" "other" {`+"\n name = \"main\"\n location = \"lab\"\n}")
	w.Terraform("import", "batchhub_account.other", "lab/main").Fails("Region lab takes no calls while zone a is down")
	w.Write("other.tf", "")

	// The change to the job waits for the region, which the same apply brings back.
	w.Configure(strings.Replace(busyLab, `name       = "work"`, "name = \"work\"\npriority = 5", 1), ledger.Command(), watch)
	testbed.Contains(t, w.Apply().Succeeds(), "0 added, 1 changed, 1 destroyed")
	w.Terraform("refresh").Succeeds()
	equal(t, "reachable", outputs(w, "reachable"), "true")
}

func TestDestroyWorksUnderAFaultThatOutlastsIt(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]wire.FaultSpec{
		"control-plane outage": {Kind: wire.ZoneFault, Location: "lab", Zone: "a"},
		"partition":            {Kind: wire.NodeFault, PoolID: labPool.String(), NodeCount: new(2), Mode: wire.Partition},
		"throttle":             {Kind: wire.ThrottleFault, AccountID: labAccount.String(), CallsPerSecond: new(1)},
	} {
		t.Run(name, func(t *testing.T) {
			w, _ := startBusyLab(t)
			must(w.StageFault(t.Context(), fault))
			testbed.Contains(t, w.Destroy().Succeeds(), "5 destroyed")
			w.AwaitNoProcess()
		})
	}
}

func TestAnEngineThatAllowsNoFaultsRefusesThemAtPlan(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	w.Batchhub("serve")
	testbed.Eventually(t, "the engine runs", func() bool {
		_, held := w.Data.Holder(datadir.Engine)
		return held
	})
	w.Configure(account + `
resource "batchhub_fault" "main" {
  kind       = "throttle"
  account_id = batchhub_account.main.id
}`)
	w.Plan().Fails("batchhub serve --allow-faults")
}

// countedWork notes each run of its tasks in a ledger. Its pool has a random name, so that a second create would make a second pool.
const countedWork = account + `
resource "batchhub_pool" "main" {
  name_prefix = "p-"
  account_id  = batchhub_account.main.id
  vm_size     = "Standard_D2s_v3"
  fixed_scale = { target_dedicated_nodes = 2 }
  depends_on  = [batchhub_fault.main]
}
resource "batchhub_job" "main" {
  name       = "work"
  account_id = batchhub_account.main.id
  pool_id    = batchhub_pool.main.id
}
resource "batchhub_task" "main" {
  name                = "single"
  job_id              = batchhub_job.main.id
  command_line        = %[1]q
  wait_for_completion = true
}
resource "batchhub_task_array" "main" {
  name                = "t"
  job_id              = batchhub_job.main.id
  items               = { x = "", y = "" }
  command_line        = %[1]q
  wait_for_completion = true
}
resource "batchhub_fault" "main" {
  kind             = "throttle"
  account_id       = batchhub_account.main.id
  calls_per_second = %[2]d
}
resource "batchhub_region" "lab" { name = "lab" }
`

func applyExactlyOnce(t *testing.T, w *testbed.Workspace, callsPerSecond int) {
	ledger, ctx := testbed.NewLedger(t), client.PastFaults(t.Context())
	ledger.OpenAll()
	w.Configure(countedWork, ledger.Command(), callsPerSecond)
	testbed.Contains(t, w.Apply().Succeeds(), "7 added")
	equal(t, "pools, jobs, tasks, faults and runs", fmt.Sprint(len(must(w.Pools(ctx, mainAccount))), len(must(w.Jobs(ctx, mainAccount))),
		len(must(w.Tasks(ctx, mainJob))), len(must(w.Faults(ctx))), len(ledger.Starts(""))), "1 1 3 1 3")
	w.PlanIsEmpty()
	testbed.Contains(t, w.Destroy().Succeeds(), "7 destroyed")
}

func TestAnApplyAgainstAThrottledAccountMakesEverythingOnce(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	var refusals sync.Map
	through(t, w, func(w http.ResponseWriter, r *http.Request, engine http.Handler) {
		reply := httptest.NewRecorder()
		engine.ServeHTTP(reply, r)
		if reply.Header().Get("Retry-After") != "" {
			refusals.Store(reply.Code, true)
		}
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	})
	applyExactlyOnce(t, w, 2)
	for _, status := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable} {
		_, met := refusals.Load(status)
		equal(t, fmt.Sprint("met ", status), met, true)
	}
}

func TestAnApplyWhoseRepliesAreDroppedAfterTheWriteMakesEverythingOnce(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	var dropped sync.Map
	through(t, w, func(w http.ResponseWriter, r *http.Request, engine http.Handler) {
		call := fmt.Sprint(r.Method, r.URL, r.ContentLength)
		if _, again := dropped.LoadOrStore(call, true); again || r.Method == http.MethodGet {
			engine.ServeHTTP(w, r)
			return
		}
		engine.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	})
	applyExactlyOnce(t, w, 10000)
}
