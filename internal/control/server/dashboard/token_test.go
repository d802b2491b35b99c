package dashboard_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/dashboard"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// as is the rig with a pass of another token.
func (r *rig) as(token string) *rig {
	r.t.Helper()
	signedIn := *r
	signedIn.pass = r.REST.Do(http.MethodPost, dashboard.PassPath, "", "Authorization: Bearer "+token).Is(http.StatusCreated).At("pass")
	return &signedIn
}

// addForeignAccount adds one that has something for every view, all of which has "foreign" in its id or its name.
func (r *rig) addForeignAccount() *rig {
	r.t.Helper()
	other := rigOf(r.t, r.Site, r.TenantOf(r.t, r.NewAccount("foreign")))
	other.WithJob(1, 1).Complete(testbed.TaskSpec("foreign", "true"))
	other.addNightlySchedule("foreign")
	other.NewHub(wire.HubSpec{}).Begin("Foreign", "foreign", nil)
	other.pairWithStandby()
	_, err := r.StageFault(r.t.Context(), wire.FaultSpec{ID: "foreign", Kind: wire.NodeFault, PoolID: other.P1.String(), Mode: wire.Crash})
	testbed.Must(r.t, err)
	return other
}

func TestAPassShowsOnlyTheAccountsOfItsToken(t *testing.T) {
	r := newRig(t)
	other := r.addForeignAccount()
	r.WithJob(1, 1).Complete(testbed.TaskSpec("own", `sh -c 'echo "$0"' http://127.0.0.1/blob?sig=hush`))
	viewer := r.as(r.NewHolder("ann", wire.Viewer, r.P1.Account).Token)

	for _, view := range []string{"overview", "timeline", "jobs", "hubs", "faults", "report"} {
		testbed.Contains(t, r.view(view).Body, "foreign")
		if reply := viewer.view(view).Has("holder.name=ann", "holder.role=viewer", "faults=0"); strings.Contains(reply.Body, "foreign") {
			t.Errorf("the view %s has %s", view, reply.Body)
		}
	}
	viewer.view("overview").Has("view.nodes=1", "view.tasks.completed=1")
	viewer.view("report").Has("view.attempts=1")
	viewer.view("timeline", "scope", "westeurope").Has("view.lanes.total=1")
	if reply := viewer.view("task", "id", r.taskID("own")).Has("view.state=succeeded"); strings.Contains(reply.Body, "hush") {
		t.Errorf("a viewer sees a signature: %s", reply.Body)
	}
	viewer.view("attempt", "id", r.attemptID("own", 0))

	hub := wire.HubID{Account: other.P1.Account, Name: "main"}.String()
	for _, ask := range [][]string{
		{"job", "id", other.Work.String()}, {"task", "id", other.taskID("foreign")}, {"attempt", "id", other.attemptID("foreign", 0)},
		{"hub", "id", hub}, {"instance", "id", hub + "/instances/foreign"}, {"payload", "id", hub + "/instances/foreign", "part", "input"},
		{"report", "job", other.Work.String()}, {"report", "account", other.P1.Account.String()}, {"timeline", "scope", other.P1.String()},
	} {
		r.view(ask[0], ask[1:]...)
		viewer.ask(ask[0], ask[1:]...).Refuses(http.StatusForbidden, "PermissionDenied", "the role viewer")
	}
}

func TestAPassEndsWithItsNamedTokenAndDoesNotPassToItsNamesake(t *testing.T) {
	r := newRig(t)
	first := r.as(r.NewHolder("ann", wire.Viewer).Token)
	r.Batchhub("stop").Succeeds()
	r.Batchhub("start").Succeeds()
	first.view("overview")
	testbed.Must(t, r.RevokeToken(t.Context(), "ann"))
	first.ask("overview").Refuses(http.StatusForbidden, "AuthenticationFailed", "Token ann has been revoked")
	r.as(r.NewHolder("ann", wire.Admin).Token).view("overview").Has("holder.role=admin")
	first.ask("overview").Refuses(http.StatusForbidden, "AuthenticationFailed", "Token ann has been revoked")

	expires := time.Now().Add(time.Hour).UTC().Truncate(time.Second)
	token, err := r.AddToken(t.Context(), wire.Principal{Name: "brief", Role: wire.Viewer, Expires: expires})
	testbed.Must(t, err)
	r.REST.Do(http.MethodPost, dashboard.PassPath, "", "Authorization: Bearer "+token).Has("expires=" + expires.Format(time.RFC3339))
}
