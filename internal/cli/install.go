package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
)

func (a *app) installCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "install", Short: "Copy the provider to where Terraform and OpenTofu find it", Args: arguments(0, 0)}
	mirror := cmd.Flags().String("dir", "", "a provider mirror folder (default ~/.terraform.d/plugins)")
	bin := cmd.Flags().String("bin-dir", "", "also put the batchhub command in this folder")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if *mirror == "" {
			if *mirror, err = userMirror(); err != nil {
				return fmt.Errorf("%w; name a folder with --dir", err)
			}
		}
		folder := filepath.Join(*mirror, version.Source, version.Number, runtime.GOOS+"_"+runtime.GOARCH)
		plugin, err := a.installAs(folder, "terraform-provider-batchhub_v"+version.Number)
		if err != nil {
			return fmt.Errorf("installing into %s: %w", *mirror, err)
		}
		cmd.Printf("Installed %s\nUse it with: batchhub = { source = %q }\n", plugin, version.Source)
		if *bin == "" {
			return nil
		}
		command, err := a.installAs(*bin, "batchhub")
		if err != nil {
			return fmt.Errorf("installing into %s: %w", *bin, err)
		}
		cmd.Printf("Installed %s\n", command)
		if !isOnPath(*bin) {
			cmd.Printf("Add %s to PATH to run it as \"batchhub\".\n", *bin)
		}
		return nil
	}
	return cmd
}

// userMirror is a folder that both Terraform and OpenTofu search without being told.
func userMirror() (string, error) {
	if runtime.GOOS == "windows" {
		appData, err := os.UserConfigDir()
		return filepath.Join(appData, "terraform.d", "plugins"), err
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".terraform.d", "plugins"), err
}

func (a *app) installAs(folder, name string) (string, error) {
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	target := filepath.Join(folder, name)
	return target, launcher.CopyExecutable(a.executable, target)
}

func isOnPath(folder string) bool {
	wanted, _ := os.Stat(folder) // If it is missing, SameFile matches nothing.
	return slices.ContainsFunc(filepath.SplitList(os.Getenv("PATH")), func(entry string) bool {
		found, err := os.Stat(entry)
		return err == nil && os.SameFile(found, wanted)
	})
}
