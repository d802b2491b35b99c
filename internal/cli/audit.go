package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/audit"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
)

func (a *app) auditCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "audit [TEXT]", Short: "Show who changed what; with TEXT, the entries that hold it", Args: arguments(0, 1)}
	var query wire.AuditQuery
	since, asJSON := cmd.Flags().String("since", "", "go back this far, such as 2h or 7d"), cmd.Flags().Bool("json", false, "print JSON Lines")
	cmd.Flags().BoolVar(&query.Refused, "refused", false, "show only what was refused")
	cmd.Flags().IntVar(&query.Limit, "limit", 100, "show this many of the latest")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query.Match = optionalArgument(args)
		if query.Limit < 1 {
			return errors.New("--limit must be at least 1")
		}
		if *since != "" {
			span, err := flagAge("--since", *since)
			if err != nil {
				return err
			}
			query.Since = time.Now().Add(-span)
		}
		entries, err := a.readAudit(cmd, query)
		if err != nil {
			return err
		}
		return printAudit(cmd, entries, *asJSON)
	}
	return cmd
}

// readAudit asks the engine, or reads the files where none runs.
func (a *app) readAudit(cmd *cobra.Command, query wire.AuditQuery) ([]wire.AuditEntry, error) {
	engine, err := a.connect()
	if err != nil {
		return nil, err
	}
	entries, err := engine.Audit(cmd.Context(), query)
	if !errors.Is(err, launcher.ErrNotRunning) {
		return entries, err
	}
	dir, err := a.dir()
	if err != nil {
		return nil, err
	}
	if entries, err = audit.Read(dir.Audit(), query); errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("no engine has kept a record in %s; name another data directory with --data-dir", dir)
	}
	return entries, err
}

func printAudit(cmd *cobra.Command, entries []wire.AuditEntry, asJSON bool) error {
	if asJSON {
		for _, entry := range entries {
			if err := json.NewEncoder(cmd.OutOrStdout()).Encode(entry); err != nil {
				return err
			}
		}
		return nil
	}
	var text strings.Builder
	table := newTable(&text)
	fmt.Fprintln(table, "TIME\tCREDENTIAL\tFROM\tOPERATION\tACCOUNT\tOBJECT\tSTATUS")
	for _, e := range entries {
		fmt.Fprintf(table, "%s\t%s %s\t%s\t%s\t%s\t%s\t%s\n",
			e.Time.Format(time.RFC3339), e.Credential, printable(e.Name), e.From, e.Operation, printable(e.Account), printable(e.Object), e.Status)
	}
	err := table.Flush()
	cmd.Print(text.String())
	return err
}
