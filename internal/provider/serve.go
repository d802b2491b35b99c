package provider

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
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
		served <- providerserver.Serve(context.Background(), func() provider.Provider { return p }, providerserver.ServeOpts{Address: version.Source})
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
