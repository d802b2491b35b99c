package provider_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

var wholeConfiguration = regexp.MustCompile("(?s)```terraform\n(terraform \\{.*?)```")

func TestTheConfigurationsOnPagesForNewcomersApply(t *testing.T) {
	t.Parallel()
	for page, want := range map[string][2]string{"README.md": {"greeting", "hello from node-"}, "templates/guides/azurerm.md": {"state", "ready"}} {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			w := testbed.NewWorkspace(t)
			w.Write("main.tf", string(wholeConfiguration.FindSubmatch(must(os.ReadFile(filepath.Join(testbed.Root(), page))))[1]))
			w.Terraform("init").Succeeds()
			w.Apply().Succeeds()
			testbed.Contains(t, outputs(w, want[0]), want[1])
			w.PlanIsEmpty()
		})
	}
}
