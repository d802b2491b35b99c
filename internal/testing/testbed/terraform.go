package testbed

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
)

// Header is what a root module needs before it can use the provider.
const Header = `terraform {
  required_providers {
    batchhub = { source = "` + version.Source + `" }
  }
}
`

// TerraformPath is the CLI that TF_ACC_TERRAFORM_PATH names, or else the one on PATH.
func TerraformPath() (string, error) {
	for _, name := range []string{os.Getenv("TF_ACC_TERRAFORM_PATH"), "terraform", "tofu"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("these tests need terraform or tofu on PATH; %q installs one", "make test")
}

// Workspace is a Site in which Terraform runs the real plugin.
type Workspace struct {
	*Site
	// Environment is added to that of each Terraform command.
	Environment []string
}

// NewWorkspace installs the provider into a mirror, so that "terraform init" needs no network.
func NewWorkspace(tb testing.TB) *Workspace {
	tb.Helper()
	w := &Workspace{Site: NewSite(tb)}
	config := filepath.Join(w.Dir, "terraformrc")
	mirror, err := installInMirror()
	Must(tb, err)
	w.Write("terraformrc", fmt.Sprintf("provider_installation {\n  filesystem_mirror { path = %q }\n}\n", mirror))
	w.Environment = []string{"TF_CLI_CONFIG_FILE=" + config, "CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0", "TF_CLI_ARGS=-no-color"}
	return w
}

// Write makes or replaces a file.
func (w *Workspace) Write(name, text string) {
	w.tb.Helper()
	Must(w.tb, os.WriteFile(filepath.Join(w.Dir, name), []byte(text), 0o600))
}

// Configure replaces the configuration, which gets the Header.
func (w *Workspace) Configure(format string, args ...any) {
	w.tb.Helper()
	w.Write("main.tf", Header+fmt.Sprintf(format, args...))
	if _, err := os.Stat(filepath.Join(w.Dir, ".terraform")); err != nil {
		w.Terraform("init").Succeeds()
	}
}

// Terraform starts the CLI.
func (w *Workspace) Terraform(args ...string) *Process {
	w.tb.Helper()
	path, err := TerraformPath()
	Must(w.tb, err)
	return Start(w.tb, w.Dir, w.Environment, path, args...)
}

// Plan starts "terraform plan".
func (w *Workspace) Plan(args ...string) *Process {
	w.tb.Helper()
	return w.Terraform(append([]string{"plan"}, args...)...)
}

// Apply starts "terraform apply".
func (w *Workspace) Apply(args ...string) *Process {
	w.tb.Helper()
	return w.Terraform(append([]string{"apply", "-auto-approve"}, args...)...)
}

// Destroy starts "terraform destroy".
func (w *Workspace) Destroy(args ...string) *Process {
	w.tb.Helper()
	return w.Terraform(append([]string{"destroy", "-auto-approve"}, args...)...)
}

// PlanIsEmpty checks that Terraform has nothing to change.
func (w *Workspace) PlanIsEmpty(args ...string) {
	w.tb.Helper()
	w.Plan(append(args, "-detailed-exitcode")...).Succeeds()
}

// Output reads one of the root module's outputs as JSON would decode it.
func (w *Workspace) Output(name string) any {
	w.tb.Helper()
	var state struct {
		Outputs map[string]struct {
			Value any `json:"value"`
		} `json:"outputs"`
	}
	text, err := os.ReadFile(filepath.Join(w.Dir, "terraform.tfstate"))
	Must(w.tb, err)
	Must(w.tb, json.Unmarshal(text, &state))
	return state.Outputs[name].Value
}
