package provider_test

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestEachKindOfFleetReadsBackAndIsExported(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	w.Configure(`
resource "batchhub_region" "lab" {
  name     = "lab"
  machines = {}
}
resource "batchhub_region" "pods" {
  name  = "pods"
  zones = ["a"]
  kubernetes = {
    config_path = abspath("absent"), context = "c", namespace = "n", image = "i:1", service_account = "s"
    zones = { a = { "topology.kubernetes.io/zone" = "one" } }, engines = ["https://127.0.0.1:1"]
  }
}`)
	w.Apply().Succeeds()
	w.PlanIsEmpty()
}
