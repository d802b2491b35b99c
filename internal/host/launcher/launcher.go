package launcher

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/background"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
)

const (
	pollInterval = 5 * time.Millisecond
	// ensureTimeout allows for an engine that is slow to stop, or has much to restore.
	ensureTimeout = 2 * time.Minute
)

// Launcher starts the bundled engine in the background.
type Launcher struct {
	Dir datadir.Dir
	// Executable is a batchhub binary of this Version.
	Executable string
	Version    string
	// MaxLifetime, unless 0, is how long the engine may run.
	MaxLifetime time.Duration
	// Port, unless 0, moves the engine there.
	Port int
	// KeepTasks makes Stop leave the nodes to the next engine.
	KeepTasks bool
	// AwaitFirstUse keeps an engine that has never held anything from exiting.
	AwaitFirstUse bool

	// ensured is set once Ensure has succeeded. From then on it accepts any engine that
	// serves, so that launchers with different settings do not restart the engine by turns.
	ensured atomic.Bool
}

// Ensure gives the running engine, after starting or restarting it if need be.
func (l *Launcher) Ensure(ctx context.Context) (Found, error) {
	if found, err := Find(ctx, l.Dir); err == nil && !found.Closing && l.ensured.Load() {
		return found, nil
	}
	if err := l.Dir.Prepare(); err != nil {
		return Found{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, ensureTimeout, errEnsureTimeout)
	defer cancel()
	found, err := l.ensureUnderLock(ctx)
	if err != nil && errors.Is(context.Cause(ctx), errEnsureTimeout) {
		pid, _ := l.Dir.Holder(datadir.Engine)
		return Found{}, fmt.Errorf("data directory %s is in use by process %d, which does not answer; see %s, and end that process if it hangs",
			l.Dir, pid, l.Dir.EngineLog())
	}
	l.ensured.Store(err == nil)
	return found, err
}

var errEnsureTimeout = errors.New("the engine took too long")

func (l *Launcher) ensureUnderLock(ctx context.Context) (Found, error) {
	lock, err := l.Dir.Acquire(ctx, datadir.Launcher)
	if err != nil {
		return Found{}, err
	}
	defer lock.Release()
	for {
		found, err := Find(ctx, l.Dir)
		_, held := l.Dir.Holder(datadir.Engine)
		switch serving := err == nil && !found.Closing; {
		case serving && (l.ensured.Load() || !l.supersedes(found.Address)):
			return found, nil
		case serving:
			if err := l.checkPort(ctx, found.Address); err != nil {
				return Found{}, err
			}
			// A refusal means that it is on its way out already.
			_ = client.New(client.Fixed(found.Target()), 0).Shutdown(ctx, wire.Shutdown{KeepNodes: true})
		case !held:
			return l.start(ctx)
		}
		if err := awaitNextPoll(ctx); err != nil {
			return Found{}, err
		}
	}
}

// supersedes reports whether a running engine should make way. Its tasks run on meanwhile.
func (l *Launcher) supersedes(running datadir.Address) bool {
	return running.Background && (version.IsOlder(running.Version, l.Version) ||
		l.MaxLifetime != 0 && l.MaxLifetime != running.MaxLifetime ||
		l.moves(running))
}

func (l *Launcher) moves(running datadir.Address) bool {
	return l.Port != 0 && !strings.HasSuffix(running.Endpoint, ":"+strconv.Itoa(l.Port))
}

func (l *Launcher) listenAddress() string {
	return "127.0.0.1:" + strconv.Itoa(l.Port)
}

// checkPort makes sure that the wanted port is free, so that a running engine is not stopped for one that could not start.
func (l *Launcher) checkPort(ctx context.Context, running datadir.Address) error {
	if !l.moves(running) {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", l.listenAddress())
	if err != nil {
		return fmt.Errorf("the engine stays at %s, because it cannot have port %d (%w)", running.Endpoint, l.Port, err)
	}
	return listener.Close()
}

// start runs the engine from a copy in the data directory, since Terraform's own may be deleted.
func (l *Launcher) start(ctx context.Context) (Found, error) {
	executable := l.Dir.Executable()
	if err := CopyExecutable(l.Executable, executable); datadir.IsFull(err) {
		executable = l.Executable // It takes an engine to make room.
	} else if err != nil {
		return Found{}, fmt.Errorf("copying batchhub into data directory %s, which must be writable: %w", l.Dir, err)
	}
	l.Dir.ForgetHolder(datadir.Engine)
	args := []string{"serve", "--background", "--data-dir", string(l.Dir), "--max-lifetime", l.MaxLifetime.String()}
	if l.Port != 0 {
		args = append(args, "--listen", l.listenAddress())
	}
	if l.AwaitFirstUse {
		args = append(args, "--await-first-use")
	}
	var logged int64
	if info, err := os.Stat(l.Dir.EngineLog()); err == nil {
		logged = info.Size()
	}
	ended, err := background.Detach(executable, args, l.Dir.EngineLog(), storageEnvironment()...)
	if err != nil {
		return Found{}, fmt.Errorf("starting the engine: %w", err)
	}
	for {
		if found, err := Find(ctx, l.Dir); err == nil {
			return found, nil
		}
		select {
		case <-ended:
			log, _ := os.ReadFile(l.Dir.EngineLog())
			if int64(len(log)) < logged { // It was rotated.
				logged = 0
			}
			output := strings.TrimSpace(string(log[logged:]))
			return Found{}, fmt.Errorf("the engine did not start: %s", strings.TrimPrefix(output, "batchhub: "))
		case <-ctx.Done():
			return Found{}, ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// Stop ends the engine and its nodes, and reports whether either was running.
func (l *Launcher) Stop(ctx context.Context) (bool, error) {
	found, err := Find(ctx, l.Dir)
	if err != nil {
		_, hasEngine := l.Dir.Holder(datadir.Engine)
		if _, hasAgent := l.Dir.Holder(datadir.Agent); (!hasAgent || l.KeepTasks) && !hasEngine {
			return false, nil
		}
		if l.Dir.CheckSQLite() != nil {
			return true, l.interruptProcesses(ctx)
		}
		// An agent that has lost its engine may hold results, which only an engine can take.
		if found, err = l.Ensure(ctx); err != nil {
			return true, err
		}
	}
	if err := client.New(client.Fixed(found.Target()), 0).Shutdown(ctx, wire.Shutdown{KeepNodes: l.KeepTasks}); err != nil && !found.Closing {
		return true, err
	}
	for {
		if pid, held := l.Dir.Holder(datadir.Engine); !held || pid != found.PID {
			return true, nil
		}
		if err := awaitNextPoll(ctx); err != nil {
			return true, err
		}
	}
}

// interruptProcesses interrupts the engine and the agent of a directory with PostgreSQL, where no bundled engine can be started to stop them.
func (l *Launcher) interruptProcesses(ctx context.Context) error {
	for _, role := range []datadir.Role{datadir.Engine, datadir.Agent} {
		signalled := false
		err := client.Poll(ctx, func() (bool, error) {
			pid, held := l.Dir.Holder(role)
			if held && pid != 0 && !signalled {
				signalled = true
				if process, err := os.FindProcess(pid); err == nil {
					_ = process.Signal(os.Interrupt) // It may have ended by itself.
				}
			}
			return !held, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func awaitNextPoll(ctx context.Context) error {
	select {
	case <-time.After(pollInterval):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
