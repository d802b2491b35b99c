package provider

import (
	"context"
	"errors"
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

	// stallTimeout is how long a wait gives the rest of an apply to supply a missing pool, task or quota.
	stallTimeout   = 10 * time.Second
	cleanupTimeout = 30 * time.Second
)

// timeouts holds the default for each step: create, read, update and delete.
type timeouts map[string]string

var callTimeouts = timeouts{"create": callTimeout, "read": callTimeout, "update": callTimeout, "delete": callTimeout}

func (t timeouts) attributes() tfschema.Attributes {
	steps := tfschema.Attributes{}
	for step, limit := range t {
		steps[step] = tfschema.Attribute{Type: types.StringType, Spelling: duration, Description: fmt.Sprintf("How long to %s may take. Default: `%s`.", step, limit)}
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

func interrupted(err error) bool {
	return errors.Is(err, context.Canceled)
}

// explainWait adds what was being waited for to the error of a wait that timed out or was interrupted.
func explainWait(ctx context.Context, err error, format string, args ...any) error {
	switch what := fmt.Sprintf(format, args...); {
	case err == nil || ctx.Err() == nil:
		return err
	case interrupted(err):
		return interruptedError("Terraform was interrupted while waiting for " + what)
	default:
		return fmt.Errorf("%w while waiting for %s", err, what)
	}
}

type interruptedError string

func (i interruptedError) Error() string { return string(i) }
func (interruptedError) Unwrap() error   { return context.Canceled }
