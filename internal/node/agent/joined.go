package agent

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/backoff"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/cgroup"
)

const (
	drainCheckInterval = 100 * time.Millisecond
	// farewellTimeout bounds the last call of a machine that leaves. Without that call its tasks are queued again a little later.
	farewellTimeout                 = 2 * time.Second
	shortestRefetch, longestRefetch = time.Second, 10 * time.Minute
)

// joinedAgent is the agent of a joined machine, with what it has to tell the engine at each check-in.
type joinedAgent struct {
	*member
	agent *agent
	// engine calls the leader with the machine's credential, and does not retry.
	engine *client.Client
	// ownProgram is the checksum of the program that runs. newPrograms passes on the engine's when that is another.
	ownProgram          string
	newPrograms         chan string
	leaving, canUpgrade atomic.Bool
}

// Run is the process of a joined machine. When staying ends, it lets its tasks finish and leaves. When ctx ends, it leaves at once.
// It does not return from an upgrade, since the process then goes on as the engine's program.
func (j Join) Run(ctx, staying context.Context) error {
	m, err := j.open(staying)
	if err != nil {
		return err
	}
	defer m.folder.close()
	welcome, err := m.arrive(staying)
	if err != nil {
		return err
	}
	a := &joinedAgent{member: m, engine: m.engine(m.credential, 0), ownProgram: checksumOf(ctx, j.Executable), newPrograms: make(chan string, 1)}
	if welcome.Program != a.ownProgram && a.fetch(staying, welcome.Program) {
		return a.upgrade(nil)
	} else if staying.Err() != nil {
		return context.Cause(staying)
	}
	joined := welcome.Machine
	j.Log.Info("joined; Ctrl-C lets running tasks finish, and then leaves", "machine", joined.Name, "region", joined.Location, "zone", joined.Zone,
		"cores", joined.Cores, "memory", joined.Memory.Roughly(), "gpus", joined.GPUs)
	if joined.Drained {
		j.Log.Warn("this machine is drained, and gets no nodes until \"batchhub machine resume " + joined.Name + "\"")
	}
	return a.serve(ctx, staying)
}

func (j *joinedAgent) serve(ctx, staying context.Context) error {
	root := j.folder.path(machineNodesDir)
	// A service has a cgroup of its own. In a login, the shell shares it.
	cgroups, err := cgroup.Claim(ctx)
	if err != nil {
		cgroups, err = cgroup.ClaimScope(ctx, root, true)
	}
	logClaim(j.Log, cgroups, err)
	j.agent = newAgent(j.session, Config{
		Root: root, Private: j.Dir, CAFile: j.folder.path(machineTrustFile), Log: j.Log, Cgroups: cgroups, Remote: true,
		GuardCommand: guardCommand(ctx, j.Executable), Locate: locateLeader(j.Engines, j.credential, j.CA),
		BeforeDial: func(ctx context.Context) error { return j.checkIn(ctx, false) },
	})
	running, stop := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	helpers.Go(func() { j.followUpgrades(running) })
	helpers.Go(func() {
		select {
		case <-staying.Done():
			j.drain(running)
			stop()
		case <-running.Done():
		}
	})
	err = j.agent.run(running)
	stop()
	helpers.Wait()
	switch {
	case err != nil:
		return err
	case staying.Err() != nil:
		farewell, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellTimeout)
		defer cancel()
		_ = j.checkIn(farewell, true)
		j.Log.Info("left; the same command joins again, and needs no token")
		return nil
	case j.canUpgrade.Load():
		return j.upgrade(cgroups)
	default:
		return ErrRemoved // The engine dismisses a machine for no other reason.
	}
}

func (j *joinedAgent) checkIn(ctx context.Context, left bool) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	welcome, err := j.engine.CheckIn(ctx, wire.MachineCheckIn{
		MachineOffer: j.Offer, Session: j.session, Leaving: j.leaving.Load(), Left: left, CanUpgrade: j.canUpgrade.Load(),
	})
	if wire.HasCode(err, wire.AuthenticationFailed) {
		return errRefused
	}
	if err == nil && welcome.Program != j.ownProgram {
		select {
		case j.newPrograms <- welcome.Program:
		default:
		}
	}
	return err
}

// drain has the engine take the machine's nodes away, after which that dismisses the agent.
// It returns earlier if there is no engine to ask, and neither a task nor a result to wait for.
func (j *joinedAgent) drain(ctx context.Context) {
	j.Log.Info("leaving once the running tasks have finished; Ctrl-C again leaves at once, and has them run elsewhere")
	j.leaving.Store(true)
	pauses := backoff.Backoff{Shortest: drainCheckInterval, Longest: drainCheckInterval}
	for told := false; !j.agent.isIdleAndCutOff(); {
		told = told || j.checkIn(ctx, false) == nil
		if pauses.Wait(ctx) != nil {
			return
		}
	}
}

func (a *agent) isIdleAndCutOff() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.outbox == nil && len(a.runs) == 0
}

// followUpgrades fetches the engine's program while tasks run on, and then asks to be dismissed when they have ended.
func (j *joinedAgent) followUpgrades(ctx context.Context) {
	pauses := backoff.Backoff{Shortest: shortestRefetch, Longest: longestRefetch}
	for !j.canUpgrade.Load() {
		select {
		case checksum := <-j.newPrograms:
			j.canUpgrade.Store(j.fetch(ctx, checksum))
		case <-ctx.Done():
			return
		}
		if j.canUpgrade.Load() {
			j.Log.Info("the engine runs another program; changing to it once no task runs here")
		} else if pauses.Wait(ctx) != nil {
			return
		}
		for j.checkIn(ctx, false) != nil { // After a failed fetch, its answer names the program for the next try.
			if pauses.Wait(ctx) != nil {
				return
			}
		}
	}
}

// fetch reports whether the machine now has the engine's program. If not, it goes on with its own, whose capabilities the engine respects.
func (j *joinedAgent) fetch(ctx context.Context, checksum string) bool {
	err := fetchProgram(ctx, j.member.engine(j.credential, dialTimeout), checksum, j.folder.path(machineProgram))
	if err != nil && ctx.Err() == nil {
		j.Log.Warn("cannot change to the engine's program yet", "error", err)
	}
	return err == nil
}

// upgrade leaves the cgroup as it was found, for the next program to claim.
func (j *joinedAgent) upgrade(cgroups *cgroup.Tree) error {
	j.Log.Info("changing to the engine's program")
	var err error
	if cgroups != nil {
		err = cgroups.Release()
	}
	return errors.Join(become(j.folder.path(machineProgram)), err)
}
