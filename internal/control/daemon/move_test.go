//go:build cluster

package daemon_test

import (
	"path/filepath"
	"testing"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestABackupMovesAnEngineToPostgresAndBack(t *testing.T) {
	t.Parallel()
	c, file := newCluster(t), filepath.Join(t.TempDir(), "backup")
	a := testbed.NewSite(t).Tenant(t).WithJob(1, 1)
	greeting, hub := uploadGreeting(t, a), a.NewHub(wire.HubSpec{})
	wantGreeting(t, a, "first", greeting)
	const instance = `\x41 é`
	hub.Begin("waits", instance, nil)
	original, err := a.Engine(t.Context())
	testbed.Must(t, err)
	arrived := func(site *testbed.Site, task string) {
		t.Helper()
		moved := &testbed.Tenant{Site: site, P1: a.P1, Work: a.Work}
		wantGreeting(t, moved, task, greeting)
		if first := moved.AwaitTask(a.Work, "first", wire.TaskComplete); string(first.Extra.Output.Stdout.Data) != "hello" {
			t.Errorf("the first task is now %+v", first)
		}
		conn, err := moved.DialHub(t.Context(), hub.ID)
		testbed.Must(t, err)
		defer conn.Close()
		found, err := conn.GetInstance(t.Context(), &dt.GetRequest{InstanceId: instance})
		testbed.Must(t, err)
		if info, err := moved.Engine(t.Context()); err != nil || info.ID != original.ID || !found.Exists {
			t.Errorf("the engine is %+v, %v, and its instance %v", info, err, found)
		}
	}

	a.Batchhub("backup", file).Succeeds()
	a.Batchhub("stop").Succeeds()
	shared := c.join(testbed.NewSite(t), "serving")
	shared.site.Batchhub("restore", file).Succeeds()
	arrived(c.through(shared), "second")
	shared.site.Batchhub("restore", file).Fails("not empty")

	shared.site.Batchhub("backup", file).Succeeds()
	shared.site.Batchhub("stop").Succeeds()
	shared.site.Batchhub("backup", file).Fails("an engine with PostgreSQL")
	back := testbed.NewSite(t)
	back.Batchhub("restore", file).Succeeds()
	arrived(back, "third")
	back.AwaitTask(a.Work, "second", wire.TaskComplete)
}
