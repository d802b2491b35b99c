//go:build cluster

package store

import (
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func reconfigure(t *testing.T, p *Postgres, settings ...string) {
	t.Helper()
	for _, setting := range settings {
		execute(t, p, "ALTER SYSTEM SET "+setting)
	}
	execute(t, p, "SELECT pg_reload_conf()")
}

func TestCommitsWaitForASynchronousReplicaUnlessTheyAreLocal(t *testing.T) {
	t.Parallel()
	server := testbed.Postgres(t)
	admin := mustConnect(t, server.URL)
	open := func(level string) *Store {
		_, s := lead(t, server.NewDatabase(t)+"&synchronous_commit="+level, time.Hour)
		return s
	}
	local, waiting := open("local"), []*Store{open("off"), open("on"), open("remote_write"), open("remote_apply")}
	reconfigure(t, admin, "synchronous_standby_names = 'absent'")

	var commits errgroup.Group
	var released atomic.Bool
	for _, s := range waiting {
		commits.Go(func() (err error) {
			for serial := int64(1); err == nil && !released.Load(); serial++ { // The first may come before the reload has taken effect.
				err = commitSerial(t, s, serial)
			}
			return err
		})
	}
	testbed.Eventually(t, "each commit waits for the replica", func() bool {
		var count int
		const query = `SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND query NOT LIKE '%batchhub_lease%'`
		must(t, admin.db.QueryRowContext(t.Context(), query).Scan(&count))
		return count == len(waiting)
	})
	must(t, commitSerial(t, local, 1))
	released.Store(true)
	reconfigure(t, admin, "synchronous_standby_names = ''")
	must(t, commits.Wait())
}

func TestAReloadOfTheServerCannotTurnOffTheWaitForItsDisk(t *testing.T) {
	t.Parallel()
	p := mustConnect(t, testbed.Postgres(t).URL)
	conn, err := p.db.Conn(t.Context())
	must(t, err)
	defer conn.Close()
	show := func(name string) (value string) {
		must(t, conn.QueryRowContext(t.Context(), "SHOW "+name).Scan(&value))
		return value
	}
	reconfigure(t, p, "synchronous_commit = off", "work_mem = '5MB'")
	testbed.Eventually(t, "the connection has seen the reload", func() bool { return show("work_mem") == "5MB" })
	if level := show("synchronous_commit"); level != "on" {
		t.Errorf("synchronous_commit is %s", level)
	}
}
