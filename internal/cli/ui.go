package cli

import (
	"context"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
)

// browserTimeout is how long a browser has to read the page that leads it to the dashboard.
const browserTimeout = 20 * time.Second

func (a *app) uiCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "ui", Short: "Open the dashboard", Args: arguments(0, 0),
		Long: "Print a link to the dashboard, and open it in a browser.\n\n" +
			"The link holds a pass, not your token. Whoever has it can see your accounts for up to 12 hours, and change nothing.",
	}
	printOnly := cmd.Flags().Bool("print", false, "only print the link")
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, _ []string) error {
		address, pass, err := engine.Dashboard(cmd.Context())
		if err != nil {
			return err
		}
		link := address + "#pass=" + pass.Pass // A browser sends a fragment to no one.
		cmd.Println(link)
		if *printOnly {
			return nil
		}
		cmd.PrintErrf("Opening the dashboard. If nothing appears, use the link above; it works until %s.\n", pass.Expires.Local().Format("Mon 15:04"))
		if err := openPrivately(cmd.Context(), link); err != nil {
			cmd.PrintErrf("batchhub: no browser could be opened: %v\n", err)
		}
		return nil
	})
	return cmd
}

// openPrivately hands the link over in a file that only this user can read, since every user can read a program's arguments.
func openPrivately(ctx context.Context, link string) error {
	dir, err := os.MkdirTemp("", "batchhub-ui-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "dashboard.html")
	page := fmt.Sprintf(`<!doctype html><title>batchhub</title><meta http-equiv="refresh" content="0;url=%[1]s"><a href="%[1]s">Open the dashboard</a>`,
		html.EscapeString(link))
	if err := os.WriteFile(file, []byte(page), 0o600); err != nil {
		return err
	}
	// An opener may return before the browser has read the file, or not until the browser is closed.
	failed := make(chan error, 1)
	go func() {
		browser.Stdout, browser.Stderr = nil, nil
		if err := browser.OpenFile(file); err != nil {
			failed <- err
		}
	}()
	select {
	case err = <-failed:
	case <-time.After(browserTimeout):
	case <-ctx.Done():
	}
	return err
}
