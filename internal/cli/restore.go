package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/backup"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
)

func (a *app) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "restore FILE", Short: "Fill an empty engine or data directory from a backup", Args: arguments(1, 1),
		Long: "Make an empty engine, or a new data directory, the engine that FILE was taken of. Tasks that were running are queued again.",
	}
	locations := cmd.Flags().StringArray("location", nil, "OLD=NEW: put what was in region OLD into region NEW; may be repeated")
	check := cmd.Flags().Bool("check", false, "only say whether the backup is intact, and what it holds")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		moves, err := wire.ParseLocationMoves(*locations)
		if err != nil {
			return fmt.Errorf("--location: %w", err)
		} else if *check && len(moves) > 0 {
			return errors.New("--check does not try --location; leave one out")
		}
		if info, err := os.Stat(args[0]); args[0] == "-" || err == nil && !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a plain file, and a backup is read twice: to check it, and to restore it; save it to a file first", args[0])
		}
		file, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		taken, err := backup.Verify(cmd.Context(), file)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		what := fmt.Sprintf("engine %s as of %s: %s", taken.EngineID, taken.Taken.Format(time.RFC3339), describeBackup(taken))
		if *check {
			cmd.Printf("The backup is intact. It holds %s.\n", what)
			printExternalStorage(cmd, taken, "They are not in the backup.")
			return nil
		}
		outcome, err := a.restore(cmd.Context(), file, taken, moves, *locations)
		if err != nil {
			return err
		}
		cmd.Printf("Restored %s.\n", what)
		printExternalStorage(cmd, taken, "It sees them as they are now.")
		outcome.print(cmd, taken, moves)
		return nil
	}
	return cmd
}

type restored struct {
	wire.RestoreReport
	keptPort bool
	// endpoint is empty unless the engine runs.
	endpoint string
}

func (a *app) restore(ctx context.Context, file *os.File, taken *wire.Backup, moves wire.LocationMoves, locations []string) (*restored, error) {
	dir, err := a.dir()
	if err != nil {
		return nil, err
	}
	_, missing := os.Stat(string(dir))
	engine, lock, err := a.engineOrLock(ctx, dir)
	if err != nil {
		return nil, err
	} else if engine != nil {
		return restoreEngine(ctx, engine, file, taken, wire.RestoreRequest{Locations: locations, KeepAddress: a.endpoint() != ""})
	}
	defer lock.Release()
	_, hasEngine := os.Stat(dir.Database())
	staged, err := stageBackup(ctx, file, dir, moves)
	if err != nil {
		if errors.Is(missing, fs.ErrNotExist) && errors.Is(hasEngine, fs.ErrNotExist) {
			_ = os.RemoveAll(string(dir)) // This command made it. If it cannot be removed, it is only an empty data directory.
		}
		return nil, err
	}
	outcome := &restored{RestoreReport: staged.Report}
	if err = staged.Install(); err == nil {
		outcome.keptPort, err = staged.ClaimPort(ctx)
	}
	return outcome, err
}

func stageBackup(ctx context.Context, file *os.File, dir datadir.Dir, moves wire.LocationMoves) (*backup.Staged, error) {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	if err := dir.MarkCurrent(); err != nil {
		return nil, err
	}
	return backup.Stage(ctx, file, dir, moves)
}

func restoreEngine(ctx context.Context, engine *client.Client, file *os.File, taken *wire.Backup, how wire.RestoreRequest) (*restored, error) {
	report, err := engine.Restore(ctx, file, how)
	if err != nil {
		return nil, err
	}
	var info *wire.Engine
	// Accounts is refused until the engine has come back, so it waits for that. Engine would be answered at once.
	if _, err = engine.Accounts(ctx); err == nil {
		info, err = engine.Engine(ctx)
	}
	if err == nil && info.ID != taken.EngineID {
		err = errors.New("it is the same engine as before")
	}
	if err != nil {
		return nil, fmt.Errorf("the engine took the backup, but has not come back with it (%w); see its log", err)
	}
	return &restored{*report, strings.HasSuffix(info.Endpoint, fmt.Sprint(":", taken.Port)), info.Endpoint}, nil
}

func (r *restored) print(cmd *cobra.Command, taken *wire.Backup, moves wire.LocationMoves) {
	if r.Requeued > 0 {
		cmd.Printf("Queued %s again, using no retry.\n", wire.Count(r.Requeued, "running task"))
	}
	if r.EndedFaults > 0 {
		cmd.Printf("Ended %s.\n", wire.Count(r.EndedFaults, "staged fault"))
	}
	for _, from := range slices.Sorted(maps.Keys(moves)) {
		cmd.Printf("Ids that began with %s/ now begin with %s/. "+
			"Change them in Terraform's state before the next plan, as the guide \"Backup and restore\" shows.\n", from, moves[from])
	}
	if !r.keptPort && taken.Port != 0 {
		cmd.Printf("The engine does not have the original's port, %d, so its endpoints change. "+
			"If the original still runs, stop it, or both will run the same tasks.\n", taken.Port)
	}
	if r.endpoint == "" {
		cmd.Println("The work goes on once \"batchhub start\" or Terraform has started the engine.")
	} else {
		cmd.Printf("The engine is running at %s.\n", r.endpoint)
	}
}
