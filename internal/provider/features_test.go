package provider_test

import (
	"context"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"golang.org/x/mod/semver"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// feature gives the first version of each CLI that has it.
type feature map[string]string

var (
	writeOnlyArguments = feature{"Terraform": "v1.11", "OpenTofu": "v1.11"}
	identities         = feature{"Terraform": "v1.12", "OpenTofu": "v1.12"}
	queries            = feature{"Terraform": "v1.14"}
	actions            = feature{"Terraform": "v1.14"}
)

// cliVersion is like "OpenTofu" and "v1.11.5".
var cliVersion = sync.OnceValues(func() (product, version string) {
	words := strings.Fields(string(must(exec.CommandContext(context.Background(), must(testbed.TerraformPath()), "version").Output())))
	return words[0], words[1]
})

func (f feature) supported() bool {
	product, version := cliVersion()
	return f[product] != "" && semver.Compare(semver.MajorMinor(version), f[product]) >= 0
}

func (f feature) require(t *testing.T) {
	t.Helper()
	if !f.supported() {
		product, version := cliVersion()
		t.Skipf("%s %s lacks this feature", product, version)
	}
}
