package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/background"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/machine"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/settings"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/agent"
)

const (
	// dismissedExitCode tells a service manager that starting the machine's agent again will not help.
	dismissedExitCode = 3
	// defaultMachineDir is under the user's home.
	defaultMachineDir = ".batchhub-machine"
)

var notInNames = regexp.MustCompile(`[^A-Za-z0-9_-]`)

func (a *app) joinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "join URL[,URL]", Short: "Offer this machine to a region, to run its nodes",
		Long: "Offer this machine to a region that has machines = {}. It dials the engine at URL, so it needs no open port. " +
			"With a standby, list both engines.\n\n" +
			"The first time, BATCHHUB_JOIN_TOKEN holds the region's join_token. The machine trades it for a credential of its own, kept in --dir.\n" +
			"Ctrl-C lets running tasks finish, and then leaves. A second one leaves at once, and the tasks run elsewhere.",
		Example: "  BATCHHUB_JOIN_TOKEN=... batchhub join https://engine.example:8443 --zone 1 --ca-file ca.pem",
		Args:    arguments(1, 1),
	}
	readFlags := a.joinFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		join, err := readFlags(args[0])
		if err != nil {
			return err
		}
		background.CollectLessOften()
		ctx, stop := untilSecondSignal(cmd.Context())
		defer stop()
		err = untilInterrupted(cmd.Context(), join.Run(ctx, cmd.Context()))
		if errors.As(err, new(agent.Dismissal)) {
			cmd.PrintErrln("batchhub:", err)
			return ExitError{Code: dismissedExitCode}
		}
		return err
	}
	return cmd
}

// untilSecondSignal outlasts a command's context, which the first signal ends. A third ends the process.
func untilSecondSignal(parent context.Context) (context.Context, context.CancelFunc) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	second, stop := context.WithCancel(context.WithoutCancel(parent))
	go func() {
		defer signal.Stop(signals)
		defer stop()
		for range 2 {
			select {
			case <-signals:
			case <-second.Done():
			}
		}
	}()
	return second, stop
}

// joinFlags adds the flags of "join". What it returns reads them, with the engines' URLs.
func (a *app) joinFlags(cmd *cobra.Command) func(urls string) (agent.Join, error) {
	flags, has := cmd.Flags(), machine.Describe
	zone := flags.String("zone", "", "the machine's zone, which a region with zones needs")
	name := flags.String("name", "", "what to call the machine (default: its host name)")
	cores := flags.Int("cores", 0, "the cores to offer (default: all)")
	memory := flags.String("memory", "", "the memory to offer, such as 16GiB (default: all)")
	gpus := flags.Int("gpus", 0, "the GPUs to offer, from device 0 (default: all)")
	address := flags.String("address", "", "where multi-instance tasks on other machines reach this one (default: where it connects from)")
	drainTimeout := flags.String("drain-timeout", "0s", "how long running tasks may delay its leaving; 0s is no limit")
	dir := flags.String("dir", "", "where to keep the machine's credential and its nodes' files (default ~/"+defaultMachineDir+")")
	caFile := flags.String("ca-file", "", "the authority to trust at URL, which the machine remembers (default $BATCHHUB_CA_FILE)")
	return func(urls string) (join agent.Join, err error) {
		if err := datadir.CheckSystem(runtime.GOOS); err != nil {
			return join, err
		} else if a.dataDir != "" {
			return join, errors.New("a joined machine has no data directory; name its folder with --dir")
		}
		join = agent.Join{Token: settings.JoinToken.Or(""), Executable: a.executable, Log: logger(), Offer: wire.MachineOffer{
			Name: cmp.Or(strings.TrimSpace(*name), hostName()), Zone: strings.TrimSpace(*zone), Cores: has().Cores, Memory: has().Memory, GPUs: has().GPUs,
			Host: strings.TrimSpace(*address), Platform: machine.Platform, Version: version.Number,
		}}
		if join.DrainTimeout, err = flagDuration("--drain-timeout", *drainTimeout); err != nil {
			return join, err
		}
		if flags.Changed("cores") {
			join.Offer.Cores = *cores
		}
		if flags.Changed("gpus") {
			join.Offer.GPUs = *gpus
		}
		if flags.Changed("memory") {
			if join.Offer.Memory, err = wire.ParseSize(*memory); err != nil {
				return join, fmt.Errorf("--memory: %w", err)
			}
		}
		if offer := join.Offer; offer.Cores > has().Cores || offer.GPUs > has().GPUs || offer.Memory > has().Memory && has().Memory > 0 {
			join.Log.Warn("offering more than this machine has", "cores", has().Cores, "memory", has().Memory.Roughly(), "gpus", has().GPUs)
		}
		if join.Engines, err = client.ParseEndpoints(urls); err != nil {
			return join, err
		}
		if join.CA, err = client.ReadCA(urls, settings.CAFile.Or(*caFile)); err != nil {
			return join, err
		}
		if join.Dir, err = machineDir(*dir); err != nil {
			return join, err
		}
		// The command starts again for an upgrade, when the folder has the credential and the authority.
		given, err := givenFlags(cmd.LocalFlags(), "dir", "ca-file")
		join.Args = append([]string{"join", strings.Join(join.Engines, ","), "--dir=" + join.Dir}, given...)
		return join, errors.Join(err, os.Unsetenv(string(settings.JoinToken)), os.Unsetenv(string(settings.CAFile)))
	}
}

// hostName is the first label of the machine's name, made fit to be one in batchhub.
func hostName() string {
	name, _ := os.Hostname() // Without one, it gets the default.
	name, _, _ = strings.Cut(name, ".")
	name = notInNames.ReplaceAllString(name, "-")
	return cmp.Or(name[:min(len(name), wire.MaxIDLength)], "machine")
}

func machineDir(given string) (string, error) {
	if given != "" {
		return filepath.Abs(given)
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; name the machine's folder with --dir", err)
	}
	return filepath.Join(home, defaultMachineDir), nil
}
