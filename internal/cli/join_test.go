package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestAMachineDrainsLeavesRejoinsAndIsRemoved(t *testing.T) {
	t.Parallel()
	site, ledger := testbed.NewSite(t), testbed.NewLedger(t)
	served := site.ServeTLS(testbed.NewAuthority(t))
	token, m := site.NewLab(), testbed.NewMachine(t, "bench", served.Endpoint)
	work := site.Tenant(t).WithJob(1, 1)
	m.Join(" "+token+"\r\n", "--ca-file", served.CAFile)
	environment := string(work.Complete(testbed.TaskSpec("env", `sh -c "env; cat /proc/$PPID/environ || :"`)).Extra.Output.Stdout.Data)
	testbed.Contains(t, environment, "AZ_BATCH_NODE_ROOT_DIR="+m.Dir, "BATCHHUB_ZONE=1", "BATCHHUB_CA_FILE="+m.Dir)
	credential, err := os.ReadFile(filepath.Join(m.Dir, "credential"))
	testbed.Must(t, err)

	work.Queue(testbed.TaskSpec("finishes", ledger.Command()))
	ledger.AwaitStarts(1)
	testbed.Contains(t, site.Batchhub("machine", "list").Succeeds(), "bench westeurope 1 ready 1 1 2 of 8 8.0 GiB of 32 GiB 0 of 0 127.0.0.1")
	testbed.Contains(t, site.Batchhub("node", "list", "--json").Succeeds(), `"machine": "bench"`)
	metrics := work.REST.Get("/metrics", "Authorization: Bearer "+served.Token).Body
	testbed.Contains(t, metrics, `batchhub_machine_online{location="westeurope",machine="bench",zone="1"} 1`)
	m.Signal(syscall.SIGINT)
	site.AwaitMachine("bench", wire.MachineDraining)
	work.Queue(testbed.TaskSpec("moves", ledger.Command()))
	ledger.Open("finishes")
	first := m.Wait()
	if finished := work.AwaitTask(work.Work, "finishes", wire.TaskComplete); first.ExitCode != 0 || len(ledger.Starts("")) != 1 {
		t.Fatalf("the drain gave %+v, and the task %+v", first, finished.ExecutionInfo)
	}

	m.Join("") // It remembers its credential and the authority.
	interrupted := ledger.AwaitStarts(2)[1]
	m.Signal(syscall.SIGINT)
	site.AwaitMachine("bench", wire.MachineDraining)
	m.Signal(syscall.SIGINT)
	m.Succeeds()
	work.AwaitTask(work.Work, "moves", wire.TaskActive)
	if syscall.Kill(interrupted.PID, 0) == nil {
		t.Error("a task outlived its machine's agent")
	}

	testbed.Contains(t, site.Batchhub("machine", "drain", "BENCH", "--wait").Succeeds(), "Machine bench is drained")
	m.Join("")
	site.AwaitMachine("bench", wire.MachineDrained)
	site.Batchhub("machine", "resume", "bench").Succeeds()
	ledger.AwaitStarts(3)
	testbed.Contains(t, site.Batchhub("machine", "remove", "bench").Succeeds(), "is removed, and 1 task queued again")
	for _, result := range []testbed.Result{m.Wait(), m.Join("").Wait()} {
		if result.ExitCode != 3 || !strings.Contains(result.Stderr, "the machine has been removed") {
			t.Errorf("a removed machine ended with %+v", result)
		}
	}
	site.Batchhub("machine", "drain", "bench").Fails(`no machine named "bench"`)

	m.Join(token)
	ledger.OpenAll()
	work.AwaitTask(work.Work, "moves", wire.TaskComplete)
	var listed []struct{ Name, State string }
	testbed.Must(t, json.Unmarshal([]byte(site.Batchhub("machine", "list", "--json").Succeeds()), &listed))
	if len(listed) != 1 || listed[0].Name != "bench" || listed[0].State != "ready" {
		t.Errorf("the machines are %+v", listed)
	}
	audit := site.Batchhub("audit").Succeeds()
	testbed.Contains(t, audit, "join token", "machine credential")
	for _, secret := range []string{token, string(credential)} {
		if strings.Contains(environment+first.Output()+served.Output()+audit, secret) {
			t.Errorf("%s has been given away", secret)
		}
	}
}

