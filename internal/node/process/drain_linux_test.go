package process

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/host/background"
)

var endless = DrainTimeouts{Grace: time.Hour, Limit: time.Hour}

// It is not parallel, since it counts the scans of the whole test binary.
func TestAProgramThatLeavesNothingCostsNoScan(t *testing.T) {
	output, err := os.Create(filepath.Join(t.TempDir(), "stdout.txt"))
	if err != nil {
		t.Fatal(err)
	}
	before := scans.begun.Load()
	group, err := Start(Spec{
		Args: []string{"sh", "-c", "echo x | cat"}, Environment: background.BaseEnvironment(), Dir: "/", Stdout: output, Stderr: output,
	})
	if err != nil || output.Close() != nil {
		t.Fatal(err)
	}
	_, _, _ = group.Wait(t.Context())
	if group.Drain(t.Context(), endless, false) || scans.begun.Load() != before {
		t.Errorf("it took %d scans", scans.begun.Load()-before)
	}
}

func TestAZombieIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	group := startShell(t, "exec sleep 600")
	// This process plays a first process that reaps nothing.
	zombie, err := os.StartProcess("/bin/sh", []string{"sh", "-c", ""}, &os.ProcAttr{Sys: &syscall.SysProcAttr{Setpgid: true, Pgid: group.ID()}})
	if err != nil {
		t.Fatal(err)
	}
	defer zombie.Wait() //nolint:errcheck // It only reaps.
	_ = kill(group.ID(), syscall.SIGKILL)
	_, _, _ = group.Wait(t.Context())
	if group.Drain(t.Context(), endless, false) || !GroupExists(group.ID()) {
		t.Error("want a group that has nothing to finish, and still has its zombie")
	}
}

func TestDaemonsThatAreKeptAreNotWaitedForNorAreTheirLoggers(t *testing.T) {
	t.Parallel()
	group := startShell(t, "exec < /dev/null > /dev/null 2>&1; sleep 600 | cat | cat & sleep 600 &")
	defer KillTree(group.mark, group.ID())
	_, _, _ = group.Wait(t.Context())
	if group.Drain(t.Context(), endless, true) || len(scan().groups[group.ID()]) != 4 {
		t.Errorf("%d of 4 processes are left", len(scan().groups[group.ID()]))
	}
}

// It is not parallel, since it counts the scans of the whole test binary.
func TestProgramsThatAreStoppedTogetherShareScans(t *testing.T) {
	const programs = 100
	ctx, stop := context.WithCancel(t.Context())
	var waiting sync.WaitGroup
	for range programs {
		group := startShell(t, "exec sleep 600")
		waiting.Go(func() { _, _, _ = group.Wait(ctx) })
	}
	before := scans.begun.Load()
	stop()
	waiting.Wait()
	if took := scans.begun.Load() - before; took >= programs {
		t.Errorf("stopping %d programs took %d scans", programs, took)
	}
}
