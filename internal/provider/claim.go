package provider

import (
	"context"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const claimTimeout = 5 * time.Second

type refreshingState struct{}

// claiming marks the reads of an object that is in Terraform's state, as those of a data source or an export are not.
func claiming(ctx context.Context) context.Context {
	return context.WithValue(ctx, refreshingState{}, true)
}

// claimImport tells the engine that a job or a task which something else made is Terraform's now, so that "batchhub prune" keeps it.
// A failure must not fail the plan: an engine of release 0.1.0 lacks the route, and the next refresh tries again.
func (c *connection) claimImport(ctx context.Context, job wire.JobID, task string) {
	if ctx.Value(refreshingState{}) == nil || c.Require(ctx, wire.Submitter) != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, claimTimeout)
	defer cancel()
	_ = c.Claim(ctx, job, task)
}
