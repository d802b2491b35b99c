//go:build vm

package testbed

import (
	"fmt"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
)

// RemoteSite is an engine that the test runs elsewhere. Only the methods that call its APIs work.
func RemoteSite(tb testing.TB, locate client.Locator) *Site {
	return &Site{tb: tb, Client: client.New(locate, waitTimeout)}
}

// RemoteNomad configures one Nomad agent for a machine of its own, as server and client of datacenter dc1 at 127.0.0.1:4646.
func RemoteNomad(dataDir string) string {
	const http, rpc, serf = 4646, 4647, 4648
	return fmt.Sprintf(nomadCommon+nomadServer+nomadClient, "only", "dc1", dataDir, http, rpc, serf, "default", rpc)
}
