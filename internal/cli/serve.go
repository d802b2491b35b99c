package cli

import (
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/audit"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/daemon"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/background"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/settings"
)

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
		if own, _ := dir.Token(); client.NamedTokenIn(config.Token) != "" && config.Token != own { // A new directory has no token yet.
			return fmt.Errorf("%s holds a named token, which would become the engine's own and so an admin's; unset it for this command", settings.Token)
		}
		background.CollectLessOften()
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
	flags.StringVar(&config.TLS.Cert, "tls-cert", "",
		"PEM file of the certificate and its chain; required off loopback, and read again when it is renewed")
	flags.StringVar(&config.TLS.Key, "tls-key", "", "PEM file of the certificate's key")
	flags.StringVar(&config.TLS.CA, "tls-ca", "", "PEM file of the private authority that issued it, for agents and tasks to trust")
	database := flags.String("database", "",
		"postgres:// URL of a database to keep the records in, which standbys may share (default $BATCHHUB_DATABASE, or SQLite)")
	sharedDir := flags.String("shared-dir", "", "folder for uploads and blobs that all engines of the database see (default: the data directory)")
	lease := flags.String("lease", "", "how long a standby waits for this engine once it is silent (default "+daemon.DefaultLease.String()+")")
	flags.BoolVar(&config.AllowFaults, "allow-faults", false, "let callers stage faults, which kill running tasks")
	flags.BoolVar(&config.Background, "background", false, "exit once the engine is empty")
	flags.BoolVar(&config.AwaitFirstUse, "await-first-use", false, "but not before it has held something")
	readOperatingFlags, readRetention := addOperatingFlags(cmd, &config), retentionFlags(cmd)
	flags.Lookup("background").Hidden, flags.Lookup("await-first-use").Hidden = true, true
	return func(dir datadir.Dir) (_ daemon.Config, err error) {
		config.Dir, config.Token, config.Log = dir, settings.Token.Or(""), rotatingLogger(dir.EngineLog())
		if config.MaxLifetime, err = settings.MaxLifetime.Duration(*lifetime, 0); err != nil {
			return config, err
		}
		if config.Shared, err = sharedConfig(*database, *sharedDir, *lease); err != nil {
			return config, err
		}
		if config.Retention, err = readRetention(); err != nil {
			return config, err
		}
		err = readOperatingFlags()
		return config, err
	}
}

// addOperatingFlags adds the flags of "serve" for its log, its audit record and its shutdown. The function that it gives puts them in config.
func addOperatingFlags(cmd *cobra.Command, config *daemon.Config) func() error {
	flags := cmd.Flags()
	format := flags.String("log-format", "text", "text or json")
	timeout := flags.String("shutdown-timeout", "30s", "how long a stop waits for calls in flight")
	flags.BoolVar(&config.KeepTasks, "keep-tasks", false, "on a signal, leave tasks running for the next engine")
	flags.IntVar(&config.AuditMegabytes, "audit-megabytes", audit.DefaultMegabytes, "the size that the record of changes stays within")
	return func() (err error) {
		switch strings.ToLower(*format) {
		case "text":
		case "json":
			config.Log = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
			slog.SetDefault(config.Log) // Libraries log there.
		default:
			return fmt.Errorf("--log-format is text or json, not %q", *format)
		}
		if config.AuditMegabytes < audit.Files {
			return fmt.Errorf("--audit-megabytes must be at least %d", audit.Files)
		}
		config.ShutdownTimeout, err = flagDuration("--shutdown-timeout", *timeout)
		return err
	}
}

func sharedConfig(database, dir, lease string) (shared daemon.Shared, err error) {
	shared.Database = settings.Database.Or(database)
	if lease != "" {
		if shared.Lease, err = flagDuration("--lease", lease); err != nil {
			return shared, err
		}
	}
	if dir != "" {
		shared.Files, err = datadir.At(dir)
	}
	return shared, err
}
