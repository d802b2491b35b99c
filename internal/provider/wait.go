package provider

import (
	"context"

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
