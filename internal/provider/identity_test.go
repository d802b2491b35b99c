package provider_test

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestAnIdentityTakesAnySpellingAndRefusesAnIDInPlaceOfAName(t *testing.T) {
	t.Parallel()
	identities.require(t)
	w := testbed.NewWorkspace(t)
	w.NewJob(0, 1)
	const config = `
resource "batchhub_job" "main" {
  name       = "work"
  account_id = "westeurope/main"
  pool_id    = "westeurope/main/pools/p1"
  priority   = %d
}
import {
  to       = batchhub_job.main
  identity = { location = "West Europe", account = %q, name = "WORK" }
}`
	w.Configure(config, 0, "westeurope/main")
	w.Plan().Fails(`identity has account = "westeurope/main"`)
	w.Configure(config, 0, "Main")
	testbed.Contains(t, w.Apply().Succeeds(), "1 imported, 0 added, 0 changed")
	w.Configure(config, 1, "Main")
	testbed.Contains(t, w.Apply().Succeeds(), "1 changed")
	w.PlanIsEmpty()
}
