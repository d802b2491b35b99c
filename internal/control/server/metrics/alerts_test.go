//go:build cluster

package metrics_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

var (
	rulesDir = filepath.Join(testbed.Root(), "examples", "prometheus")

	alertName     = regexp.MustCompile(`- alert: (\w+)`)
	selector      = regexp.MustCompile(`\b(batchhub_\w+|up\b)(\{[^}]*\})?`)
	templateLabel = regexp.MustCompile(`\$labels\.(\w+)`)
)

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	testbed.Must(t, err)
	return string(text)
}

func TestPromtoolAcceptsTheAlertRulesAndSeesEachQuietAndFiring(t *testing.T) {
	t.Parallel()
	testbed.Contains(t, testbed.Start(t, rulesDir, nil, "promtool", "check", "rules", "alerts.yml").Succeeds(), "SUCCESS")
	testbed.Contains(t, testbed.Start(t, rulesDir, nil, "promtool", "test", "rules", "alerts_test.yml").Succeeds(), "SUCCESS")
	cases := readFile(t, rulesDir, "alerts_test.yml")
	for _, found := range alertName.FindAllStringSubmatch(readFile(t, rulesDir, "alerts.yml"), -1) {
		if name := found[1]; !strings.Contains(cases, "{alertname: "+name+",") || !strings.Contains(cases, `"`+name+`", alertstate="firing"`) {
			t.Errorf("alerts_test.yml should show %s both quiet and firing", name)
		}
	}
}

func TestTheEngineServesEverySeriesAndLabelThatTheAlertRulesName(t *testing.T) {
	t.Parallel()
	a := testbed.NewSite(t).Tenant(t).WithJob(1, 1)
	a.NewHub(wire.HubSpec{})
	addFailover(t, a)
	storage := wire.StorageSpec{Name: "results", Location: "westeurope", Replication: wire.GRS, SecondaryLocation: "northeurope"}
	testbed.Must(t, a.AddStorage(t.Context(), storage))
	p := startPrometheus(t, a)

	rules := p.rules()
	if want := len(alertName.FindAllString(readFile(t, rulesDir, "alerts.yml"), -1)); len(rules) != want || want == 0 {
		t.Fatalf("Prometheus has loaded %d rules of %d", len(rules), want)
	}
	for _, rule := range rules {
		selectors := selector.FindAllString(rule.Query, -1)
		if len(selectors) == 0 {
			t.Errorf("%s reads no series of the engine", rule.Name)
		}
		for _, series := range selectors {
			var found model.Vector
			testbed.Eventually(t, "Prometheus has "+series+" for "+rule.Name, func() bool {
				found = p.query(series)
				return len(found) > 0
			})
			for _, label := range templateLabel.FindAllStringSubmatch(rule.Annotations["summary"]+rule.Annotations["description"], -1) {
				if found[0].Metric[model.LabelName(label[1])] == "" {
					t.Errorf("%s prints the label %s, which %s lacks", rule.Name, label[1], found[0].Metric)
				}
			}
		}
	}
}

func TestPrometheusScrapesAnEngineAndAlertsOnItsOutages(t *testing.T) {
	t.Parallel()
	site, ctx := testbed.NewSite(t), t.Context()
	testbed.Must(t, site.AddRegion(ctx, catalog.Declaration{
		Name: "westeurope", HeartbeatTimeout: new(wire.Duration(3 * time.Second)), ReplaceNodesAfter: new(wire.Duration(time.Hour)),
	}))
	a, pool := site.Tenant(t), testbed.PoolSpec("p1", 3, 1)
	pool.VirtualMachineConfiguration.NodePlacement.Policy = wire.Zonal
	testbed.Must(t, a.AddPool(ctx, a.P1.Account, pool))
	testbed.Must(t, a.AddJob(ctx, a.P1.Account, testbed.JobSpec("work", "p1")))
	for name, commandLine := range map[string]string{"one": "true", "two": "true", "bad": "false"} {
		a.Complete(testbed.TaskSpec(name, commandLine))
	}
	p := startPrometheus(t, a)
	p.awaitValue(`batchhub_usable_nodes{job="batchhub", pool="p1"}`, 3)
	p.awaitValue(`batchhub_task_attempts_total{outcome="succeeded"}`, 2)
	p.awaitValue(`batchhub_task_attempts_total{outcome="failed"}`, 1)
	p.awaitAlerts()

	for _, zone := range []string{"1", "2"} {
		_, err := a.StageFault(ctx, wire.FaultSpec{ID: "zone" + zone, Kind: wire.ZoneFault, Location: "westeurope", Zone: zone})
		testbed.Must(t, err)
	}
	p.awaitAlerts("pending: Pool p1 of "+a.P1.Account.Name+" has under half of its target of nodes.",
		"pending: A staged fault has been in force at "+string(p.query("up")[0].Metric["instance"])+" for two hours.")

	a.Batchhub("stop").Succeeds()
	p.awaitAlerts("pending: No engine of batchhub can be scraped.")
}

func TestPrometheusScrapesOnlyTheAccountsOfItsTokenUntilThatIsRevoked(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	site.Tenant(t).WithJob(2, 1)
	a := site.Tenant(t).WithJob(1, 1)
	p := startPrometheus(t, a, "--account", a.P1.Account.String())
	p.awaitValue("batchhub_usable_nodes", 1)
	a.Batchhub("token", "revoke", "prometheus").Succeeds()
	p.awaitValue("up", 0)
}

// addFailover pairs job "work" with one in North Europe.
func addFailover(t *testing.T, a *testbed.Tenant) {
	t.Helper()
	standby := wire.NewAccountSpec()
	standby.Name, standby.Location = "standby", "northeurope"
	testbed.Must(t, a.AddAccount(t.Context(), standby))
	testbed.Must(t, a.AddJob(t.Context(), standby.ID(), testbed.JobSpec("work", "p1")))
	testbed.Must(t, a.AddFailover(t.Context(), wire.FailoverSpec{
		Name: "pair", PrimaryJobID: a.Work.String(), StandbyJobID: "northeurope/standby/jobs/work",
	}))
}
