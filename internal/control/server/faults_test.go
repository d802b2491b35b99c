package server_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func wantRetryAfter(t *testing.T, reply testbed.Reply) {
	t.Helper()
	if got := reply.Header.Get("Retry-After"); got != "1" {
		t.Errorf("status %d came with Retry-After %q, want 1", reply.Status, got)
	}
}

func TestAThrottledAccountAnswers429And503WithRetryAfter(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	a, neighbour := site.Tenant(t).WithJob(0, 1), site.Tenant(t)
	fault, err := a.StageFault(t.Context(), wire.FaultSpec{Kind: wire.ThrottleFault, AccountID: a.P1.Account.String(), CallsPerSecond: new(1)})
	testbed.Must(t, err)
	for _, want := range []struct {
		status int
		code   string
	}{{429, "TooManyRequests"}, {503, "ServerBusy"}} {
		var reply testbed.Reply
		testbed.Eventually(t, "a call is refused", func() bool {
			reply = a.REST.Get("/jobs")
			return reply.Status != http.StatusOK
		})
		wantRetryAfter(t, reply.Refuses(want.status, want.code, "throttled to 1 call a second by fault "+fault.ID))
	}
	neighbour.REST.Get("/jobs").Is(200)
	a.Queue(testbed.TaskSpec("retried", "true"))
	a.REST.Do(http.MethodDelete, "/jobs/work/tasks/retried", "").Is(200)

	testbed.Must(t, a.DeleteFault(t.Context(), fault.ID))
	for range 3 {
		a.REST.Get("/jobs").Is(200)
	}
}

func TestOnlyAControlPlaneThatIsNotZoneResilientGoesDownWithItsFirstZone(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	region := catalog.Declaration{Name: "westeurope", ZoneResilientControlPlane: new(true)}
	testbed.Must(t, site.AddRegion(t.Context(), region))
	a := site.Tenant(t).WithJob(0, 1)
	takeDown := func(zone string) *wire.Fault {
		fault, err := a.StageFault(t.Context(), wire.FaultSpec{Kind: wire.ZoneFault, Location: region.Name, Zone: zone})
		testbed.Must(t, err)
		return fault
	}
	first := takeDown("1")
	takeDown("2")
	a.REST.Get("/jobs").Is(200)

	region.ZoneResilientControlPlane = new(false)
	testbed.Must(t, site.UpdateRegion(t.Context(), region))
	wantRetryAfter(t, a.REST.Get("/jobs").Refuses(503, "RegionUnavailable", "while zone 1 is down"))
	a.REST.Post("/jobs/work/tasks", `{"id": "t", "commandLine": "true"}`).Refuses(503, "RegionUnavailable")
	a.REST.Get("/jobs", wire.PastFaultsHeader+": true").Refuses(503, "RegionUnavailable") // That takes the engine's token.
	if _, err := a.Account(client.ReportingOutages(t.Context()), a.P1.Account); !wire.HasCode(err, wire.RegionUnavailable) {
		t.Errorf("reading the account gave %v", err)
	}
	a.REST.Do(http.MethodDelete, "/pools/p1", "").Is(202)

	testbed.Must(t, a.DeleteFault(t.Context(), first.ID))
	a.REST.Get("/jobs/work/tasks/t").Refuses(404, "TaskNotFound")
}

func TestALostNodeCannotBeRestartedButCanBeRemoved(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	testbed.Must(t, site.AddRegion(t.Context(), catalog.Declaration{
		Name: "westeurope", HeartbeatTimeout: new(wire.Duration(time.Second)), ReplaceNodesAfter: new(wire.Duration(time.Hour)),
	}))
	a := site.Tenant(t)
	id, node, _ := occupiedNode(t, a)
	_, err := a.StageFault(t.Context(), wire.FaultSpec{Kind: wire.NodeFault, PoolID: a.P1.String()})
	testbed.Must(t, err)
	a.AwaitTask(a.Work, "t", wire.TaskActive)
	a.REST.Post(node+"/reboot", "").Refuses(409, "NodeStateUnusable")
	a.REST.Post("/pools/p1/removenodes", `{"nodeList": ["`+id+`"]}`).Is(202)
	a.REST.Get(node).Refuses(404, "NodeNotFound")
}
