// Package fleet keeps the agents that run in step with those that the rules need. Each package under it provides agents in one way.
// A fleet restarts and replaces nothing by itself: the engine's recovery does that, so that only one system replaces a node.
package fleet

import (
	"context"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// Fleet provides agents, each known by its host name. One goroutine calls it.
// Users see its errors as a pool's resize errors, so each names the cause and the remedy.
type Fleet interface {
	// List names the hosts of all that the fleet holds for this engine, also what an earlier engine started.
	List(ctx context.Context) ([]string, error)
	// Start is called for an awaited agent that List lacked.
	Start(ctx context.Context, agent batch.Agent) error
	// Diagnose is called for an awaited agent that List had, and says what keeps it from connecting, if anything does.
	Diagnose(ctx context.Context, agent batch.Agent) (batch.Hosting, error)
	// Stop ends an agent, and removes all that the fleet holds of it.
	Stop(ctx context.Context, host string) error
}

// MemoryWitness is a Fleet whose cluster may kill an agent together with its tasks, at the node's memory limit.
type MemoryWitness interface {
	// RanOutOfMemory reports whether the last List showed that of a host.
	RanOutOfMemory(host string) bool
}

// Home is the engine, as the agents that a cluster starts have to know it.
type Home struct {
	// EngineID tells this engine's agents from those of others on the same cluster.
	EngineID, Endpoint string
	// Trust is the PEM that agents should trust, if the system's authorities will not do.
	Trust   []byte
	Program *Program
}

// Prefix begins the name of all that this engine creates in a cluster. A host name follows it.
func (h Home) Prefix() string { return "batchhub-" + h.EngineID[:min(len(h.EngineID), 12)] + "-" }

// Environment gives an agent's variables, one of which is its credential. engines are the URLs that its region lists.
func (h Home) Environment(agent batch.Agent, engines []string) map[string]string {
	if !slices.Contains(engines, h.Endpoint) {
		engines = append([]string{h.Endpoint}, engines...)
	}
	return map[string]string{
		agentwire.EnginesVariable: strings.Join(engines, ","),
		agentwire.TokenVariable:   agent.Token,
		agentwire.TrustVariable:   string(h.Trust),
	}
}
