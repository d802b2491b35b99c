package provider_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/keycheck"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfconfig"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestAMisspeltNestedKeyDrawsOneWarningAtItsOwnBlock(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	w.Write("pools.tf", `resource "batchhub_pool" "misspelt" {
  count          = 2
  name           = "a${count.index}"
  account_id     = batchhub_account.main.id
  vm_size        = "Standard_D2s_v3"
  fixed_scale    = { target_dedicated_nodes = 0 }
  node_placement = { polcy = "Zonal" }
}

resource "batchhub_pool" "right" {
  count          = 2
  name           = "b${count.index}"
  account_id     = batchhub_account.main.id
  vm_size        = "Standard_D2s_v3"
  fixed_scale    = { target_dedicated_nodes = 0 }
  node_placement = { policy = "Zonal" }
}
`)
	w.Write("terraform.tfvars", `timeouts = { raed = "1m" }`)
	w.Configure(`
variable "timeouts" {}

provider "batchhub" {
  alias = "other"
}

resource "batchhub_account" "other" {
  provider = batchhub.other
  name     = "other"
  location = "West Europe"
  timeouts = var.timeouts
}
` + account)
	parent, name := filepath.Split(w.Dir)
	validated := testbed.Start(t, parent, w.Environment, must(testbed.TerraformPath()), "-chdir="+name, "validate").Succeeds()
	for _, output := range []string{validated, w.Apply().Succeeds()} {
		output = strings.Join(strings.Fields(output), " ")
		testbed.Contains(t, output,
			`Warning: Unknown key "polcy" in pools.tf, line 7 with batchhub_pool.misspelt, on pools.tf line 7`,
			`In batchhub_pool.misspelt, node_placement has no key "polcy", so Terraform drops it. Did you mean "policy"?`,
			`Warning: Unknown key "raed" in terraform.tfvars, line 1 with batchhub_account.other`)
		equal(t, "warnings in "+output, strings.Count(output, "Unknown key")+strings.Count(output, "similar warning"), 2)
	}
}

func TestAMisspeltLimitSandboxOrFleetKeyIsFound(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testbed.Must(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(`
resource "batchhub_task" "main" {
  resources = { memroy = "1GiB" }
  container = { image_name = "tool", registry = { username = "me" } }
}
resource "batchhub_pool" "main" {
  host_paths              = [{ path = "/data", writeable = true }]
  container_configuration = { container_registries = [{ user_assigned_identity_id = "x" }] }
}
resource "batchhub_region" "main" {
  machines   = { join_token_versions = 2 }
  kubernetes = { image = "agent", serviceaccount = "s", zones = { any = { label = "goes" } } }
  nomad      = { address = "a", nodepool = "p" }
}`), 0o600))
	schemas := keycheck.SchemasOf(t.Context(), providerserver.NewProtocol6(provider.New(""))())
	var found string
	for _, f := range keycheck.Scan(tfconfig.Load(tfconfig.Configuration{Dir: dir, Source: version.Source}), schemas) {
		found += f.Detail()
	}
	testbed.Contains(t, found, `Did you mean "memory"?`, `Did you mean "user_name"?`, `Did you mean "writable"?`, `no key "user_assigned_identity_id"`,
		`Did you mean "join_token_version"?`, `Did you mean "service_account"?`, `Did you mean "node_pool"?`)
	lacks(t, found, `"any"`, `"label"`)
}

// Each folder also gets a misspelt key, to show that the scan could read it.
func TestNoExampleHasAnUnknownKey(t *testing.T) {
	t.Parallel()
	schemas, root := keycheck.SchemasOf(t.Context(), providerserver.NewProtocol6(provider.New(""))()), t.TempDir()
	testbed.Must(t, os.CopyFS(root, os.DirFS(examples)))
	testbed.Must(t, filepath.WalkDir(root, func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		probe := filepath.Join(dir, "probe.tf")
		text := `resource "batchhub_pool" "probe" { node_placement = { polcy = "Zonal" } }`
		testbed.Must(t, os.WriteFile(probe, []byte(text), 0o600))
		var found []string
		for _, f := range keycheck.Scan(tfconfig.Load(tfconfig.Configuration{Dir: dir, Source: version.Source}), schemas) {
			found = append(found, f.Summary())
		}
		equal(t, "keys in "+dir, strings.Join(found, "; "), `Unknown key "polcy" in probe.tf, line 1`)
		return os.Remove(probe)
	}))
}
