package compatibility_test

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/machine"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// credentials are the secrets whose digests a fixture's engine holds. They open nothing else. Version 0.1.0 has none.
type credentials struct {
	Token   string `json:"token,omitempty"`
	Machine string `json:"machine,omitempty"`
}

var offer = wire.MachineOffer{Name: "bench", Cores: 2, Memory: 8 << 30, Platform: machine.Platform}

func clientWith(t *testing.T, w *testbed.Workspace, token string) *client.Client {
	target := must(launcher.Find(t.Context(), w.Data)).Target()
	target.Token = token
	return client.New(client.Fixed(target), client.DefaultRetryTimeout)
}

func checkCredentials(t *testing.T, w *testbed.Workspace, held credentials) {
	if held == (credentials{}) {
		return
	}
	if who := must(clientWith(t, w, held.Token).Principal(t.Context())); who.Name != "ci" || who.Role != wire.Submitter || !who.Limited() {
		t.Errorf("the named token is now %+v", who)
	}
	if m := must(clientWith(t, w, held.Machine).CheckIn(t.Context(), wire.MachineCheckIn{MachineOffer: offer})).Machine; !m.Drained {
		t.Errorf("the drained machine is now %+v", m)
	}
}
