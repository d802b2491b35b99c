package provider_test

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestMain(m *testing.M) {
	if slices.Contains(os.Args, workerArgument) {
		serveHub()
	}
	cli, err := testbed.TerraformPath()
	if err != nil {
		log.Fatal(err)
	}
	environment := map[string]string{"TF_ACC_TERRAFORM_PATH": cli, "CHECKPOINT_DISABLE": "1", "TF_CLI_CONFIG_FILE": os.DevNull}
	if filepath.Base(cli) == "tofu" {
		environment["TF_ACC_PROVIDER_HOST"], environment["TF_ACC_PROVIDER_NAMESPACE"] = "registry.opentofu.org", "hashicorp"
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "BATCHHUB_") {
			environment[name] = ""
		}
	}
	for name, value := range environment {
		if err := os.Setenv(name, value); err != nil {
			log.Fatal(err)
		}
	}
	// These tests often wait for an engine, so one more than there are cores keeps the cores busy. -parallel overrides it.
	if err := flag.Set("test.parallel", strconv.Itoa(runtime.GOMAXPROCS(0)+1)); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// The objects that most tests begin with.
const (
	account = `
resource "batchhub_account" "main" {
  name     = "main"
  location = "West Europe"
}
`
	accountAndPool = account + `
resource "batchhub_pool" "main" {
  name               = "p1"
  account_id         = batchhub_account.main.id
  vm_size            = "Standard_D2s_v3"
  max_tasks_per_node = 4
  fixed_scale        = { target_dedicated_nodes = 1 }
}
`
	accountPoolAndJob = accountAndPool + `
resource "batchhub_job" "main" {
  name       = "work"
  account_id = batchhub_account.main.id
  pool_id    = batchhub_pool.main.id
}
`
)

var (
	mainAccount = wire.AccountID{Location: "westeurope", Name: "main"}
	mainPool    = wire.PoolID{Account: mainAccount, Name: "p1"}
	mainJob     = wire.JobID{Account: mainAccount, Name: "work"}
)

// runSteps drives the provider in this process, with terraform-plugin-testing.
// After each step, that also checks that a second plan is empty.
func runSteps(t *testing.T, site *testbed.Site, steps ...resource.TestStep) {
	t.Helper()
	for i := range steps {
		if steps[i].Config != "" {
			steps[i].Config = fmt.Sprintf("provider \"batchhub\" {\n  data_dir = %q\n}\n", site.Data) + steps[i].Config
		}
	}
	resource.UnitTest(t, resource.TestCase{
		ProtoV6ProviderFactories: map[string]func() (tfprotov6.ProviderServer, error){
			"batchhub": providerserver.NewProtocol6WithError(provider.New(testbed.Binary(t))),
		},
		Steps: steps,
	})
}

func plans(address string, action plancheck.ResourceActionType) resource.ConfigPlanChecks {
	return resource.ConfigPlanChecks{PreApply: []plancheck.PlanCheck{plancheck.ExpectResourceAction(address, action)}}
}

var plansNothing = resource.ConfigPlanChecks{PreApply: []plancheck.PlanCheck{plancheck.ExpectEmptyPlan()}}

func imports(address string, ignored ...string) resource.TestStep {
	return resource.TestStep{ResourceName: address, ImportState: true, ImportStateVerify: true, ImportStateVerifyIgnore: ignored}
}

// outputs prints the root module's outputs, with a space between them.
func outputs(w *testbed.Workspace, names ...string) string {
	var values []string
	for _, name := range names {
		values = append(values, fmt.Sprint(w.Output(name)))
	}
	return strings.Join(values, " ")
}

func awaitPool(t *testing.T, site *testbed.Site, id wire.PoolID, what string, holds func(*wire.Pool) bool) {
	t.Helper()
	testbed.Eventually(t, "pool "+id.Name+" "+what, func() bool { return holds(must(site.Pool(t.Context(), id))) })
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// must gives the value of a call that has to succeed.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
