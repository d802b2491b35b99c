package fleet

import (
	"context"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

const (
	checkInterval = 250 * time.Millisecond
	closeTimeout  = 3 * time.Second
)

// Config is what a Reconciler needs.
type Config struct {
	Engine        *engine.Engine
	Local, Joined Fleet
	// OpenCluster makes the fleet of a region's settings. It connects only when that is used.
	OpenCluster func(wire.Fleet) Fleet
	Log         *slog.Logger
}

// Reconciler runs a loop for each fleet, so that a cluster that hangs delays no other.
type Reconciler struct {
	Config
	// clusters also holds those that no region names any more, until their agents have been removed.
	clusters   map[clusterKey]*clusterLoop
	clustersMu sync.Mutex
	stop       context.CancelFunc
	running    sync.WaitGroup
}

type clusterKey struct {
	location string
	cluster  [3]string
}

type clusterLoop struct {
	*loop
	settings wire.Fleet
	stop     context.CancelFunc
}

// Start adopts the agents that the rules know, and removes those that they no longer do.
func Start(config Config) *Reconciler {
	ctx, stop := context.WithCancel(context.Background())
	r := &Reconciler{Config: config, clusters: map[clusterKey]*clusterLoop{}, stop: stop}
	r.startLoop(ctx, &loop{fleet: r.Local, demand: operations.TakeLocalDemand, wake: r.Engine.AgentWanted()})
	r.startLoop(ctx, &loop{fleet: r.Joined, demand: operations.MachineDemand})
	r.running.Go(func() {
		for ctx.Err() == nil {
			r.followRegions(ctx)
			pause(ctx, nil)
		}
	})
	return r
}

func (r *Reconciler) startLoop(ctx context.Context, l *loop) {
	l.rules, l.log = rules(r.Engine), r.Log
	r.running.Go(func() { l.run(ctx) })
}

// followRegions keeps a loop for each region's cluster, with the region's present settings.
func (r *Reconciler) followRegions(ctx context.Context) {
	declared := engine.Peek(rules(r.Engine), operations.Clusters)
	r.clustersMu.Lock()
	defer r.clustersMu.Unlock()
	inUse := map[[3]string]bool{}
	for location, settings := range declared {
		key := clusterKey{location, settings.Cluster()}
		inUse[key.cluster] = true
		if last := r.clusters[key]; last != nil && reflect.DeepEqual(last.settings, settings) {
			continue
		} else if last != nil {
			last.stop()
		}
		r.clusters[key] = r.startCluster(ctx, key, settings)
	}
	for key, c := range r.clusters {
		if settings, has := declared[key.location]; has && settings.Cluster() == key.cluster {
			continue
		}
		if inUse[key.cluster] || c.empty.Load() {
			c.stop()
			delete(r.clusters, key)
		}
	}
}

func (r *Reconciler) startCluster(ctx context.Context, key clusterKey, settings wire.Fleet) *clusterLoop {
	ctx, stop := context.WithCancel(ctx)
	l := &loop{fleet: r.OpenCluster(settings), demand: func(s operations) batch.Demand {
		if settings, has := s.Clusters()[key.location]; !has || settings.Cluster() != key.cluster {
			return batch.Demand{}
		}
		return s.ClusterDemand(key.location)
	}}
	r.startLoop(ctx, l)
	return &clusterLoop{l, settings, stop}
}

// Removing reports whether a cluster that answers still has agents that the rules are done with. Close has time for only a few.
func (r *Reconciler) Removing() bool {
	var hosts []string
	r.clustersMu.Lock()
	for _, c := range r.clusters {
		if stoppable := c.stoppable.Load(); stoppable != nil {
			hosts = append(hosts, *stoppable...)
		}
	}
	r.clustersMu.Unlock()
	return engine.Peek(rules(r.Engine), func(s operations) bool { return slices.ContainsFunc(hosts, s.HostRemoved) })
}

// Stop returns once no more agents will be started. Those that run are left for the next engine.
func (r *Reconciler) Stop() {
	r.stop()
	r.running.Wait()
}

// Close stops, and removes the agents of the last nodes that left their pools.
func (r *Reconciler) Close() {
	r.Stop()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	for _, c := range r.clusters {
		r.running.Go(func() { c.logIfNew(c.removeLeftovers(ctx, nil)) })
	}
	r.running.Wait()
}

// pause waits until the next check is due, or wake signals.
func pause(ctx context.Context, wake <-chan struct{}) {
	select {
	case <-time.After(checkInterval):
	case <-wake:
	case <-ctx.Done():
	}
}
