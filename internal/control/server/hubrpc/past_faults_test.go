package hubrpc_test

import (
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestOnlyTheEnginesTokenReachesAHubWhoseRegionIsDown(t *testing.T) {
	t.Parallel()
	a := testbed.NewSite(t).Tenant(t)
	h := a.NewHub(wire.HubSpec{})
	h.Begin("any", "one", nil)
	_, err := a.StageFault(t.Context(), wire.FaultSpec{Kind: wire.RegionFault, Location: h.ID.Account.Location})
	testbed.Must(t, err)
	request := &dt.TerminateRequest{InstanceId: "one"}
	withoutToken := metadata.AppendToOutgoingContext(t.Context(), wire.PastFaultsHeader, "true")
	if _, err := h.TerminateInstance(withoutToken, request); status.Code(err) != codes.Unavailable {
		t.Errorf("the hub's key alone gave %v", err)
	}
	_, err = h.TerminateInstance(client.PastFaults(t.Context()), request)
	testbed.Must(t, err)
}
