package fleet_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/fleet"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/store"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// cluster holds agents that never connect. Its zero value takes any token.
type cluster struct {
	mu            sync.Mutex
	hosts         map[string]bool
	token         string
	hangs         bool
	calls, starts int
	stopTime      time.Duration
}

// connection is a fleet that calls a cluster with a token.
type connection struct {
	*cluster
	given string
}

func (c connection) call(ctx context.Context, effect func()) error {
	if c.hangs {
		<-ctx.Done()
		return ctx.Err()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls++
	if c.token != "" && c.given != c.token {
		return errors.New("wrong token")
	}
	effect()
	return nil
}

func (c connection) List(ctx context.Context) (hosts []string, err error) {
	err = c.call(ctx, func() { hosts = slices.Collect(maps.Keys(c.hosts)) })
	return hosts, err
}

func (c connection) Start(ctx context.Context, agent batch.Agent) error {
	return c.call(ctx, func() { c.hosts[agent.Host], c.starts = true, c.starts+1 })
}

func (c connection) Diagnose(ctx context.Context, _ batch.Agent) (batch.Hosting, error) {
	return batch.Hosting{}, c.call(ctx, func() {})
}

func (c connection) Stop(ctx context.Context, host string) error {
	var stopTime time.Duration
	c.change(func() { stopTime = c.stopTime })
	time.Sleep(stopTime)
	return c.call(ctx, func() { delete(c.hosts, host) })
}

// change edits or reads the cluster while no call is under way.
func (c *cluster) change(edit func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit()
}

// site is an engine in simulated time, whose regions name the clusters "one" and "two".
type site struct {
	t          *testing.T
	engine     *engine.Engine
	reconciler *fleet.Reconciler
	one, two   *cluster
}

func simulate(t *testing.T, test func(*site)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		records, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "state.db"))
		testbed.Must(t, err)
		defer records.Close()
		s := &site{t: t, one: &cluster{hosts: map[string]bool{}}, two: &cluster{hosts: map[string]bool{}}}
		s.engine, err = engine.Start(engine.Config{Store: records, Now: time.Now, Log: slog.New(slog.DiscardHandler)})
		testbed.Must(t, err)
		defer s.engine.Close()
		s.startReconciler()
		defer func() { s.reconciler.Close() }()
		test(s)
	})
}

func (s *site) startReconciler() {
	unused := connection{cluster: &cluster{hosts: map[string]bool{}}}
	s.reconciler = fleet.Start(fleet.Config{
		Engine: s.engine, Local: unused, Joined: unused, Log: slog.New(slog.DiscardHandler),
		OpenCluster: func(settings wire.Fleet) fleet.Fleet {
			switch {
			case settings.Kubernetes != nil:
				return connection{cluster: s.one}
			case settings.Nomad.Address == "http://two.invalid":
				return connection{s.two, settings.Nomad.Token}
			default:
				return connection{s.one, settings.Nomad.Token}
			}
		},
	})
}

// do runs an operation, and then lets a few seconds pass.
func (s *site) do(operation func(*batch.State) error) {
	s.t.Helper()
	testbed.Must(s.t, engine.Narrow(s.engine, func(s *batch.State) *batch.State { return s }).Do(s.t.Context(), operation))
	time.Sleep(3 * time.Second)
	synctest.Wait()
}

func onNomad(cluster, token string) wire.Fleet {
	return wire.Fleet{Nomad: &wire.Nomad{Address: "http://" + cluster + ".invalid", Token: token}}
}

var labAccount = wire.NewAccountID("lab", "main")

const poolNodes = 2

// addRegion gives the region an account with a pool.
func (s *site) addRegion(name string, settings wire.Fleet) {
	s.t.Helper()
	account := wire.NewAccountSpec()
	account.Name, account.Location = "main", name
	s.do(func(state *batch.State) error {
		return errors.Join(state.AddRegion(catalog.Declaration{Name: name, Fleet: settings}),
			state.AddAccount(account, wire.Keys{}), state.AddPool(account.ID(), testbed.PoolSpec("p1", poolNodes, 1)))
	})
}

func (s *site) updateLab(settings wire.Fleet) {
	s.t.Helper()
	s.do(func(state *batch.State) error {
		return state.UpdateRegion(catalog.Declaration{Name: "lab", Fleet: settings})
	})
}

func (s *site) wantResizeErrors(want string) {
	s.t.Helper()
	var got []string
	s.do(func(state *batch.State) error {
		pool, err := state.Pool(wire.PoolID{Account: labAccount, Name: "p1"})
		for _, problem := range pool.ResizeErrors {
			got = append(got, problem.Message)
		}
		return err
	})
	if strings.Join(got, "; ") != want {
		s.t.Errorf("the resize errors are %q, want %q", got, want)
	}
}

// wantAgents also checks that each of the pool's nodes was started once.
func (s *site) wantAgents(c *cluster, held int) {
	s.t.Helper()
	c.change(func() {
		if len(c.hosts) != held || c.starts != poolNodes {
			s.t.Errorf("the cluster holds %v after %d starts, want %d after %d", c.hosts, c.starts, held, poolNodes)
		}
	})
}

