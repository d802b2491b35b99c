// Package agent hosts nodes and runs their tasks as processes. It outlives its
// connection to the engine: tasks run on, and their results wait to be delivered.
package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/mailbox"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/background"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/sandbox"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/cgroup"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/container"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/process"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/staging"
)

// Config is what an agent needs.
type Config struct {
	// Root holds a directory for each node.
	Root string
	// Private holds Root, and whatever else no sandbox may see. It defaults to Root.
	Private string
	// Sandbox, if set, is used in place of the best kind that the machine has.
	Sandbox sandbox.Kind
	// Cgroups, if set, hold runs to their limits. Otherwise the agent samples them.
	Cgroups *cgroup.Tree
	// Locate finds the engine, before each connection.
	Locate client.Locator
	// BeforeDial, if it is set, has to succeed before each connection.
	BeforeDial func(context.Context) error
	// EnginePID, which only a local agent has, gives the process that last served as the engine.
	EnginePID func() int
	// CAFile, while it exists, is named to tasks as what to trust at the engine's address.
	CAFile string
	// Remote is true of an agent that reaches its engine over a network, with a node's or a machine's credential.
	Remote bool
	// Memory, if set, is all that the runs may take together. It has a task killed before a limit that covers the agent too is reached.
	Memory wire.Size
	// Environment has variables that every run gets, beside the few that it always inherits.
	Environment map[string]string
	// GuardCommand runs process.ServeGuard with the mark.
	GuardCommand func(mark string) *exec.Cmd
	// DrainTimeouts, if they are set, replace the bounds on the wait for what a program leaves behind.
	DrainTimeouts process.DrainTimeouts
	Log           *slog.Logger
}

// guardCommand runs the hidden command "batchhub guard". That outlives ctx, since its work begins when the agent's ends.
func guardCommand(ctx context.Context, executable string) func(mark string) *exec.Cmd {
	return func(mark string) *exec.Cmd {
		return exec.CommandContext(context.WithoutCancel(ctx), executable, "guard", mark)
	}
}

type agent struct {
	config  Config
	session string
	// sessionSaved is false while the disk has had no room for sessionFile.
	sessionSaved bool
	guard        *process.Guard
	meter        process.Meter
	watchdog     process.Watchdog
	enforcer     enforcer
	enforcement  wire.Enforcement
	trash        *trash
	wideFolders  wideFolders
	strays       *strays
	staging      *staging.Service
	containers   *container.Service
	devNull      *os.File
	baseEnv      map[string]string
	exit         context.CancelFunc
	// heartbeatWanted asks for a heartbeat at once.
	heartbeatWanted chan struct{}
	// working counts the goroutines that must end before the agent does.
	working sync.WaitGroup

	choosingSandbox sync.Mutex
	chosenSandbox   sandbox.Kind

	mu    sync.Mutex
	nodes map[string]*node
	// runs holds each run until the engine says that it has the result.
	runs map[int64]*run
	// runsEnded counts the runs that have had a result.
	runsEnded int64
	impaired  map[string]wire.Impairment
	pace      agentwire.Pace
	// outbox is nil while there is no connection.
	outbox *mailbox.Mailbox[agentwire.Report]
}

// Run serves until the engine dismisses the agent or ctx ends, and leaves no process behind.
func Run(ctx context.Context, config Config) error {
	return newAgent(rand.Text(), config).run(ctx)
}

func newAgent(session string, config Config) *agent {
	config.Private = cmp.Or(config.Private, config.Root)
	return &agent{
		config: config, session: session, baseEnv: background.BaseEnvironment(),
		nodes: map[string]*node{}, runs: map[int64]*run{}, heartbeatWanted: make(chan struct{}, 1),
		strays: &strays{kill: func(marks []string) { process.KillTrees(marks) }},
	}
}

func (a *agent) run(ctx context.Context) (err error) {
	config := a.config
	maps.Copy(a.baseEnv, config.Environment)
	a.staging = staging.New(config.Locate)
	a.containers = container.NewService(filepath.Join(config.Root, containersDir), a.session, config.Log)
	if err := a.takeOverRoot(); err != nil {
		return fmt.Errorf("preparing %s: %w", config.Root, err)
	}
	a.enforcer = chooseEnforcer(config)
	a.enforcement = a.enforcer.kind()
	a.watchdog.Budget = int64(config.Memory)
	if a.devNull, err = os.Open(os.DevNull); err != nil {
		return err
	}
	if a.guard, err = process.StartGuard(a.guardOfContainers, a.session+"/", config.Log); err != nil {
		return errors.Join(err, a.devNull.Close())
	}
	if config.Cgroups != nil {
		a.guard.WatchCgroup(config.Cgroups.Runs())
	}

	ctx, a.exit = context.WithCancel(ctx)
	defer a.exit()
	a.working.Go(func() { a.runHousekeeping(ctx) })
	a.working.Go(func() { a.sendHeartbeats(ctx) })
	a.working.Go(func() { a.removeEarlierContainers(ctx) })
	a.stayConnected(ctx)
	a.working.Wait()
	a.containers.Close()
	a.guard.Close()
	a.strays.wait()
	a.trash.wait()
	return a.devNull.Close()
}

// handleCommands carries out the commands of one message. The runs that they start end when ctx does.
func (a *agent) handleCommands(ctx context.Context, commands []agentwire.Command) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, command := range commands {
		switch {
		case a.isForImpairedNode(&command):
		case command.StartNode != nil:
			a.startNode(ctx, command.StartNode)
		case command.RemoveNode != "":
			a.removeNode(command.RemoveNode)
		case command.Run != nil && command.Run.Ahead:
			a.addToBacklog(command.Run)
		case command.Withdraw != nil:
			a.withdraw(*command.Withdraw)
		case command.Run != nil:
			a.startRun(ctx, command.Run)
		case command.Stop != 0:
			a.stopRun(command.Stop, command.KillGrace)
			a.markStopRequested(command.Stop)
		case command.Forget != 0:
			a.stopRun(command.Forget, noGrace)
			delete(a.runs, command.Forget)
		case command.Retain != nil:
			a.retain(command.Retain)
		case command.Read != nil:
			a.startFileRequest(ctx, command.Read)
		case command.Pace != nil:
			a.setPace(*command.Pace)
		case command.Impair != nil:
			a.impair(command.Impair.Nodes)
		case command.Exit:
			a.exit()
		}
	}
}
