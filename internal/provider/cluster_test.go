//go:build cluster

package provider_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// The demo's configuration stays as it is, but for the regions that its accounts now wait for.
const clusterRegions = `
resource "batchhub_region" "site" {
  for_each = toset(["westeurope", "eastus"])

  name = each.key
  %s
}
`

func TestTheDemoAndAPoolReplacementRunOnNomadWithPostgresAndTLS(t *testing.T) {
	cluster := testbed.Nomad(t, "east", "west", "north")
	fleet := fmt.Sprintf(`nomad = { address = %q, datacenters = { 1 = "east", 2 = "west", 3 = "north" } }`, cluster.Address)
	runDemoAndReplacePool(t, fleet, func() int { return len(cluster.JobIDs()) }, "--database", testbed.Postgres(t).URL)
}

// runDemoAndReplacePool serves an engine with TLS and any more flags. fleet is the regions' argument, and held counts what the cluster holds.
func runDemoAndReplacePool(t *testing.T, fleet string, held func() int, flags ...string) {
	w := demoOn(t, fleet)
	served := w.ServeTLS(testbed.NewAuthority(t), append(flags, "--data-dir", string(w.Data))...)
	w.Environment = append(w.Environment, served.Environment()...)
	applyDemoAndReplacePool(t, w, held)
}

func demoOn(t *testing.T, fleet string) *testbed.Workspace {
	w := inScenario(t, "demo")
	w.Write("cluster.tf", fmt.Sprintf(clusterRegions, fleet))
	w.Write("cluster_override.tf", `module "region" { location = batchhub_region.site[each.key].name }`)
	return w
}

func applyDemoAndReplacePool(t *testing.T, w *testbed.Workspace, held func() int) {
	source, ledger := t.TempDir(), testbed.NewLedger(t)
	w.Environment = append(w.Environment, "TF_VAR_source_dir="+source)
	for _, file := range []string{"one/a.go", "one/deep/b.go", "two/c.go"} {
		testbed.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(source, file)), 0o750))
		testbed.Must(t, os.WriteFile(filepath.Join(source, file), []byte("package p\n\n"), 0o600))
	}
	w.Apply().Succeeds()
	for _, region := range []string{"westeurope", "eastus"} {
		gather := w.AwaitTask(wire.JobID{Account: wire.NewAccountID(region, "demo"), Name: "work"}, "gather", wire.TaskComplete)
		equal(t, region, string(gather.Extra.Output.Stdout.Data), "3 files, 6 lines, 93 bytes compressed\n")
	}

	job := wire.JobID{Account: wire.NewAccountID("westeurope", "demo"), Name: "work"}
	testbed.Must(t, w.AddTask(t.Context(), job, testbed.TaskSpec("long", ledger.Command())))
	before := ledger.AwaitStarts(1)[0]
	testbed.Contains(t, w.Apply(`-var=zonal_regions=["westeurope"]`).Succeeds(), "will be replaced", "1 running and 0 queued tasks")
	ledger.OpenAll()
	w.AwaitTask(job, "long", wire.TaskComplete)
	if ends := ledger.Ends("long"); len(ends) != 1 || ends[0].Pool == before.Pool {
		t.Errorf("the task began on %s, and ended %+v", before.Pool, ends)
	}
	equal(t, "the cluster runs the nodes", held() > 0, true)

	w.Destroy(`-var=zonal_regions=["westeurope"]`).Succeeds()
	testbed.Eventually(t, "the cluster holds nothing", func() bool { return held() == 0 })
}
