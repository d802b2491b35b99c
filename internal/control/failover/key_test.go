package failover_test

import (
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/sharedkey"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestAConnectionEndsWithTheFailoverWhoseKeyOpenedIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	conn := testbed.Hold(t, r.endpoint.Endpoint+"/jobs?api-version="+wire.APIVersion, func(request *http.Request) {
		sharedkey.Sign(request, r.endpoint.Account, r.endpoint.Key, time.Now())
	})
	testbed.Must(t, r.standby.DeleteFailover(t.Context(), name))
	testbed.AwaitClosed(t, map[string]net.Conn{"a deleted failover's key": conn})
}
