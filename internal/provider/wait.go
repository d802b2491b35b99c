package provider

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// poll is client.Poll, logged as a wait for subject.
func poll(ctx context.Context, subject string, check func(context.Context) (done bool, err error)) error {
	return logWait(ctx, subject, func(ctx context.Context) error {
		return client.Poll(ctx, func() (bool, error) { return check(ctx) })
	})
}

// awaitTasks is client.AwaitTasks, logged as a wait for subject.
func awaitTasks(ctx context.Context, subject string, read func() (wire.Progress, error)) error {
	return logWait(ctx, subject, func(ctx context.Context) error { return client.AwaitTasks(ctx, stallTimeout, read) })
}

// awaitGone is client.AwaitGone, logged as a wait for subject.
func awaitGone[ID, T any](ctx context.Context, subject string, id ID, read func(context.Context, ID) (T, error)) error {
	return explainWait(ctx, logWait(ctx, subject, func(ctx context.Context) error { return client.AwaitGone(ctx, id, read) }), "%s", subject)
}

const (
	// stallTimeout is how long a wait gives the rest of an apply to supply a missing pool, task or quota.
	stallTimeout = 10 * time.Second
)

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

func (interruptedError) Unwrap() error { return context.Canceled }
