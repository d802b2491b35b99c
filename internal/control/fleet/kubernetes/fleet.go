// Package kubernetes runs nodes as pods. A pod has no controller and never restarts, so that only the engine replaces a node.
package kubernetes

import (
	"context"
	"errors"
	"net"
	"net/url"
	"regexp"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/fleet"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// Fleet is one namespace of a cluster.
type Fleet struct {
	home     fleet.Home
	settings wire.Kubernetes
	now      func() time.Time
	// ownNames matches the names of this engine's pods and Secrets.
	ownNames *regexp.Regexp
	client   *client
	// pods has what List last found and Start has made since, by host.
	pods map[string]*pod
	// refusals has what went wrong since the last List, so that a pool's other nodes do not each ask for the same.
	refusals map[refusalKey]error
}

type refusalKey struct {
	pool     wire.PoolID
	resource string
}

// New makes a fleet, and does not connect yet.
func New(home fleet.Home, settings wire.Kubernetes) *Fleet {
	settings.Image = strings.TrimSpace(settings.Image)
	return &Fleet{home: home, settings: settings, now: time.Now, ownNames: regexp.MustCompile(regexp.QuoteMeta(home.Prefix()) + `[a-z0-9-]+`)}
}

// List names the nodes that have a pod.
func (f *Fleet) List(ctx context.Context) (hosts []string, err error) {
	if f.client == nil {
		f.client, err = newClient(f.settings)
		if err != nil {
			return nil, wire.Errorf(wire.ServerBusy, "The region's kubernetes settings lead to no cluster: %v.", err)
		}
	}
	listed, err := f.client.listPods(ctx, engineLabel+"="+f.home.EngineID)
	if err != nil {
		err = f.explain("list pods", err)
		f.client = nil // The next call reads the kubeconfig again, which may have been mended.
		return nil, err
	}
	before := f.pods
	f.pods, f.refusals = map[string]*pod{}, map[refusalKey]error{}
	for _, p := range listed {
		host, isNode := strings.CutPrefix(p.Metadata.Name, f.home.Prefix())
		if !isNode {
			continue
		}
		p.since = f.now()
		if last := before[host]; last != nil && last.Metadata.UID == p.Metadata.UID {
			p.hasSecret = last.hasSecret && p.agentState().Waiting.Reason != missingSecret
			if last.stage() == p.stage() {
				p.since = last.since
			}
		}
		f.pods[host], hosts = p, append(hosts, host)
	}
	return hosts, nil
}

// Start makes a node's pod, and then its Secret. In that order no Secret is ever without an owner, and Diagnose makes one that is missing.
func (f *Fleet) Start(ctx context.Context, agent batch.Agent) error {
	variables, err := f.variablesOf(agent)
	if err != nil {
		return err
	}
	p, digest := &pod{since: f.now()}, f.digestOf(agent, variables)
	err = f.create(agent, "pod", func() error {
		err := f.client.create(ctx, "pods", f.podOf(agent, digest, false), p)
		if apierrors.IsForbidden(err) && strings.Contains(err.Error(), `violates PodSecurity "restricted`) {
			return f.client.create(ctx, "pods", f.podOf(agent, digest, true), p)
		}
		return err
	})
	if err != nil || p.Metadata.UID == "" { // Without one, an earlier call has made the pod after all.
		return err
	}
	f.pods[agent.Host] = p
	return f.ensureSecret(ctx, p, agent, variables)
}

// Diagnose says what keeps a node's agent from connecting. It deletes a pod that other settings made, so that a mended image applies at once.
func (f *Fleet) Diagnose(ctx context.Context, agent batch.Agent) (batch.Hosting, error) {
	p := f.pods[agent.Host]
	variables, err := f.variablesOf(agent)
	switch {
	case err != nil || p.terminating():
	case p.Metadata.Annotations[digestAnnotation] != f.digestOf(agent, variables):
		return batch.Hosting{}, f.Stop(ctx, agent.Host)
	case p.Status.Phase == "Pending":
		err = f.ensureSecret(ctx, p, agent, variables)
	}
	hosting := f.hostingOf(p, agent)
	hosting.Error = f.withoutNames(hosting.Error)
	return hosting, err
}

// Stop deletes a node's pod, and Kubernetes then removes its Secret. A pod that is stuck on a dead machine is left to Kubernetes.
func (f *Fleet) Stop(ctx context.Context, host string) error {
	if p := f.pods[host]; p == nil || p.terminating() {
		return nil
	}
	return f.explain("delete a pod", f.client.deletePod(ctx, f.home.Prefix()+host))
}

func (f *Fleet) ensureSecret(ctx context.Context, p *pod, agent batch.Agent, variables map[string]string) error {
	if p.hasSecret {
		return nil
	}
	err := f.create(agent, "Secret", func() error { return f.client.create(ctx, "secrets", f.secretOf(p, variables), &struct{}{}) })
	p.hasSecret = err == nil
	return err
}

// create makes the call, unless the same has just failed for another node of the pool. It is no failure if the object exists.
func (f *Fleet) create(agent batch.Agent, resource string, call func() error) error {
	key := refusalKey{agent.Pool, resource}
	if f.refusals[key] == nil {
		if err := call(); !apierrors.IsAlreadyExists(err) {
			f.refusals[key] = f.explain("create a "+resource, err)
		}
	}
	return f.refusals[key]
}

func (f *Fleet) explain(action string, err error) error {
	if err == nil {
		return nil
	}
	reason, remedy := err.Error(), "Check the region's kubernetes settings."
	if call, ok := errors.AsType[*url.Error](err); ok {
		reason = call.Err.Error()
	}
	switch network, isNetwork := errors.AsType[*net.OpError](err); {
	case isNetwork: // Its own text can have a port that differs each time.
		reason, remedy = network.Err.Error(), "Check that the API server runs, and that the engine can reach it."
	case apierrors.IsUnauthorized(err):
		remedy = "Renew the engine's credentials."
	case apierrors.IsForbidden(err) && strings.Contains(reason, "exceeded quota"):
		remedy = "Raise the namespace's quota, or make the pool smaller."
	case apierrors.IsForbidden(err) && strings.Contains(reason, " cannot "):
		remedy = "Give the engine the role in deploy/kubernetes/rbac.yaml, in that namespace."
	}
	return wire.Errorf(wire.ServerBusy, "The engine cannot %s in namespace %s of Kubernetes at %s: %s. %s",
		action, f.client.namespace, f.client.server, f.withoutNames(strings.TrimRight(reason, ".")), remedy)
}

// withoutNames makes a message the same for each pod, so that a pool shows it once.
func (f *Fleet) withoutNames(message string) string {
	return f.ownNames.ReplaceAllLiteralString(message, f.home.Prefix()+"*")
}
