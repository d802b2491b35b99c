package cli

import (
	"crypto/rand"
	"time"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func (a *app) tokenCommand() *cobra.Command {
	rotate := &cobra.Command{Use: "rotate", Short: "Replace the engine's token, and print the new one", Args: arguments(0, 0)}
	overlapText := rotate.Flags().String("overlap", "1h", "how long earlier tokens stay good; 0s ends them now")
	rotate.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, _ []string) error {
		overlap, err := flagDuration("--overlap", *overlapText)
		if err != nil {
			return err
		}
		token := rand.Text()
		if err := engine.RotateToken(cmd.Context(), wire.TokenRotation{Token: token, Overlap: wire.Duration(overlap)}); err != nil {
			return err
		}
		cmd.Println(token)
		cmd.PrintErrf("The old token is good until %s.\n", time.Now().Add(overlap).UTC().Format(time.RFC3339))
		return nil
	})
	cmd := &cobra.Command{Use: "token", Short: "Make, list or revoke named tokens, or rotate the engine's own", Args: cobra.NoArgs, RunE: showHelp}
	cmd.AddCommand(a.tokenCreateCommand(), a.tokenListCommand(), a.tokenRevokeCommand(), rotate)
	return cmd
}
