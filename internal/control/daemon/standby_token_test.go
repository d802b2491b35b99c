//go:build cluster

package daemon_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestAStandbyTakesOverWithTheNamedTokensAndTheirRevocations(t *testing.T) {
	t.Parallel()
	leader, standby, a := newCluster(t).pair()
	with := func(token string) *client.Client {
		target, err := client.NewTarget(endpoints(standby, leader), token)
		testbed.Must(t, err)
		return client.New(client.Fixed(target), 2*time.Minute)
	}
	a.WithJob(1, 1)
	ci, former := with(a.NewToken("ci", wire.Submitter, a.Work.Account)), with(a.NewToken("former", wire.Admin))
	testbed.Must(t, ci.AddTask(t.Context(), a.Work, testbed.TaskSpec("before", "true")))
	testbed.Must(t, a.RevokeToken(t.Context(), "former"))

	leader.Signal(syscall.SIGKILL)
	testbed.Must(t, ci.AddTask(t.Context(), a.Work, testbed.TaskSpec("after", "true")))
	a.AwaitTask(a.Work, "after", wire.TaskComplete)
	if err := ci.DeletePool(t.Context(), a.P1, ""); !wire.HasCode(err, wire.PermissionDenied) {
		t.Errorf("the submitter's deletion of a pool gives %v", err)
	}
	testbed.Must(t, a.RevokeToken(t.Context(), "ci"))
	for name, holder := range map[string]*client.Client{"ci": ci, "former": former} {
		if _, err := holder.Principal(t.Context()); err == nil || !strings.Contains(err.Error(), "Token "+name+" was revoked") {
			t.Errorf("token %s gives %v", name, err)
		}
	}
}
