// Package nomad runs nodes as allocations of a Nomad cluster, with one job for each.
package nomad

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/fleet"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

const (
	callTimeout = 10 * time.Second
	// idleTimeout closes the connections of a fleet whose settings have changed, since Nomad limits those from one address.
	idleTimeout = 30 * time.Second
)

// Fleet is one namespace of a cluster.
type Fleet struct {
	home     fleet.Home
	settings wire.Nomad
	client   *api.Client
	// jobs has what List last found, by host.
	jobs map[string]*api.JobListStub
	// askedForCertificate is set once Nomad has asked for a client certificate.
	askedForCertificate atomic.Bool
}

// New makes a fleet, and does not connect yet.
func New(home fleet.Home, settings wire.Nomad) *Fleet {
	return &Fleet{home: home, settings: settings}
}

// connect makes the client from the region's settings alone. It reads none of the NOMAD_ variables.
func (f *Fleet) connect() error {
	if f.client != nil {
		return nil
	}
	config, err := f.tlsConfig()
	if err != nil {
		return err
	}
	transport := &http.Transport{TLSClientConfig: config, IdleConnTimeout: idleTimeout}
	f.client, err = api.NewClient(&api.Config{
		Address: f.settings.Address, SecretID: f.settings.Token, Namespace: f.settings.Namespace,
		HttpClient: &http.Client{Timeout: callTimeout, Transport: transport},
	})
	return err
}

func (f *Fleet) tlsConfig() (config *tls.Config, err error) {
	var own tls.Certificate
	if f.settings.ClientCert != "" {
		own, err = tls.X509KeyPair([]byte(f.settings.ClientCert), []byte(f.settings.ClientKey))
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS12, RootCAs: client.CertPool([]byte(wire.NormalPEM(f.settings.CA))), ServerName: f.settings.TLSServerName,
		// Go would hold back a certificate of an authority that Nomad does not name, and Nomad would then report a missing one.
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			f.askedForCertificate.Store(true)
			return &own, nil
		},
	}, err
}

// List names the nodes that have a job.
func (f *Fleet) List(ctx context.Context) (hosts []string, err error) {
	if err := f.connect(); err != nil {
		return nil, f.explain(err, listJobs)
	}
	listed, _, err := f.client.Jobs().ListOptions(
		&api.JobListOptions{Fields: &api.JobListFields{Meta: true}}, (&api.QueryOptions{Prefix: f.home.Prefix()}).WithContext(ctx))
	f.jobs = map[string]*api.JobListStub{}
	for _, job := range listed {
		host := strings.TrimPrefix(job.ID, f.home.Prefix())
		f.jobs[host], hosts = job, append(hosts, host)
	}
	return hosts, f.explain(err, listJobs)
}

// Start registers a node's job.
func (f *Fleet) Start(ctx context.Context, agent batch.Agent) error { return f.register(ctx, agent, 0) }

// register takes effect only if the job is still at a modify index, which is 0 for one that does not exist. So no update restarts an agent.
func (f *Fleet) register(ctx context.Context, agent batch.Agent, index uint64) error {
	checksum, err := f.home.Program.Checksum()
	if err != nil {
		return fmt.Errorf("the engine cannot read its own program: %w", err)
	}
	_, _, err = f.client.Jobs().EnforceRegister(f.jobOf(agent, checksum), index, (&api.WriteOptions{}).WithContext(ctx))
	if err != nil && strings.Contains(err.Error(), api.RegisterEnforceIndexErrPrefix) {
		return nil // An earlier call got there first, and the next pass looks at its job.
	}
	return f.explain(err, submitJob)
}

// Diagnose says, in Nomad's words, what keeps a node's agent from running. A job that waits for a place follows the region's settings.
func (f *Fleet) Diagnose(ctx context.Context, agent batch.Agent) (batch.Hosting, error) {
	job, options := f.jobs[agent.Host], (&api.QueryOptions{}).WithContext(ctx)
	var summary api.TaskGroupSummary
	if job.JobSummary != nil {
		summary = job.JobSummary.Summary[groupName]
	}
	switch {
	case summary.Failed+summary.Lost+summary.Complete+summary.Unknown > 0:
		allocations, _, err := f.client.Jobs().Allocations(job.ID, false, options)
		return f.ended(agent, allocations), f.explain(err, readJob)
	case summary.Queued == 0:
		return batch.Hosting{}, nil
	case job.Meta[placementKey] != f.placementOf(agent):
		return batch.Hosting{}, f.register(ctx, agent, job.JobModifyIndex)
	default:
		evaluations, _, err := f.client.Jobs().Evaluations(job.ID, options)
		return f.unplaced(agent, job, evaluations), f.explain(err, readJob)
	}
}

// Stop purges a node's job.
func (f *Fleet) Stop(ctx context.Context, host string) error {
	_, _, err := f.client.Jobs().Deregister(f.home.Prefix()+host, true, (&api.WriteOptions{}).WithContext(ctx))
	return f.explain(err, submitJob)
}
