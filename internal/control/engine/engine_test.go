package engine_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/store"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hub"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// gatedStore is the real store, with each commit left for the test to allow or fail.
type gatedStore struct {
	*store.Store
	verdicts chan error
	commits  atomic.Int32
}

func (g *gatedStore) Commit(ctx context.Context, changes *batch.Changes, hubs *hub.Changes) error {
	g.commits.Add(1)
	if err := <-g.verdicts; err != nil {
		return err
	}
	return g.Store.Commit(ctx, changes, hubs)
}

// simulate runs a test in simulated time, where synctest.Wait shows that something has not happened.
func simulate(t *testing.T, test func(*testing.T, *engine.Engine, *gatedStore)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		records, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "state.db"))
		testbed.Must(t, err)
		defer records.Close()
		gate := &gatedStore{Store: records, verdicts: make(chan error)}
		e := start(t, gate)
		defer e.Close()
		defer close(gate.verdicts)
		test(t, e, gate)
	})
}

func start(t *testing.T, records engine.Store) *engine.Engine {
	t.Helper()
	e, err := engine.Start(engine.Config{Store: records, Now: time.Now, Log: slog.New(slog.DiscardHandler)})
	testbed.Must(t, err)
	return e
}

// begin makes a call, and lets it get as far as it can.
func whole(e *engine.Engine) engine.Access[*batch.State] {
	return engine.Narrow(e, func(s *batch.State) *batch.State { return s })
}

func begin(t *testing.T, e *engine.Engine, operation func(*batch.State) error) chan error {
	answer := make(chan error, 1)
	go func() { answer <- whole(e).Do(t.Context(), operation) }()
	synctest.Wait()
	return answer
}

func addAccount(name string) func(*batch.State) error {
	spec := wire.NewAccountSpec()
	spec.Name, spec.Location = name, "westeurope"
	return func(s *batch.State) error { return s.AddAccount(spec, wire.Keys{}) }
}

func readAccount(name string) func(*batch.State) error {
	return func(s *batch.State) error {
		_, err := s.Account(wire.NewAccountID("westeurope", name))
		return err
	}
}

func TestNoChangeReadOrRefusalIsAnsweredBeforeItIsDurable(t *testing.T) {
	t.Parallel()
	simulate(t, func(t *testing.T, e *engine.Engine, gate *gatedStore) {
		added, read, refused := begin(t, e, addAccount("one")), begin(t, e, readAccount("one")), begin(t, e, addAccount("one"))
		if early := len(added) + len(read) + len(refused); early > 0 {
			t.Fatalf("%d calls were answered before the commit", early)
		}
		gate.verdicts <- nil
		testbed.Must(t, errors.Join(<-added, <-read))
		if err := <-refused; !wire.HasCode(err, "AccountExists") {
			t.Errorf("the second add gives %v", err)
		}
		next := start(t, gate.Store)
		defer next.Close()
		testbed.Must(t, whole(next).Do(t.Context(), readAccount("one")))
	})
}

func TestChangesThatComeDuringACommitShareTheNext(t *testing.T) {
	t.Parallel()
	simulate(t, func(t *testing.T, e *engine.Engine, gate *gatedStore) {
		first, second, third := begin(t, e, addAccount("one")), begin(t, e, addAccount("two")), begin(t, e, addAccount("three"))
		gate.verdicts <- nil
		testbed.Must(t, <-first)
		synctest.Wait()
		if len(second)+len(third) > 0 {
			t.Fatal("a change was answered by a commit that does not hold it")
		}
		gate.verdicts <- nil
		testbed.Must(t, errors.Join(<-second, <-third))
		if commits := gate.commits.Load(); commits != 2 {
			t.Errorf("there were %d commits, want 2", commits)
		}
	})
}

