// Package cli is the batchhub command.
package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/settings"
)

// app is what every command shares.
type app struct {
	executable string
	dataDir    string
}

// Run carries out a command line. executable is this program's own file.
func Run(executable string, args []string) error {
	a := &app{executable: executable}
	root := &cobra.Command{
		Use:   "batchhub",
		Short: "Run and inspect a batchhub engine",
		Long: "batchhub runs batch work that is declared in Terraform.\n\n" +
			"Commands use the engine of the data directory, or the one that BATCHHUB_ENDPOINT and BATCHHUB_TOKEN name.\n" +
			"BATCHHUB_CA_FILE names the authority to trust there.",
		Version: version.Number, SilenceUsage: true, SilenceErrors: true,
	}
	root.PersistentFlags().StringVar(&a.dataDir, "data-dir", "", "the engine's data directory (default $BATCHHUB_DATA_DIR, or "+datadir.Default+")")
	root.AddCommand(
		a.installCommand(), a.serviceCommand(), a.startCommand(), a.stopCommand(), a.serveCommand(), a.agentCommand(), guardCommand(),
		a.statusCommand(), a.logsCommand(), a.whyCommand(), a.waitCommand(), a.accountCommand(), a.nodeCommand(), a.faultCommand(),
		a.exportCommand(), a.rerunCommand(), a.cancelCommand(), a.cleanCommand(),
		a.tokenCommand(), a.auditCommand(), a.uiCommand(),
		a.storageCommand(), a.failoverCommand(), a.drillCommand(), a.hubCommand(),
		a.backupCommand(), a.restoreCommand(),
	)
	a.offerCompletions(root)
	root.SetOut(os.Stdout)
	root.SetArgs(args)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	return root.ExecuteContext(ctx)
}

func (a *app) dir() (datadir.Dir, error) {
	return datadir.At(cmp.Or(settings.DataDir.Or(a.dataDir), datadir.Default))
}

// endpoint is that of an engine to use in place of the data directory's. The flag overrules the variable.
func (a *app) endpoint() string {
	if a.dataDir != "" {
		return ""
	}
	return settings.Endpoint.Or("")
}

// connect starts no engine. Once it has found one, it waits out that one's restarts.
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
		return found.Target(), err
	}, retryTimeout), nil
}

// withEngine makes the body of a command that calls the engine.
// It passes staged faults, since an operator has to see into an outage and act on it.
func (a *app) withEngine(run func(*cobra.Command, *client.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		engine, err := a.connect()
		if err != nil {
			return err
		}
		cmd.SetContext(client.NotingRetries(client.PastFaults(cmd.Context()), announceOnce(cmd)))
		return run(cmd, engine, args)
	}
}

// announceOnce tells why a command is waiting, without repeating itself.
func announceOnce(cmd *cobra.Command) func(*wire.Error) {
	var last string
	return func(refusal *wire.Error) {
		if text := refusal.Message.Value; text != last {
			last = text
			cmd.PrintErrf("batchhub: %s Trying again.\n", text)
		}
	}
}

// withDir makes the body of a command that works on the data directory.
func (a *app) withDir(run func(*cobra.Command, datadir.Dir) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		dir, err := a.dir()
		if err != nil {
			return err
		}
		return run(cmd, dir)
	}
}

const anyNumber = math.MaxInt

// arguments checks their number, and answers a wrong one with the command's usage.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}

func jsonFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print JSON")
}

func printJSON(cmd *cobra.Command, value any) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func newTable(text *strings.Builder) *tabwriter.Writer {
	return tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
}

// alternatives gives "a, b or c".
func alternatives[T ~string](choices []T) string {
	var words []string
	for _, choice := range choices {
		words = append(words, string(choice))
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

// untilInterrupted drops the error of a command that Ctrl-C is the normal end of.
func untilInterrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		return nil
	}
	return err
}
