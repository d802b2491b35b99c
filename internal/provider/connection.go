package provider

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/workdir"
)

// engineKey is where a resource's private state holds the id of its engine.
const engineKey = "engine"

// connection is one configured provider.
type connection struct {
	// Client is nil while the provider's own settings are unknown.
	*client.Client
	recreate     bool
	planned      *plannedObjects
	hasher       workdir.Hasher
	predecessors predecessors
	declarations declarations
	// configured is when this run of Terraform began to use the provider.
	configured time.Time

	// endpoint is "" for the bundled engine, which is started rather than given up on.
	endpoint string
	// ownsEngine is set for the bundled engine, unless the user has given a named token for it.
	ownsEngine bool
	outages    outages
	// passiveJobs holds the ids of the jobs that were passive when this apply deleted their failover.
	passiveJobs sync.Map

	changing *sync.RWMutex
	// applying is set by the first change, after which a plan's warnings would come too late.
	applying atomic.Bool
	identity atomic.Pointer[wire.Engine]
}

func (c *connection) ready() bool {
	return c != nil && c.Client != nil
}

// localFiles also serves a provider that has not been configured.
func (c *connection) localFiles() *workdir.Hasher {
	if c == nil {
		return &workdir.Hasher{}
	}
	return &c.hasher
}

// privateState is the part of a resource's state that users do not see.
type privateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

func (c *connection) identify(ctx context.Context) (*wire.Engine, error) {
	if known := c.identity.Load(); known != nil {
		return known, nil
	}
	engine, err := c.firstCall(ctx)
	if err == nil {
		c.identity.Store(engine)
	}
	return engine, err
}

// explainIfOlder adds the remedy to the error of an engine that is too old to know a property or a route.
func (c *connection) explainIfOlder(err error) error {
	engine := c.identity.Load()
	if engine == nil || !wire.HasCode(err, wire.UnsupportedProperty, wire.InvalidURI) || !version.IsOlder(engine.Version, version.Number) {
		return err
	}
	return fmt.Errorf("the engine at %s has version %s, and this provider needs %s. Upgrade the engine first. It said: %w",
		engine.Endpoint, engine.Version, version.Number, err)
}

// recordEngine records in a resource's state which engine holds it. identify has been called by then.
func (c *connection) recordEngine(ctx context.Context, state privateState) diag.Diagnostics {
	return state.SetKey(ctx, engineKey, fmt.Appendf(nil, "%q", c.identity.Load().ID))
}

// recordedEngine is the id that recordEngine stored. A resource that is being created or imported has none yet.
func recordedEngine(ctx context.Context, state privateState) (id string) {
	stored, _ := state.GetKey(ctx, engineKey) // The key is a constant, and valid.
	_ = json.Unmarshal(stored, &id)
	return id
}

// otherEngineError refuses state that was made against another engine.
type otherEngineError struct{ stateID, id, endpoint string }

func (e otherEngineError) Error() string {
	return fmt.Sprintf("This state was made against engine %s, and the one at %s is %s. "+
		"Either its data directory was deleted or moved, or this is another machine.\n\n"+
		"To go on with the existing work, point data_dir or endpoint at the first engine, or run \"batchhub restore\" on a backup of it. "+
		"To make everything again on this one, "+
		"which runs every task again, set recreate_on_new_engine = true or BATCHHUB_RECREATE_ON_NEW_ENGINE=true.", e.stateID, e.endpoint, e.id)
}

// onAbandonedEngine reports whether a resource is on another engine, and the user has agreed to leave it there.
func (c *connection) onAbandonedEngine(ctx context.Context, state privateState) (bool, error) {
	engine, err := c.identify(ctx)
	if err != nil {
		return false, err
	}
	stateID := recordedEngine(ctx, state)
	switch {
	case stateID == "" || stateID == engine.ID:
		return false, nil
	case c.recreate:
		return true, nil
	}
	return false, otherEngineError{stateID, engine.ID, engine.Endpoint}
}
