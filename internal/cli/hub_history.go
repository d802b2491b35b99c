package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
)

// historyEntry is an event as --json prints it. Scripts read it, so fields are only ever added.
type historyEntry struct {
	dt.Entry
	Data any `json:"data,omitempty"`
}

func (a *app) historyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "history INSTANCE", Short: "Show what has happened in an orchestration", Args: arguments(1, 1)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.withInstances(func(cmd *cobra.Command, instances *client.Instances, args []string) error {
		if _, err := instances.Get(cmd.Context(), args[0]); err != nil {
			return err
		}
		events, err := instances.History(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		entries := []historyEntry{}
		for _, e := range dt.Entries(events) {
			entries = append(entries, historyEntry{e, jsonValue(e.Payload)})
		}
		if *asJSON {
			return printJSON(cmd, entries)
		}
		rows := [][]string{{"TIME", "EVENT", "NAME", "DATA"}}
		for _, e := range entries {
			name := e.Name + " " + e.Target
			if e.Action != nil {
				name = fmt.Sprintf("#%d %s", *e.Action, name)
			}
			rows = append(rows, []string{e.Time.Local().Format(time.DateTime + ".000"), e.Event, oneLine(name), oneLine(e.Payload + " " + e.Failure)})
		}
		printRows(cmd, rows, "Instance "+args[0]+" has no history, as no worker has run it yet.")
		return nil
	})
	return cmd
}
