package provider

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfconfig"
)

const parentCheckInterval = 250 * time.Millisecond

// Serve is the plugin's process.
//
// When Terraform is killed outright, its calls are cancelled but its plugins
// are left running. This one lets those calls clean up, and then exits.
func Serve(executable string) error {
	reducePlanCost()
	p := &batchhub{executable: executable}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // Logging to a dead Terraform must not end the cleanup.
	served := make(chan error, 1)
	go func() {
		served <- tf6server.Serve(version.Source, func() tfprotov6.ProviderServer {
			return &checkedServer{fullServer: newFoldingServer(p), configuration: runningConfiguration()}
		})
	}()
	for parent := os.Getppid(); os.Getppid() == parent; {
		select {
		case err := <-served:
			return err
		case <-time.After(parentCheckInterval):
		}
	}
	p.changing.Lock()
	return nil
}

// runningConfiguration is the one that the plugin was started for. A plugin inherits the root module as its directory, also with -chdir.
//
// The protocol does not tell Terraform from OpenTofu, and only Linux shows the parent's program.
// Elsewhere, a folder that has .tofu files is taken to be OpenTofu's.
func runningConfiguration() tfconfig.Configuration {
	parent, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", os.Getppid()))
	isTerraform := err == nil && strings.HasPrefix(filepath.Base(parent), "terraform")
	return tfconfig.Configuration{Dir: ".", DataDir: os.Getenv("TF_DATA_DIR"), Tofu: !isTerraform, Source: version.Source}
}

// reducePlanCost halves the cost of a large plan. By default the framework writes trace
// logs for Terraform to throw away, and its garbage is collected every few megabytes.
func reducePlanCost() {
	if !slices.ContainsFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "TF_LOG") }) {
		for _, name := range []string{"TF_LOG_SDK", "TF_LOG_SDK_PROTO", "TF_LOG_SDK_FRAMEWORK"} {
			_ = os.Setenv(name, "WARN") // The names are valid.
		}
	}
	debug.SetGCPercent(400)
}
