package cli

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/audit"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/daemon"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
)

// operatingFlags are those of "serve" for its log, its record and its end. The function that it gives puts them in config.
func operatingFlags(cmd *cobra.Command, config *daemon.Config) func() error {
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

func flagDuration(flag, text string) (time.Duration, error) {
	span, err := wire.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", flag, err)
	}
	return time.Duration(span), nil
}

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
	cmd := &cobra.Command{Use: "token", Short: "Rotate the engine's token", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(rotate)
	return cmd
}

func (a *app) auditCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "audit [TEXT]", Short: "Show who changed what; with TEXT, the entries that hold it", Args: arguments(0, 1)}
	var query wire.AuditQuery
	since, asJSON := cmd.Flags().String("since", "", "go back this far, such as 2h"), cmd.Flags().Bool("json", false, "print JSON Lines")
	cmd.Flags().BoolVar(&query.Refused, "refused", false, "show only what was refused")
	cmd.Flags().IntVar(&query.Limit, "limit", 100, "show this many of the latest")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if query.Match = optionalArgument(args); query.Limit < 1 {
			return errors.New("--limit must be at least 1")
		}
		if *since != "" {
			span, err := flagDuration("--since", *since)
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

// printable keeps what a caller wrote from passing for more rows.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
