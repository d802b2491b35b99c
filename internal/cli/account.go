package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func (a *app) accountCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "account", Short: "Give a client program an account's keys, or renew one", Args: cobra.NoArgs, RunE: showHelp}
	cmd.AddCommand(a.accountEnvCommand(), a.renewKeyCommand())
	return cmd
}

func keyFlag(cmd *cobra.Command) func() (wire.KeyName, error) {
	text := cmd.Flags().String("key", "", "primary (the default) or secondary")
	return func() (wire.KeyName, error) {
		name := cmp.Or(wire.KeyName(wire.Fold(*text)), wire.PrimaryKey)
		if name != wire.PrimaryKey && name != wire.SecondaryKey {
			return "", fmt.Errorf("--key takes primary or secondary, not %q", *text)
		}
		return name, nil
	}
}

// requireForKey refuses a token from which the engine hides a key, so that no command prints an empty one.
func requireForKey(ctx context.Context, engine *client.Client, needed wire.Role) error {
	holder, err := engine.Holder(ctx)
	if err != nil {
		return err
	}
	return holder.RequireFor("A client that takes a bearer token can be given this token in place of the key.", needed)
}

func (a *app) accountEnvCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "env [ACCOUNT]", Short: "Print the variables that a Batch client needs", Args: arguments(0, 1),
		Example: `  eval "$(batchhub account env westeurope/render)"`,
	}
	keyName, asJSON := keyFlag(cmd), jsonFlag(cmd)
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, args []string) error {
		name, keyErr := keyName()
		id, err := resolveAccount(cmd.Context(), engine, optionalArgument(args))
		if err = cmp.Or(keyErr, err); err != nil {
			return err
		}
		account, err := engine.Account(cmd.Context(), id)
		if err = cmp.Or(err, requireForKey(cmd.Context(), engine, wire.Owner)); err != nil {
			return err
		}
		// These are the names that Azure's own command line reads.
		variables := map[string]string{
			"AZURE_BATCH_ACCOUNT": account.Name, "AZURE_BATCH_ENDPOINT": account.Endpoint, "AZURE_BATCH_ACCESS_KEY": account.Keys.Primary,
		}
		if name == wire.SecondaryKey {
			variables["AZURE_BATCH_ACCESS_KEY"] = account.Keys.Secondary
		}
		return printVariables(cmd, *asJSON, variables)
	})
	return cmd
}

func (a *app) renewKeyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "renew-key [ACCOUNT]", Short: "Replace one of an account's two keys", Args: arguments(0, 1)}
	keyName := keyFlag(cmd)
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, args []string) error {
		name, keyErr := keyName()
		id, err := resolveAccount(cmd.Context(), engine, optionalArgument(args))
		if err = cmp.Or(keyErr, err); err != nil {
			return err
		}
		if err := engine.RenewKey(cmd.Context(), id, name); err != nil {
			return err
		}
		cmd.Printf("Account %s has a new %s key. The other key still works.\n", id, name)
		return nil
	})
	return cmd
}
