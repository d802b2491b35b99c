package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/settings"
)

// endpoint gives BATCHHUB_ENDPOINT, which names an engine to use in place of the data directory's. With --data-dir it is empty.
func (a *app) endpoint() string {
	if a.dataDir != "" {
		return ""
	}
	return settings.Endpoint.Or("")
}

// connect makes a client, and starts no engine. Once the client has found one, it waits out that engine's restarts.
func (a *app) connect() (*client.Client, error) {
	retryTimeout, err := settings.RetryTimeout.Duration("", client.DefaultRetryTimeout)
	if err != nil {
		return nil, err
	}
	if endpoint := a.endpoint(); endpoint != "" {
		target, err := client.NewTarget(endpoint, settings.Token.Or(""))
		if err != nil {
			return nil, fmt.Errorf("%s and %s: %w", settings.Endpoint, settings.Token, err)
		}
		if target.CA, err = client.ReadCA(endpoint, settings.CAFile.Or("")); err != nil {
			return nil, fmt.Errorf("%s: %w", settings.CAFile, err)
		}
		// A person at a prompt should hear at once that nothing listens there.
		if _, err := client.New(client.Fixed(target), 0).Engine(context.Background()); err != nil {
			return nil, err
		}
		return client.New(client.Fixed(target), retryTimeout), nil
	}
	dir, err := a.dir()
	if err = cmp.Or(err, datadir.CheckSystem(runtime.GOOS)); err != nil {
		return nil, err
	}
	var seen atomic.Bool
	return client.New(func(ctx context.Context) (client.Target, error) {
		found, err := launcher.Find(ctx, dir)
		switch {
		case err == nil:
			seen.Store(true)
		case seen.Load():
			err = client.Transient(err)
		case errors.Is(err, launcher.ErrNotRunning):
			err = fmt.Errorf("%w; run \"batchhub start\", or name another with --data-dir", err)
		}
		return found.UsersTarget(), err
	}, retryTimeout), nil
}

// withEngine makes the body of a command that calls the engine.
// Its calls get past staged faults, since an operator has to see into an outage and act on it.
func (a *app) withEngine(run func(*cobra.Command, *client.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		engine, err := a.connect()
		if err != nil {
			return err
		}
		cmd.SetContext(client.ReportingRetries(client.PastFaults(cmd.Context()), retryPrinter(cmd)))
		return run(cmd, engine, args)
	}
}

// retryPrinter tells why a command is waiting, without repeating itself.
func retryPrinter(cmd *cobra.Command) func(*wire.Error) {
	var last atomic.Value
	return func(refusal *wire.Error) {
		if text := refusal.Message.Value; last.Swap(text) != text {
			cmd.PrintErrf("batchhub: %s Trying again.\n", text)
		}
	}
}