func TestAJoinThatCannotWorkSaysWhy(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	served := site.ServeTLS(testbed.NewAuthority(t))
	token, m := site.NewLab(), testbed.NewMachine(t, "bench", served.Endpoint, "--ca-file", served.CAFile)
	m.Join("").Fails("has not joined from", "set BATCHHUB_JOIN_TOKEN")
	m.Join(served.Token).Fails("BATCHHUB_JOIN_TOKEN is not a join token")
	m.Join(token + "x").Fails("This is not the join token of a region of this engine")
	m.Join(token, "--ca-file", testbed.NewAuthority(t).File).Fails("unknown authority", "name the certificate of the authority")
	m.Join(token, "--zone", "north").Fails(`has no zone "north"`, "one of: 1, 2, 3")
	m.Join(token, "--memory", "16").Fails("--memory", "is not a size")
	m.Join(token, "--dir", site.Dir).Fails("holds other files")
	testbed.NewMachine(t, "far", "http://192.0.2.1:8080").Join(token).Fails("off loopback, use https")

	unit := batchhubWith(t, []string{"BATCHHUB_JOIN_TOKEN=" + token}, append([]string{"service", "join"}, m.Args...)...).Succeeds()
	testbed.Contains(t, unit, `"join" "`+served.Endpoint+`" "--dir=`+m.Dir+`" "--cores=8"`,
		`"--memory=32GiB" "--name=bench" "--zone=1" "--drain-timeout=1m0s"`,
		"RestartPreventExitStatus=3 KillMode=mixed Delegate=yes", "TimeoutStopSec=150")
	if strings.Contains(unit, token) {
		t.Errorf("the token is in:\n%s", unit)
	}
	m.Join(wire.NewJoinToken("eastus", "x")).Fails("has joined region westeurope, and the token is for eastus")
	m.Join("")
	site.AwaitMachine("bench", wire.MachineReady)
	m.Join("").Fails(`another "batchhub join" runs in`)
}

func TestACopyOfAMachineGivesUpAndTheMachineWaitsOutAnotherEngine(t *testing.T) {
	t.Parallel()
	site, ledger, address := testbed.NewSite(t), testbed.NewLedger(t), testbed.FreeAddress(t)
	ca := testbed.NewAuthority(t)
	served := site.ServeTLS(ca, "--listen", address)
	token, m := site.NewLab(), testbed.NewMachine(t, "bench", served.Endpoint, "--ca-file", ca.File, "--drain-timeout", "1ms")
	// Every region gets heartbeats as often as any needs them.
	testbed.Must(t, site.AddRegion(t.Context(), catalog.Declaration{Name: "hasty", HeartbeatTimeout: new(wire.Duration(400 * time.Millisecond))}))
	m.Join(token)
	site.AwaitMachine("bench", wire.MachineReady)
	clone := testbed.NewMachine(t, "bench", served.Endpoint)
	testbed.Start(t, m.Dir, nil, "sh", "-c", `mkdir "$0" && cp machine.lock credential engine trust.pem "$0"`, clone.Dir).Succeeds()
	if result := clone.Join("").Wait(); result.ExitCode != 3 || !strings.Contains(result.Stderr, "so one is a copy") {
		t.Errorf("the copy ended with %+v", result)
	}

	site.Tenant(t).WithJob(1, 1).Queue(testbed.TaskSpec("long", ledger.Command()))
	ledger.AwaitStarts(1)
	site.Batchhub("backup", "saved.tar.gz").Succeeds()
	served.Signal(syscall.SIGTERM)
	served.Succeeds()
	next := testbed.NewSite(t)
	environment := next.ServeTLS(ca, "--listen", address).Environment()
	testbed.Eventually(t, "the new engine has refused the machine", func() bool {
		return strings.Contains(next.Batchhub("audit", "--refused").Succeeds(), "/machine")
	})
	testbed.Start(t, site.Dir, environment, testbed.Binary(t), "restore", "saved.tar.gz").Succeeds()
	ledger.AwaitStarts(2)
	m.Signal(syscall.SIGTERM)
	m.Succeeds() // Its drain has timed out.
}
