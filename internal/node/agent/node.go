package agent

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/process"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/staging"
)

// nodeDirs is Batch's layout of a node's root.
var nodeDirs = []string{"applications", "fsmounts", "shared", "startup", "volatile", "workitems"}

type node struct {
	id, root string
	// boot is 0 while the node is down. started is set once that boot has got through.
	boot       int64
	started    *agentwire.NodeStarted
	awaitsRoom bool
	// command is that of this boot. stopInstall ends its work, and waits for that without the lock.
	command     *agentwire.StartNode
	stopInstall func()
	// sandbox is nil unless the command asks for one.
	sandbox *nodeSandbox
	// halted closes once the processes of the last boot are dead.
	halted chan struct{}
	// busy holds the latest unfinished run in each directory.
	busy    map[string]*run
	backlog backlog
	// lingering holds the process groups that runs were allowed to leave running.
	lingering []int
	// childrenKilled closes once the children that the last stopped run had kept are dead. The next run waits for it.
	childrenKilled chan struct{}
	hasRun         bool
	// cpuTime is the processor time of this boot's finished runs.
	cpuTime   time.Duration
	retention *retention
	staging   *staging.Node
	journal   journal
}

func (a *agent) addNode(id string) *node {
	n := &node{id: id, root: filepath.Join(a.config.Root, id), busy: map[string]*run{}}
	n.retention = loadRetention(n.ledger())
	n.staging = a.staging.Node(n.root, func(ctx context.Context, step func() error) error { return a.awaitRoom(ctx, n, step) })
	n.staging.SetCutOff(a.impaired[id] != "")
	a.nodes[id] = n
	return n
}

func (n *node) ledger() string {
	return filepath.Join(n.root, "volatile", "retention")
}

func (a *agent) mark(n *node) string {
	return a.session + "/" + n.id + "/"
}

func (a *agent) runMark(n *node, run int64) string {
	return a.mark(n) + strconv.FormatInt(run, 10) + "/"
}

func (a *agent) startNode(ctx context.Context, command *agentwire.StartNode) {
	n := a.nodes[command.Node]
	if n == nil {
		n = a.addNode(command.Node)
	}
	if n.boot == command.Boot {
		if n.started != nil {
			a.reportFromNode(n.id, agentwire.Report{NodeStarted: n.started})
		}
		return
	}
	a.halt(n, func() {
		if n.boot != command.Boot {
			return
		}
		if command.Wipe {
			a.trash.discard(n.root, nil)
			n.retention = newRetention(n.ledger())
		}
		a.finishBoot(ctx, n)
	})
	n.boot, n.command = command.Boot, command
	n.sandbox = nil
	n.journal.note("", "is booting")
}

// finishBoot makes a node's directories. Without room for them the node goes on starting, and housekeeping tries again.
func (a *agent) finishBoot(ctx context.Context, n *node) {
	if a.trash.removalOver(n.root) != nil {
		n.awaitsRoom = true
		return
	}
	started := &agentwire.NodeStarted{Node: n.id, Boot: n.boot, NodeAbilities: wire.NodeAbilities{Enforcement: a.enforcement}}
	for _, dir := range nodeDirs {
		if err := os.MkdirAll(filepath.Join(n.root, dir), 0o750); lacksRoom(err) {
			if !n.awaitsRoom {
				a.config.Log.Warn("a node waits until the machine has room", "node", n.id, "error", err)
			}
			n.awaitsRoom = true
			return
		} else if err != nil {
			started.Error = err.Error()
		}
	}
	n.awaitsRoom = false
	if started.Error == "" {
		a.installAtBoot(ctx, n, started)
	} else {
		a.reportStart(n, started)
	}
}

func (a *agent) installAtBoot(ctx context.Context, n *node, started *agentwire.NodeStarted) {
	ctx, stop := context.WithCancel(ctx)
	command, ended := n.command, make(chan struct{})
	n.stopInstall = func() {
		stop()
		<-ended
	}
	a.working.Go(func() {
		defer close(ended)
		defer stop()
		confined := a.install(ctx, n, command, started)
		a.mu.Lock()
		defer a.mu.Unlock()
		if ctx.Err() == nil && n.boot == started.Boot {
			n.sandbox = confined
			a.reportStart(n, started)
		}
	})
}

// install gives a node its sandbox, packages and images, and notes in started how that went.
func (a *agent) install(ctx context.Context, n *node, command *agentwire.StartNode, started *agentwire.NodeStarted) (confined *nodeSandbox) {
	if command.Sandbox != nil {
		var err error
		if confined, err = a.newNodeSandbox(n, command.Sandbox); err != nil {
			started.Error, started.Code = fmt.Sprintf("It cannot sandbox its tasks: %v.", err), wire.SandboxUnavailable
			return nil
		}
		started.Sandbox = string(confined.Kind)
	}
	if command.Staging != nil {
		if err := n.staging.Install(ctx, command.Staging); err != nil {
			started.Error, started.Code = err.Error(), wire.ApplicationPackageError
			return nil
		}
	}
	a.prepareContainers(ctx, command.Images, started)
	return confined
}

func (a *agent) reportStart(n *node, started *agentwire.NodeStarted) {
	n.started = started
	if started.Error == "" {
		n.journal.note("", "has started")
	} else {
		n.journal.note("", "is unusable: "+started.Error)
	}
	a.reportFromNode(n.id, agentwire.Report{NodeStarted: started})
}

func (a *agent) removeNode(id string) {
	if n := a.nodes[id]; n != nil {
		delete(a.nodes, id)
		a.halt(n, func() { a.trash.discard(n.root, nil) })
	}
}

// halt takes a node down. Once all its processes are dead, it calls afterwards, with the lock held.
func (a *agent) halt(n *node, afterwards func()) {
	runs, hasRun, stopInstall := slices.Collect(maps.Values(n.busy)), n.hasRun, n.stopInstall
	earlier, halted := n.halted, make(chan struct{})
	n.halted = halted
	n.boot, n.started, n.awaitsRoom, n.hasRun = 0, nil, false, false
	n.backlog.runs = nil
	for _, r := range runs {
		r.stop()
	}
	a.working.Go(func() {
		defer close(halted)
		if stopInstall != nil {
			stopInstall()
		}
		if earlier != nil {
			<-earlier
		}
		for _, r := range runs {
			<-r.done
		}
		a.mu.Lock()
		lingering := n.lingering
		n.lingering = nil
		n.cpuTime = 0
		a.mu.Unlock()
		if hasRun {
			process.KillTree(a.mark(n), lingering...)
		}
		process.ForgetTags(a.mark(n))
		for _, group := range lingering {
			a.guard.Forget(group)
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		n.retention.closeLedger()
		afterwards()
	})
}

// forgetEmptyGroups drops the ids of process groups that have ended, before the system can give them to other programs.
func (a *agent) forgetEmptyGroups(n *node) {
	n.lingering = slices.DeleteFunc(n.lingering, func(group int) bool {
		if process.GroupExists(group) {
			return false
		}
		a.guard.Forget(group)
		return true
	})
}
