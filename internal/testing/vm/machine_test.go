//go:build vm

package vm

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestAJoinedMachinesServiceKeepsItsCgroupsThroughAnUpgradeAndAReboot(t *testing.T) {
	g := newGuest(t)
	user := g.installService("--listen 127.0.0.1:8080")
	site := g.engine(t)
	user.run(t, "BATCHHUB_JOIN_TOKEN="+site.NewLab()+` batchhub service join http://127.0.0.1:8080 --zone 1 --name guest --cores 2 --memory 8GiB \
		> ~/.config/systemd/user/batchhub-machine.service
		systemctl --user enable --now batchhub-machine`)
	tenant := site.Tenant(t).WithJob(1, 2)
	checkHeld := func(name string) {
		t.Helper()
		wantFailure(t, tenant.Complete(task(name, hog, limits)), wire.OutOfMemory)
		wantEnforcement(t, tenant, wire.ByCgroup)
	}
	checkHeld("at-first")

	// Bytes at a program's end change its checksum, and nothing else.
	user.run(t, `cp /usr/local/bin/batchhub newer; echo >>newer
		./newer service --listen 127.0.0.1:8080 > ~/.config/systemd/user/batchhub.service
		systemctl --user daemon-reload; systemctl --user restart batchhub`)
	const mainPID = "$(systemctl --user show -P MainPID batchhub-machine)"
	user.await(t, "test $(readlink /proc/"+mainPID+"/exe) = ~/.batchhub-machine/bin/batchhub")
	checkHeld("upgraded")
	testbed.Contains(t, user.run(t, "systemctl --user show -p NRestarts batchhub-machine"), "NRestarts=0")

	g.reboot()
	site = g.engine(t)
	tenant = site.TenantOf(t, tenant.P1.Account)
	checkHeld("rebooted")

	testbed.Must(t, site.RemoveMachine(t.Context(), "guest"))
	user = g.loginAsUser()
	user.await(t, "test $(systemctl --user show -P ActiveState batchhub-machine) = failed")
	testbed.Contains(t, user.run(t, "systemctl --user show -p ExecMainStatus -p NRestarts batchhub-machine"), "ExecMainStatus=3", "NRestarts=0")
}