func (s *site) wantNoMoreCalls(c *cluster) {
	s.t.Helper()
	c.change(func() { c.calls = 0 })
	time.Sleep(time.Minute)
	c.change(func() {
		if c.calls > 0 {
			s.t.Errorf("the cluster got %d more calls", c.calls)
		}
	})
}

func TestTheNextReconcilerAdoptsAgentsAndRemovesStrays(t *testing.T) {
	simulate(t, func(s *site) {
		s.addRegion("lab", onNomad("one", ""))
		s.reconciler.Stop()
		s.one.hosts["node-1"] = true
		s.startReconciler()
		s.wantResizeErrors("")
		s.wantAgents(s.one, 2)

		// One that is newer than the last commit may be of an engine that has taken over.
		s.one.change(func() { s.one.hosts["node-2"], s.one.hosts["node-zzzzzzzzzzzz"] = true, true })
		time.Sleep(11 * time.Second)
		s.wantAgents(s.one, 3)
		s.one.change(func() { testbed.Contains(s.t, fmt.Sprint(s.one.hosts), "node-zzzzzzzzzzzz") })
	})
}

func TestNewCredentialsClearAnErrorAndRestartNoAgent(t *testing.T) {
	simulate(t, func(s *site) {
		s.one.token = "first"
		s.addRegion("lab", onNomad("one", "mistyped"))
		s.wantResizeErrors("wrong token")
		s.updateLab(onNomad("one", "first"))
		s.wantResizeErrors("")

		s.one.change(func() { s.one.token = "second" })
		s.updateLab(onNomad("one", "second"))
		s.wantResizeErrors("")
		s.wantAgents(s.one, 2)
	})
}

func TestAClusterThatARegionHasLeftIsEmptiedAndThenLeftAlone(t *testing.T) {
	simulate(t, func(s *site) {
		s.addRegion("lab", onNomad("one", ""))
		s.updateLab(onNomad("two", ""))
		s.wantAgents(s.two, 2)
		s.do(func(state *batch.State) error { return state.DeleteAccount(labAccount) })
		s.wantAgents(s.one, 0)
		s.wantNoMoreCalls(s.one)
	})
}

func TestAClusterThatNeverAnsweredIsLeftAloneOnceTheRegionIsCorrected(t *testing.T) {
	simulate(t, func(s *site) {
		s.one.token = "another"
		s.addRegion("lab", onNomad("one", ""))
		s.updateLab(onNomad("two", ""))
		s.wantResizeErrors("")
		s.wantNoMoreCalls(s.one)
	})
}

// A region with the credentials of the engine's own pod names its cluster by no setting at all.
func TestARegionThatLeavesTheEnginesOwnClusterStartsNothingMoreThere(t *testing.T) {
	simulate(t, func(s *site) {
		s.addRegion("lab", wire.Fleet{Kubernetes: &wire.Kubernetes{Image: "agent"}})
		s.updateLab(wire.Fleet{})
		s.one.change(func() { clear(s.one.hosts) })
		time.Sleep(time.Minute)
		s.wantAgents(s.one, 0)
	})
}

func TestADeletedRegionsAgentsAreRemovedOnceItsClusterAnswers(t *testing.T) {
	simulate(t, func(s *site) {
		s.addRegion("lab", onNomad("one", ""))
		s.one.change(func() { s.one.token = "not yet" })
		s.do(func(state *batch.State) error { return state.DeleteAccount(labAccount) })
		s.do(func(state *batch.State) error { return state.DeleteRegion("lab") })
		s.wantAgents(s.one, 2)
		s.one.change(func() { s.one.token = "" })
		time.Sleep(3 * time.Second)
		s.wantAgents(s.one, 0)
		s.wantNoMoreCalls(s.one)
	})
}

func TestAClusterThatHangsDelaysNoOther(t *testing.T) {
	simulate(t, func(s *site) {
		s.one.hangs = true
		s.addRegion("stuck", onNomad("one", ""))
		s.addRegion("lab", onNomad("two", ""))
		s.wantAgents(s.two, 2)
		s.do(func(state *batch.State) error { return state.DeleteAccount(labAccount) })
		s.wantAgents(s.two, 0)
	})
}

// An empty background engine stays until then, so that it leaves no agent behind in a slow cluster.
func TestAgentsAreBeingRemovedUntilTheyAreGoneOrTheirClusterFails(t *testing.T) {
	simulate(t, func(s *site) {
		want := func(when string, removing bool) {
			if s.reconciler.Removing() != removing {
				s.t.Errorf("%s: want Removing to be %v", when, removing)
			}
		}
		s.addRegion("lab", onNomad("one", ""))
		want("while their pool needs them", false)
		s.one.change(func() { s.one.stopTime = 10 * time.Second })
		s.do(func(state *batch.State) error { return state.DeleteAccount(labAccount) })
		want("once their account is deleted", true)
		s.one.change(func() { s.one.token = "new" })
		time.Sleep(15 * time.Second)
		want("once their cluster has failed", false)
		s.one.change(func() { s.one.token = "" })
		time.Sleep(time.Minute)
		s.wantAgents(s.one, 0)
		want("once they are gone", false)
	})
}
