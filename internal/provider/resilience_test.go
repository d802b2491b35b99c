package provider_test

import (
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestACheckBlockWarnsOfFindingsUntilTheyAreMended(t *testing.T) {
	t.Parallel()
	const config = account + `
resource "batchhub_pool" "main" {
  name           = "p1"
  account_id     = batchhub_account.main.id
  vm_size        = "Standard_D2s_v3"
  fixed_scale    = { target_dedicated_nodes = %d }
  node_placement = { policy = "Zonal" }
}

check "resilience" {
  data "batchhub_resilience" "main" {
    account_id = batchhub_account.main.id
    depends_on = [batchhub_pool.main]
  }

  assert {
    condition     = length(data.batchhub_resilience.main.findings) == 0
    error_message = join("\n", [for f in data.batchhub_resilience.main.findings : "${f.severity} ${f.rule} ${f.resource}: ${f.message}"])
  }
}
`
	w := testbed.NewWorkspace(t)
	w.Configure(config, 1)
	testbed.Contains(t, w.Apply().Succeeds(), "Check block assertion failed",
		"medium single_node_pool westeurope/main/pools/p1: Pool p1 has one node", "two or more")
	w.Configure(config, 2)
	_, applied, _ := strings.Cut(w.Apply().Succeeds(), "Modifying")
	equal(t, "a warning in "+applied, strings.Contains(applied, "Warning"), false)

	w.Configure(`data "batchhub_resilience" "other" { account_id = "westeurope/other" }`)
	w.Plan().Fails("Account westeurope/other does not exist")
}
