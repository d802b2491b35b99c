//go:build cluster

// These tests wait out real timeouts, which would slow "make test".

package failover_test

import (
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// intercept has the standby's engine call the primary's through a proxy, which runs before ahead of each call.
func (r *rig) intercept(before func(*http.Request)) {
	r.t.Helper()
	spec := r.awaitActive(wire.Primary).FailoverSpec
	primary, err := url.Parse(spec.PrimaryEndpoint)
	testbed.Must(r.t, err)
	proxy := httputil.NewSingleHostReverseProxy(primary)
	proxy.ErrorLog = log.New(r.t.Output(), "", 0)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, call *http.Request) {
		before(call)
		proxy.ServeHTTP(w, call)
	}))
	r.t.Cleanup(server.Close)
	spec.PrimaryEndpoint = server.URL
	testbed.Must(r.t, r.standby.UpdateFailover(r.t.Context(), spec))
}

func TestAPrimaryThatFreezesInTheMiddleOfACopyIsReplacedBeforeACallGivesUp(t *testing.T) {
	t.Parallel()
	for copied, path := range map[string]string{"page": "/changes", "file": "/contents/sha256/"} {
		t.Run(copied, func(t *testing.T) {
			t.Parallel()
			r := newRigOfTwoEngines(t)
			var frozen atomic.Bool
			r.intercept(func(call *http.Request) {
				if frozen.Load() || strings.Contains(call.URL.Path, path) {
					frozen.Store(true)
					<-t.Context().Done()
				}
			})
			r.addWithUpload("uncopied")
			testbed.Eventually(t, "the copy has begun", frozen.Load)

			r.automate()
			r.endpoint.Post("/jobs/work/tasks", `{"id": "t", "commandLine": "echo standby"}`).Is(201)
			r.wantOutput(r.standby, "t", "standby\n")
		})
	}
}

func TestASlowCopyGoesOnWhileThePrimaryAnswers(t *testing.T) {
	t.Parallel()
	r := newRigOfTwoEngines(t)
	var copies, probes atomic.Int32
	released := make(chan struct{})
	r.intercept(func(call *http.Request) {
		if call.URL.Path == "/healthz" && copies.Load() > 0 {
			probes.Add(1)
		} else if strings.HasSuffix(call.URL.Path, "/changes") {
			copies.Add(1)
			select {
			case <-released:
			case <-t.Context().Done():
			}
		}
	})
	testbed.Eventually(t, "the primary has been probed twice", func() bool { return probes.Load() >= 2 })
	if got := copies.Load(); got != 1 {
		t.Errorf("the copy was begun %d times", got)
	}
	close(released)
	r.add(r.primary, testbed.TaskSpec("t", "true"))
	r.standby.AwaitCounts(r.standby.job, wire.TaskCounts{Succeeded: 1})
}

func TestACallToAFrozenPrimaryIsRefusedIfNoSwitchComes(t *testing.T) {
	t.Parallel()
	r := newRigOfTwoEngines(t)
	r.primary.Freeze(datadir.Engine)
	r.endpoint.Get("/jobs/work").Refuses(503, "ServerBusy", "The primary of failover pair is out of reach")
}
