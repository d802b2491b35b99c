package cli

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func (a *app) saveLogsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "save-logs NODE...", Short: "Save nodes' own logs and their tasks' output to storage", Args: arguments(1, anyNumber)}
	container := cmd.Flags().String("container", "logs", "a container of the account's storage account, or a container's SAS URL")
	since := cmd.Flags().String("since", "", "leave out what is older than this, such as 2h or 7d")
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, args []string) error {
		upload := wire.LogUpload{StartTime: time.Unix(0, 0)}
		if *since != "" {
			age, err := flagAge("--since", *since)
			if err != nil {
				return err
			}
			if age > 0 {
				upload.StartTime = time.Now().Add(-age)
			}
		}
		if strings.Contains(*container, "://") {
			upload.URL = *container
		} else {
			upload.Extra.Name = *container
		}
		byPool, err := resolveNodes(cmd.Context(), engine, args)
		if err != nil {
			return err
		}
		shown, _, _ := strings.Cut(*container, "?")
		for _, node := range slices.Concat(byPool...) {
			saved, err := engine.SaveLogs(cmd.Context(), node.pool, node.ID, upload)
			if err != nil {
				return err
			}
			cmd.Printf("Node %s saved %s to %s/%s/.", node.ID, wire.Count(saved.Files-saved.Extra.Unfinished, "file"), shown, saved.Directory)
			if saved.Extra.Unfinished > 0 {
				cmd.Printf(" It is still sending %d more; keep it until %s there.",
					saved.Extra.Unfinished, wire.Agree(saved.Extra.Unfinished, "that is", "they are"))
			}
			cmd.Println()
		}
		return nil
	})
	return cmd
}
