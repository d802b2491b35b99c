package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func (a *app) hubCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "hub", Short: "Inspect task hubs, and manage their orchestrations", Args: cobra.NoArgs, RunE: showHelp}
	cmd.PersistentFlags().String("hub", "", "the task hub, where there is more than one")
	cmd.AddCommand(
		a.hubListCommand(), a.hubShowCommand(), a.hubEnvCommand(), a.instancesCommand(), a.historyCommand(),
		a.startInstanceCommand(), a.raiseCommand(), a.terminateCommand(), a.purgeCommand(),
	)
	return cmd
}

// hubsNamed lists every hub when it is given no name.
func hubsNamed(ctx context.Context, engine *client.Client, name string) ([]wire.HubID, error) {
	if strings.Contains(name, "/") {
		id, err := wire.ParseHubID(name)
		return []wire.HubID{id}, err
	}
	return findInAccounts(ctx, engine, engine.Hubs, func(account wire.AccountID, hub *wire.Hub) (wire.HubID, bool) {
		return wire.HubID{Account: account, Name: hub.Name}, name == "" || strings.EqualFold(name, hub.Name)
	})
}

func hubFlag(cmd *cobra.Command) string { return cmd.Flag("hub").Value.String() }

// resolveHub goes by --hub when it is given no name.
func resolveHub(cmd *cobra.Command, engine *client.Client, name string) (wire.HubID, error) {
	if name != "" && hubFlag(cmd) != "" {
		return wire.HubID{}, errors.New("name the hub in an argument or with --hub, not both")
	}
	name = cmp.Or(name, hubFlag(cmd))
	found, err := hubsNamed(cmd.Context(), engine, name)
	if err != nil {
		return wire.HubID{}, err
	}
	id, err := exactlyOne("task hub", name, found)
	if len(found) > 1 {
		err = fmt.Errorf("%w (with --hub)", err)
	}
	return id, err
}

// withHub makes the body of a command whose one optional argument is a hub.
func (a *app) withHub(run func(*cobra.Command, *client.Client, wire.HubID, *wire.Hub) error) func(*cobra.Command, []string) error {
	return a.withEngine(func(cmd *cobra.Command, engine *client.Client, args []string) error {
		id, err := resolveHub(cmd, engine, optionalArgument(args))
		if err != nil {
			return err
		}
		hub, err := engine.Hub(cmd.Context(), id)
		if err != nil {
			return err
		}
		return run(cmd, engine, id, hub)
	})
}

func (a *app) hubListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the task hubs", Args: arguments(0, 0)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, _ []string) error {
		ids, err := hubsNamed(cmd.Context(), engine, hubFlag(cmd))
		if err != nil {
			return err
		}
		hubs := []hubStatus{}
		for _, id := range ids {
			hub, err := engine.Hub(cmd.Context(), id)
			if err != nil {
				return err
			}
			hubs = append(hubs, statusOfHub(id.Account, hub))
		}
		if *asJSON {
			return printJSON(cmd, hubs)
		}
		rows := [][]string{{"HUB", "PROFILE", "POOL", "WORKERS", "INSTANCES"}}
		for _, hub := range hubs {
			rows = append(rows, []string{hub.ID, string(hub.Profile), cmp.Or(hub.Pool, "-"), hub.describeWorkers(), hub.describeInstances()})
		}
		printRows(cmd, rows, "The engine has no task hub.")
		return nil
	})
	return cmd
}

func (a *app) hubShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show [HUB]", Short: "Show a hub's workers and queues, and why it scaled", Args: arguments(0, 1)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.withHub(func(cmd *cobra.Command, _ *client.Client, id wire.HubID, hub *wire.Hub) error {
		status := statusOfHub(id.Account, hub)
		if *asJSON {
			return printJSON(cmd, status)
		}
		cmd.Print(status.details())
		return nil
	})
	return cmd
}

func (a *app) hubEnvCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "env [HUB]", Short: "Print the variables that a worker or a client needs", Args: arguments(0, 1),
		Example: `  eval "$(batchhub hub env orders)" && node worker.js`,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.withHub(func(cmd *cobra.Command, engine *client.Client, _ wire.HubID, hub *wire.Hub) error {
		if err := requireForKey(cmd.Context(), engine, wire.Owner); err != nil {
			return err
		}
		return printVariables(cmd, *asJSON, map[string]string{
			wire.HubEndpointVariable: hub.Endpoint, wire.HubNameVariable: hub.Name, wire.HubKeyVariable: hub.Key,
			wire.HubTLSVariable: strconv.FormatBool(hub.TLS),
		})
	})
	return cmd
}
