package cli

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/settings"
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
	readRetention := retentionFlags(cmd)
	cmd.RunE = a.withDir(func(cmd *cobra.Command, dir datadir.Dir) (err error) {
		if *port < 0 || *port > math.MaxUint16 {
			return fmt.Errorf("%d is not a port; use a number from 1 to %d", *port, math.MaxUint16)
		}
		l := a.launcher(dir)
		l.Port = *port
		l.AwaitFirstUse = true
		if l.MaxLifetime, err = settings.MaxLifetime.Duration(*lifetime, 0); err != nil {
			return err
		}
		retention, err := readRetention()
		if err != nil {
			return err
		}
		found, err := l.Ensure(cmd.Context())
		if err == nil {
			err = client.New(client.Fixed(found.Target()), client.DefaultRetryTimeout).SetRetention(cmd.Context(), retention)
		}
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
		Use: "stop", Short: "Stop the engine and its local nodes, whose tasks are queued again", Args: arguments(0, 0),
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
