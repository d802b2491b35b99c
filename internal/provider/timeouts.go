package provider

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

const (
	// callTimeout is for steps that wait for the engine, and workTimeout for those that wait for tasks.
	callTimeout = "30m"
	workTimeout = "24h"

	cleanupTimeout = 30 * time.Second
)

// timeouts holds the default for each step: create, read, update and delete.
type timeouts map[string]string

var callTimeouts = timeouts{"create": callTimeout, "read": callTimeout, "update": callTimeout, "delete": callTimeout}

func (t timeouts) attributes() tfschema.Attributes {
	steps := tfschema.Attributes{}
	for step, limit := range t {
		steps[step] = tfschema.Attribute{Type: types.StringType, Spelling: duration,
			Description: fmt.Sprintf("How long to %s may take. Default: `%s`.", step, limit)}
	}
	return tfschema.Attributes{"timeouts": {SingleNested: steps, Description: "Time limits, such as `90s` or `PT1M30S`."}}
}

// withTimeout limits a step to what the timeouts argument in v says, or else to the default.
func (t timeouts) withTimeout(ctx context.Context, v tftypes.Value, step string) (context.Context, context.CancelFunc) {
	text := tfschema.StringAt(v, "timeouts."+step)
	if text == "" {
		text = t[step]
	}
	limit := time.Duration(ignoreError(wire.ParseDuration(text)))
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("the limit of %s in timeouts.%s was reached", text, step))
}

// cleanupContext is for undoing or recording a step. It ignores the step's interruption and time limit, and staged faults.
func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(client.PastFaults(context.WithoutCancel(ctx)), cleanupTimeout)
}