func TestNoCommandReachesTheAgentBeforeItsCauseIsDurable(t *testing.T) {
	t.Parallel()
	simulate(t, func(t *testing.T, e *engine.Engine, gate *gatedStore) {
		ctx, link := e.Attach(t.Context(), &agentwire.Hello{Session: "s", Protocol: agentwire.Protocol, Capabilities: agentwire.Capabilities()})
		defer link.Close()
		_, err := link.Commands(ctx) // Those that greet it.
		testbed.Must(t, err)
		sent := make(chan []agentwire.Command, 1)
		go func() {
			commands, _ := link.Commands(ctx)
			sent <- commands
		}()
		begin(t, e, func(s *batch.State) error {
			return errors.Join(addAccount("one")(s), s.AddPool(wire.NewAccountID("westeurope", "one"), testbed.PoolSpec("p1", 1, 1)))
		})
		gate.verdicts <- syscall.ENOSPC
		synctest.Wait()
		if len(sent) > 0 {
			t.Fatalf("the agent was told %+v", <-sent)
		}
		gate.verdicts <- nil
		if commands := <-sent; len(commands) != 1 || commands[0].StartNode == nil {
			t.Errorf("the agent was told %+v", commands)
		}
	})
}

func TestAFailingStoreRefusesCallsUntilItRecovers(t *testing.T) {
	t.Parallel()
	simulate(t, func(t *testing.T, e *engine.Engine, gate *gatedStore) {
		underWay := begin(t, e, addAccount("one"))
		gate.verdicts <- syscall.ENOSPC
		for _, err := range []error{<-underWay, whole(e).Do(t.Context(), addAccount("two")), whole(e).Do(t.Context(), readAccount("one"))} {
			testbed.Contains(t, fmt.Sprint(err), "cannot write to its database: no space left on device", "(ServerBusy)")
		}
		watched := 0
		if refusal := whole(e).Watch(func(s *batch.State) { watched = len(s.Summary()) }); refusal == nil || watched != 1 {
			t.Errorf("monitoring sees %d accounts, and the refusal %v", watched, refusal)
		}
		gate.verdicts <- syscall.ENOSPC
		gate.verdicts <- nil
		synctest.Wait()

		next := start(t, gate.Store)
		defer next.Close()
		for _, e := range []*engine.Engine{e, next} {
			testbed.Must(t, whole(e).Do(t.Context(), readAccount("one")))
			if err := whole(e).Do(t.Context(), readAccount("two")); !wire.IsNotFound(err) {
				t.Errorf("the refused account reads as %v", err)
			}
		}
	})
}

func TestAnEngineWithAChangeUnderWayIsNotEmpty(t *testing.T) {
	t.Parallel()
	simulate(t, func(t *testing.T, e *engine.Engine, gate *gatedStore) {
		added := begin(t, e, addAccount("one"))
		if e.RefuseCallsIfEmpty() {
			t.Error("it closed")
		}
		e.RefuseCalls()
		testbed.Contains(t, fmt.Sprint(whole(e).Do(t.Context(), readAccount("one"))), "The engine is shutting down. (ServerBusy)")
		gate.verdicts <- nil
		testbed.Must(t, <-added)
	})
}

func TestAnEngineWhoseLeaseLapsesDuringACommitAnswersNothingUntilItIsRenewed(t *testing.T) {
	t.Parallel()
	simulate(t, func(t *testing.T, _ *engine.Engine, gate *gatedStore) {
		var lapsed atomic.Bool
		e, err := engine.Start(engine.Config{Store: gate, Now: time.Now, Log: slog.New(slog.DiscardHandler), CheckLeader: func() error {
			if lapsed.Load() {
				return store.ErrLeaseExpired
			}
			return nil
		}})
		testbed.Must(t, err)
		defer e.Close()
		added := begin(t, e, addAccount("one"))
		lapsed.Store(true)
		read := begin(t, e, readAccount("other"))
		gate.verdicts <- nil
		if added, read := <-added, <-read; !wire.HasCode(added, wire.ServerBusy) || !wire.HasCode(read, wire.ServerBusy) {
			t.Errorf("the change gives %v, and a read %v", added, read)
		}
		lapsed.Store(false)
		gate.verdicts <- nil
		synctest.Wait()
		testbed.Must(t, whole(e).Do(t.Context(), readAccount("one")))
	})
}

// The rules hold the lock while they wait for a database that is down.
func TestAHealthCheckNeedsNoLock(t *testing.T) {
	t.Parallel()
	simulate(t, func(t *testing.T, e *engine.Engine, _ *gatedStore) {
		if engine.Peek(whole(e), func(*batch.State) bool { return e.Closing() }) {
			t.Error("a new engine is closing")
		}
	})
}
