package cli

import (
	"fmt"
	"math"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/daemon"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/settings"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/agent"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/process"
)

func (a *app) launcher(dir datadir.Dir) *launcher.Launcher {
	return &launcher.Launcher{Dir: dir, Executable: a.executable, Version: version.Number}
}

func lifetimeFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("max-lifetime", "", "stop after this long, such as 30m (default $BATCHHUB_MAX_LIFETIME, or never)")
}

func (a *app) startCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "start", Short: "Start the engine in the background", Args: arguments(0, 0)}
	port, lifetime := cmd.Flags().Int("port", 0, "move the engine to this port"), lifetimeFlag(cmd)
	cmd.RunE = a.withDir(func(cmd *cobra.Command, dir datadir.Dir) (err error) {
		if *port < 0 || *port > math.MaxUint16 {
			return fmt.Errorf("%d is not a port; use a number from 1 to %d", *port, math.MaxUint16)
		}
		l := a.launcher(dir)
		l.Port, l.AwaitFirstUse = *port, true
		if l.MaxLifetime, err = settings.MaxLifetime.Duration(*lifetime, 0); err != nil {
			return err
		}
		found, err := l.Ensure(cmd.Context())
		if err != nil {
			return err
		}
		if *port != 0 && !strings.HasSuffix(found.Endpoint, ":"+strconv.Itoa(*port)) {
			return fmt.Errorf("the engine at %s was started with \"batchhub serve\"; stop it, and give that command --listen", found.Endpoint)
		}
		cmd.Printf("The engine is running at %s (process %d).\n", found.Endpoint, found.PID)
		return nil
	})
	return cmd
}

func (a *app) stopCommand() *cobra.Command {
	var keepTasks bool
	cmd := &cobra.Command{
		Use: "stop", Short: "Stop the engine and its nodes; running tasks are queued again", Args: arguments(0, 0),
		RunE: a.withDir(func(cmd *cobra.Command, dir datadir.Dir) error {
			if a.endpoint() != "" {
				return a.stopAtEndpoint(cmd, keepTasks)
			}
			l := a.launcher(dir)
			l.KeepTasks = keepTasks
			wasRunning, err := l.Stop(cmd.Context())
			switch {
			case err != nil:
				return err
			case wasRunning:
				cmd.Println("The engine has stopped.")
			default:
				cmd.Printf("No engine is running for data directory %s.\n", dir)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&keepTasks, "keep-tasks", false, "leave tasks running for the next engine")
	return cmd
}

func (a *app) stopAtEndpoint(cmd *cobra.Command, keepTasks bool) error {
	engine, err := a.connect()
	if err != nil {
		return err
	}
	if err := engine.Shutdown(cmd.Context(), wire.Shutdown{KeepNodes: keepTasks}); err != nil {
		return err
	}
	cmd.Printf("The engine at %s is stopping.\n", a.endpoint())
	return nil
}

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "serve", Short: "Run the engine in the foreground", Args: arguments(0, 0),
		Long: "Run the engine in the foreground, until a signal or \"batchhub stop\".\n\n" +
			"Its token is BATCHHUB_TOKEN if that is set, and is kept in the file \"token\" of the data directory.",
	}
	readFlags := a.serveFlags(cmd)
	cmd.RunE = a.withDir(func(cmd *cobra.Command, dir datadir.Dir) error {
		config, err := readFlags(dir)
		if err != nil {
			return err
		}
		return daemon.Serve(cmd.Context(), config)
	})
	return cmd
}

// serveFlags gives a command the flags of an engine in the foreground. The function that it gives reads them.
func (a *app) serveFlags(cmd *cobra.Command) func(datadir.Dir) (daemon.Config, error) {
	config, lifetime := daemon.Config{Executable: a.executable}, lifetimeFlag(cmd)
	flags := cmd.Flags()
	flags.StringVar(&config.Listen, "listen", "", "HOST:PORT to listen on (default: the data directory's last port)")
	flags.StringVar(&config.Advertise, "advertise", "", "HOST or HOST:PORT to give to clients and agents (default: where it listens)")
	flags.StringVar(&config.TLS.Cert, "tls-cert", "", "PEM file of the certificate and its chain; required off loopback, and read again when it is renewed")
	flags.StringVar(&config.TLS.Key, "tls-key", "", "PEM file of the certificate's key")
	flags.StringVar(&config.TLS.CA, "tls-ca", "", "PEM file of the private authority that issued it, for agents and tasks to trust")
	database := flags.String("database", "", "postgres:// URL of a database to keep the records in, which standbys may share (default $BATCHHUB_DATABASE, or SQLite)")
	sharedDir := flags.String("shared-dir", "", "folder for uploads and blobs that all engines of the database see (default: the data directory)")
	lease := flags.String("lease", "", "how long a standby waits for this engine once it is silent (default "+daemon.DefaultLease.String()+")")
	flags.BoolVar(&config.AllowFaults, "allow-faults", false, "let callers stage faults, which kill running tasks")
	flags.BoolVar(&config.Background, "background", false, "exit once the engine is empty")
	flags.BoolVar(&config.AwaitFirstUse, "await-first-use", false, "but not before it has held something")
	readOperatingFlags := operatingFlags(cmd, &config)
	flags.Lookup("background").Hidden, flags.Lookup("await-first-use").Hidden = true, true
	return func(dir datadir.Dir) (_ daemon.Config, err error) {
		config.Dir, config.Token, config.Log = dir, settings.Token.Or(""), rotatingLogger(dir.EngineLog())
		if config.MaxLifetime, err = settings.MaxLifetime.Duration(*lifetime, 0); err != nil {
			return config, err
		}
		if config.Shared, err = sharing(*database, *sharedDir, *lease); err != nil {
			return config, err
		}
		err = readOperatingFlags()
		return config, err
	}
}

func sharing(database, dir, lease string) (shared daemon.Shared, err error) {
	shared.Database = settings.Database.Or(database)
	if lease != "" {
		term, err := wire.ParseDuration(lease)
		if err != nil {
			return shared, fmt.Errorf("--lease: %w", err)
		}
		shared.Lease = time.Duration(term)
	}
	if dir != "" {
		shared.Files, err = datadir.At(dir)
	}
	return shared, err
}

func (a *app) agentCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "agent", Short: "Host the engine's nodes (the engine starts this itself)", Args: arguments(0, 0)}
	nodeDir := cmd.Flags().String("node-dir", "", "host one node of a cluster, with its files in this folder")
	cmd.RunE = a.withDir(func(cmd *cobra.Command, dir datadir.Dir) error {
		if err := datadir.CheckSystem(runtime.GOOS); err != nil {
			return err
		}
		if *nodeDir != "" {
			return agent.RunRemote(cmd.Context(), *nodeDir, a.executable, logger())
		}
		return agent.RunLocal(cmd.Context(), dir, a.executable, rotatingLogger(dir.AgentLog()))
	})
	return cmd
}

func guardCommand() *cobra.Command {
	return &cobra.Command{
		Use: "guard MARK", Hidden: true, Args: cobra.ExactArgs(1),
		Run: func(cmd *cobra.Command, args []string) { process.ServeGuard(cmd.InOrStdin(), args[0]) },
	}
}
