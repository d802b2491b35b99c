// Package cli is the batchhub command.
package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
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
			"BATCHHUB_CA_FILE names the authority to trust there. \"batchhub whoami\" shows what the token may do.",
		Version: version.Number, SilenceUsage: true, SilenceErrors: true,
	}
	root.PersistentFlags().StringVar(&a.dataDir, "data-dir", "", "the engine's data directory (default $BATCHHUB_DATA_DIR, or "+datadir.Default+")")
	root.AddCommand(
		a.installCommand(), a.serviceCommand(), a.startCommand(), a.stopCommand(), a.serveCommand(), a.agentCommand(), guardCommand(),
		a.statusCommand(), a.logsCommand(), a.whyCommand(), a.waitCommand(), a.accountCommand(), a.nodeCommand(), a.faultCommand(),
		a.exportCommand(), a.rerunCommand(), a.runCommand(), a.cancelCommand(), a.cleanCommand(), a.pruneCommand(),
		a.tokenCommand(), a.whoamiCommand(), a.auditCommand(), a.uiCommand(),
		a.storageCommand(), a.failoverCommand(), a.drillCommand(), a.hubCommand(),
		a.joinCommand(), a.machineCommand(),
		a.tasksCommand(), a.reportCommand(), a.backupCommand(), a.restoreCommand(),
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

// untilInterrupted drops the error of a command that Ctrl-C is the normal end of.
func untilInterrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		return nil
	}
	return err
}
