//go:build clients

package hubrpc_test

import (
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

var guideScript = regexp.MustCompile("(?s)```js\n// (\\w+\\.js)\n(.*?)```")

func TestTheGuidesProgramsRunThoughTheyStartWhileTheEngineIsStopped(t *testing.T) {
	t.Parallel()
	a := testbed.NewSite(t).Tenant(t)
	h := a.NewHub(wire.HubSpec{})
	guide, err := os.ReadFile(filepath.Join(testbed.Root(), "templates", "guides", "task-hubs.md"))
	testbed.Must(t, err)
	for _, script := range guideScript.FindAllSubmatch(guide, -1) {
		testbed.Must(t, os.WriteFile(filepath.Join(a.Dir, string(script[1])), script[2], 0o600))
	}

	// Neither an open stream nor a wait without a deadline may hold up the stop.
	h.Begin("total", "waiting", []int{1})
	_, err = h.SuspendInstance(t.Context(), &dt.ReasonedRequest{InstanceId: "waiting"})
	testbed.Must(t, err)
	go func() { _, _ = h.WaitForInstanceCompletion(t.Context(), &dt.GetRequest{InstanceId: "waiting"}) }()
	early := h.Node(nil, filepath.Join(a.Dir, "worker.js"))
	h.Await("has a worker", func(view *wire.Hub) bool { return len(view.Load.Workers) == 1 })
	a.Batchhub("stop").Succeeds()

	late, client := h.Node(nil, filepath.Join(a.Dir, "worker.js")), h.Node(nil, filepath.Join(a.Dir, "client.js"))
	testbed.Eventually(t, "the client has begun its call", func() bool { return client.Output() != "" })
	h.Await("has both workers", func(view *wire.Hub) bool { return len(view.Load.Workers) == 2 })
	testbed.Contains(t, client.Succeeds(), " 70")
	for _, worker := range []*testbed.Process{early, late} {
		worker.Signal(syscall.SIGTERM)
		worker.Succeeds()
	}
}
