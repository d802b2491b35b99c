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
	// These bound the last call of a machine that leaves, if the engine has answered since it began to, and if not.
	// Without that call its tasks are queued again a little later.
	farewellTimeout, unansweredFarewellTimeout = 30 * time.Second, 2 * time.Second
	shortestRefetch, longestRefetch            = time.Second, 10 * time.Minute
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
	// stop ends the agent, with the cause.
	stop context.CancelCauseFunc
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
	switch {
	case welcome.Program != a.ownProgram && a.fetch(staying, welcome.Program):
		return a.upgrade(nil)
	case staying.Err() != nil:
		return context.Cause(staying)
	case j.Token != "":
		return become(j.Executable, j.Args) // A task could read the token from the environment that this process began with.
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
		BeforeDial: j.checkIn,
	})
	var running context.Context
	running, j.stop = context.WithCancelCause(ctx)
	var helpers sync.WaitGroup
	answered := false
	helpers.Go(func() { j.followUpgrades(running) })
	helpers.Go(func() {
		select {
		case <-staying.Done():
			answered = j.drain(running)
			j.stop(nil)
		case <-running.Done():
		}
	})
	err = j.agent.run(running)
	j.stop(nil)
	helpers.Wait()
	switch cause := context.Cause(running); {
	case err != nil:
		return err
	case errors.As(cause, new(Dismissal)):
		return cause
	case errors.Is(staying.Err(), context.Canceled):
		j.sayFarewell(context.WithoutCancel(ctx), answered)
		return nil
	case j.canUpgrade.Load():
		return j.upgrade(cgroups)
	default:
		return errRemoved // The engine dismisses a machine for no other reason.
	}
}

func (j *joinedAgent) sayFarewell(ctx context.Context, answered bool) {
	timeout := unansweredFarewellTimeout
	if answered {
		timeout = farewellTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	_, _ = j.engine.CheckIn(ctx, wire.MachineCheckIn{MachineOffer: j.Offer, Session: j.session, Left: true})
	j.Log.Info("left; the same command joins again, and needs no token")
}

func (j *joinedAgent) checkIn(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	welcome, err := j.engine.CheckIn(ctx, wire.MachineCheckIn{
		MachineOffer: j.Offer, Session: j.session, Leaving: j.leaving.Load(), CanUpgrade: j.canUpgrade.Load(),
	})
	switch err = j.judge(err); {
	case errors.Is(err, errRemoved):
		return errRefused // The agent ends if that lasts.
	case errors.As(err, new(Dismissal)):
		j.stop(err)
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
// It returns earlier if there is no engine to ask, and neither a task nor a result to wait for. It reports whether the engine was told.
func (j *joinedAgent) drain(ctx context.Context) (told bool) {
	j.Log.Info("leaving once the running tasks have finished; Ctrl-C again leaves at once, and has them run elsewhere")
	j.leaving.Store(true)
	if j.DrainTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, j.DrainTimeout)
		defer cancel()
	}
	pauses := backoff.Backoff{Shortest: drainCheckInterval, Longest: drainCheckInterval}
	for !j.agent.isIdleAndCutOff() {
		told = told || j.checkIn(ctx) == nil
		if pauses.Wait(ctx) != nil {
			break
		}
	}
	return told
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
		for j.checkIn(ctx) != nil { // After a failed fetch, its answer names the program for the next try.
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
	return errors.Join(become(j.folder.path(machineProgram), j.Args), err)
}
