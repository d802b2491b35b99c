// Package nomad runs nodes as allocations of a Nomad cluster, with one job for each.
package nomad

import (
	"context"
	"crypto/tls"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/fleet"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

const callTimeout = 10 * time.Second

// Fleet is one namespace of a cluster.
type Fleet struct {
	home     fleet.Home
	settings wire.Nomad
	client   *api.Client
	// jobs has what List last found, by host.
	jobs map[string]*api.JobListStub
}

// New makes a fleet, and does not connect yet.
func New(home fleet.Home, settings wire.Nomad) *Fleet {
	return &Fleet{home: home, settings: settings}
}

// connect makes the client from the region's settings alone. It reads none of the NOMAD_ variables.
func (f *Fleet) connect() (err error) {
	if f.client != nil {
		return nil
	}
	httpClient := &http.Client{Timeout: callTimeout, Transport: &http.Transport{TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12}}}
	if err := api.ConfigureTLS(httpClient, &api.TLSConfig{CACertPEM: []byte(f.settings.CA)}); err != nil {
		return err
	}
	f.client, err = api.NewClient(&api.Config{
		Address: f.settings.Address, SecretID: f.settings.Token, Namespace: f.settings.Namespace, HttpClient: httpClient,
	})
	return err
}

// List names the nodes that have a job.
func (f *Fleet) List(ctx context.Context) (hosts []string, err error) {
	if err := f.connect(); err != nil {
		return nil, f.explain(err)
	}
	listed, _, err := f.client.Jobs().List((&api.QueryOptions{Prefix: f.home.Prefix()}).WithContext(ctx))
	f.jobs = map[string]*api.JobListStub{}
	for _, job := range listed {
		host := strings.TrimPrefix(job.ID, f.home.Prefix())
		f.jobs[host], hosts = job, append(hosts, host)
	}
	return hosts, f.explain(err)
}

// Start registers a node's job.
func (f *Fleet) Start(ctx context.Context, agent batch.Agent) error {
	checksum, err := f.home.Program.Checksum()
	if err == nil {
		// Index 0 refuses a job that exists, so that no agent is ever restarted by an update.
		_, _, err = f.client.Jobs().EnforceRegister(f.jobOf(agent, checksum), 0, (&api.WriteOptions{}).WithContext(ctx))
	}
	return f.explain(err)
}

// Diagnose says, in Nomad's words, what keeps a node's agent from running.
func (f *Fleet) Diagnose(ctx context.Context, agent batch.Agent) (batch.Hosting, error) {
	hosting, err := f.hostingOf(ctx, f.jobs[agent.Host], agent)
	return hosting, f.explain(err)
}

// Stop purges a node's job.
func (f *Fleet) Stop(ctx context.Context, host string) error {
	_, _, err := f.client.Jobs().Deregister(f.home.Prefix()+host, true, (&api.WriteOptions{}).WithContext(ctx))
	return f.explain(err)
}

func (f *Fleet) explain(err error) error {
	if err == nil {
		return nil
	}
	return wire.Errorf(wire.ServerBusy, "Nomad at %s cannot be used: %v. Check the region's nomad settings.", f.settings.Address, err)
}
