// Package nomad runs nodes as allocations of Nomad clusters. Nomad only places
// them: it restarts and replaces nothing, since the engine's recovery does that.
package nomad

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

const (
	reconcileInterval = 500 * time.Millisecond
	callTimeout       = 10 * time.Second
	closeTimeout      = 3 * time.Second
)

// Config is what a fleet needs.
type Config struct {
	Engine *engine.Engine
	// EngineID tells this engine's jobs from those of others on the same cluster.
	EngineID, Endpoint string
	// Trust is the PEM that agents should trust, if the engine has TLS.
	Trust   []byte
	Program *Program
	Log     *slog.Logger
}

// Fleet keeps one Nomad job for each remote node.
type Fleet struct {
	Config
	// clusters also holds those of deleted regions, until their jobs have been removed.
	clusters map[clusterKey]*cluster
	stop     context.CancelFunc
	stopped  chan struct{}
}

type clusterKey struct{ address, namespace string }

type cluster struct {
	settings wire.Nomad
	client   *api.Client
	// lastError is the text of the last error, which is not logged again.
	lastError string
}

// nomadNode is a node with the settings of its region.
type nomadNode struct {
	batch.RemoteNode
	nomad *wire.Nomad
}

// Start adopts the jobs of nodes that the engine has, and removes those of nodes that it no longer has.
func Start(config Config) *Fleet {
	ctx, stop := context.WithCancel(context.Background())
	f := &Fleet{Config: config, clusters: map[clusterKey]*cluster{}, stop: stop, stopped: make(chan struct{})}
	go func() {
		defer close(f.stopped)
		for ctx.Err() == nil {
			f.reconcile(ctx)
			select {
			case <-time.After(reconcileInterval):
			case <-ctx.Done():
			}
		}
	}()
	return f
}

// Close leaves the nodes running for the next engine, and purges the jobs of the last removed ones.
func (f *Fleet) Close() {
	f.stop()
	<-f.stopped
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	for _, c := range f.clusters {
		if _, err := f.purgeRemoved(ctx, c); err != nil {
			f.Log.Warn("cannot remove the last jobs from Nomad", "address", c.settings.Address, "error", err)
		}
	}
}

// reconcile makes the jobs of each cluster match the engine's nodes.
func (f *Fleet) reconcile(ctx context.Context) {
	if len(f.clusters) == 0 && len(engine.Peek(rules(f.Engine), operations.RemoteRegions)) == 0 {
		return
	}
	// A node gets its job only once it is on disk.
	sites, err := engine.Get(ctx, rules(f.Engine), func(s operations) ([]batch.RemoteRegion, error) { return s.RemoteRegions(), nil })
	if err != nil {
		return
	}
	declared := map[clusterKey][]nomadNode{}
	for _, site := range sites {
		key := clusterKey{site.Fleet.Nomad.Address, site.Fleet.Nomad.Namespace}
		if c := f.clusters[key]; c == nil || c.settings.Token != site.Fleet.Nomad.Token || c.settings.CA != site.Fleet.Nomad.CA {
			f.clusters[key] = &cluster{settings: *site.Fleet.Nomad}
		}
		nodes := declared[key]
		for _, node := range site.Nodes {
			nodes = append(nodes, nomadNode{node, site.Fleet.Nomad})
		}
		declared[key] = nodes
	}
	for key, c := range f.clusters {
		nodes, wanted := declared[key]
		jobs, err := f.purgeRemoved(ctx, c)
		if err == nil && !wanted && len(jobs) == 0 {
			delete(f.clusters, key)
		}
		f.logIfNew(c, err)
		f.place(ctx, c, nodes, jobs, err)
	}
}

func (f *Fleet) logIfNew(c *cluster, err error) {
	if err != nil && err.Error() != c.lastError {
		f.Log.Warn("cannot use Nomad", "address", c.settings.Address, "error", err)
	}
	c.lastError = fmt.Sprint(err)
}

// connect makes the cluster's client from the region's settings alone. It reads none of the NOMAD_ variables.
func (c *cluster) connect() (err error) {
	if c.client != nil {
		return nil
	}
	httpClient := &http.Client{Timeout: callTimeout, Transport: &http.Transport{TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12}}}
	if err := api.ConfigureTLS(httpClient, &api.TLSConfig{CACertPEM: []byte(c.settings.CA)}); err != nil {
		return err
	}
	c.client, err = api.NewClient(&api.Config{
		Address: c.settings.Address, SecretID: c.settings.Token, Namespace: c.settings.Namespace, HttpClient: httpClient,
	})
	return err
}

func (f *Fleet) prefix() string { return "batchhub-" + f.EngineID[:min(len(f.EngineID), 12)] + "-" }

// purgeRemoved purges the jobs of nodes that the engine has removed, and gives the other jobs, by node.
func (f *Fleet) purgeRemoved(ctx context.Context, c *cluster) (map[string]*api.JobListStub, error) {
	if err := c.connect(); err != nil {
		return nil, err
	}
	listed, _, err := c.client.Jobs().List((&api.QueryOptions{Prefix: f.prefix()}).WithContext(ctx))
	jobs := map[string]*api.JobListStub{}
	for _, job := range listed {
		node := strings.TrimPrefix(job.ID, f.prefix())
		if !engine.Peek(rules(f.Engine), func(s operations) bool { return s.NodeRemoved(node) }) {
			jobs[node] = job
		} else if _, _, err := c.client.Jobs().Deregister(job.ID, true, (&api.WriteOptions{}).WithContext(ctx)); err != nil {
			return nil, err
		}
	}
	return jobs, err
}

// place gives each awaited node a job, and tells the engine what keeps any from coming.
func (f *Fleet) place(ctx context.Context, c *cluster, nodes []nomadNode, jobs map[string]*api.JobListStub, clusterErr error) {
	hostings := map[string]batch.Hosting{}
	for _, node := range nodes {
		if !node.Awaited {
			continue
		}
		err := clusterErr
		if job := jobs[node.ID]; err == nil && job == nil {
			err = f.register(ctx, c, node)
		} else if err == nil {
			hostings[node.ID], err = hostingOf(ctx, c.client, job, node)
		}
		if err != nil {
			hostings[node.ID] = batch.Hosting{Error: fmt.Sprintf(
				"Nomad at %s cannot be used: %v. Check the region's nomad settings.", c.settings.Address, err)}
		}
	}
	if len(hostings) > 0 && ctx.Err() == nil {
		_ = rules(f.Engine).Do(ctx, func(s operations) error { // If this fails, the next pass reports it again.
			for _, node := range nodes {
				if hosting, ok := hostings[node.ID]; ok {
					s.SetHosting(node.ID, hosting)
				}
			}
			return nil
		})
	}
}
