package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/workdir"
)

// storageStatus is a storage account as --json prints it. Scripts read it, so fields are only ever added.
type storageStatus struct {
	ID                string           `json:"id"`
	Replication       wire.Replication `json:"replication"`
	Zone              string           `json:"zone,omitempty"`
	URL               string           `json:"url,omitempty"`
	Outage            string           `json:"outage,omitempty"`
	SecondaryLocation string           `json:"secondary_location,omitempty"`
	PendingBlobs      *int             `json:"pending_blobs,omitempty"`
	LagSeconds        *float64         `json:"lag_seconds,omitempty"`
}

func (a *app) storageCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "storage", Short: "List, get, put or delete blobs", Args: cobra.NoArgs, RunE: showHelp}
	cmd.AddCommand(a.storageListCommand(), a.storageGetCommand(), a.storagePutCommand(), a.storageDeleteCommand())
	return cmd
}

// resolveBlob reads STORAGE[/CONTAINER[/NAME]], where STORAGE is an id or a bare name.
func resolveBlob(ctx context.Context, engine *client.Client, text string) (id wire.BlobID, err error) {
	storages, err := engine.Storages(ctx)
	if err != nil {
		return id, err
	}
	name, rest, _ := strings.Cut(text, "/")
	parts := strings.SplitN(text, "/", 4)
	full, fullErr := wire.ParseStorageID(strings.Join(parts[:min(3, len(parts))], "/"))
	var found []wire.StorageID
	for _, storage := range storages {
		if storage.ID() == full {
			found, rest = []wire.StorageID{full}, strings.Join(parts[3:], "")
			break
		} else if strings.EqualFold(name, storage.Name) {
			found = append(found, storage.ID())
		}
	}
	if len(found) == 0 {
		if fullErr == nil {
			name = full.String()
		}
		return id, fmt.Errorf("the engine has no storage account named %q; \"batchhub storage list\" shows what it has", name)
	}
	id.Container, id.Name, _ = strings.Cut(rest, "/")
	id.Storage, err = exactlyOne("storage account", name, found)
	return id, err
}

// resolveContainer is resolveBlob for a command that needs at least a container.
func resolveContainer(ctx context.Context, engine *client.Client, text string) (wire.BlobID, error) {
	id, err := resolveBlob(ctx, engine, text)
	if err == nil && id.Container == "" {
		err = fmt.Errorf("%q names no container; write STORAGE/CONTAINER/NAME", text)
	}
	return id, err
}

// folderPrefix is what the names of the blobs in a folder begin with.
func folderPrefix(name string) string {
	return strings.TrimPrefix(strings.TrimSuffix(name, "/")+"/", "/")
}

func isFolderName(name string) bool { return name == folderPrefix(name) }

// selectBlobs gives the blob of that name, or failing that, those in the folder of that name.
func selectBlobs(ctx context.Context, engine *client.Client, id wire.BlobID) (blobs []wire.Blob, isFolder bool, err error) {
	if !isFolderName(id.Name) {
		if blob, err := engine.Blob(ctx, id); err == nil {
			return []wire.Blob{*blob}, false, nil
		} else if !wire.HasCode(err, wire.NoSuchBlob) {
			return nil, false, err
		}
	}
	if blobs, err = engine.Blobs(ctx, id.Storage, id.Container, folderPrefix(id.Name)); err == nil && len(blobs) == 0 {
		err = fmt.Errorf("there is no blob at or under %s; \"batchhub storage list %s\" shows what there is", id, id.Storage)
	}
	return blobs, true, err
}

func secondaryFlag(cmd *cobra.Command) func() context.Context {
	secondary := cmd.Flags().Bool("secondary", false, "read from the copy of a GRS storage account")
	return func() context.Context {
		if *secondary {
			return client.FromSecondary(cmd.Context())
		}
		return cmd.Context()
	}
}

func describeBlobs(blobs []wire.Blob) string {
	var size int64
	for _, blob := range blobs {
		size += blob.Size
	}
	return wire.Count(len(blobs), "blob") + " (" + sizeText(size) + ")"
}

func (a *app) storageListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list [STORAGE[/CONTAINER[/PREFIX]]]", Short: "List the storage accounts, or the blobs of one", Args: arguments(0, 1)}
	asJSON, reading := jsonFlag(cmd), secondaryFlag(cmd)
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, args []string) error {
		if len(args) == 0 {
			return listStorages(cmd, engine, *asJSON)
		}
		id, err := resolveBlob(cmd.Context(), engine, args[0])
		if err != nil {
			return err
		}
		blobs, err := engine.Blobs(reading(), id.Storage, id.Container, id.Name)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd, append([]wire.Blob{}, blobs...))
		case len(blobs) == 0:
			cmd.Println("There is no blob there.")
			return nil
		}
		wire.SortByName(blobs, func(blob wire.Blob) string { return blob.Container + "/" + blob.Name })
		var text strings.Builder
		table := newTable(&text)
		for _, blob := range blobs {
			fmt.Fprintf(table, "%s\t%s\t%s/%s\n", blob.Modified.Local().Format(time.DateTime), sizeText(blob.Size), blob.Container, blob.Name)
		}
		err = table.Flush()
		cmd.Print(text.String())
		return err
	})
	return cmd
}

func listStorages(cmd *cobra.Command, engine *client.Client, asJSON bool) error {
	if cmd.Flags().Changed("secondary") {
		return errors.New("--secondary lists blobs; name a storage account")
	}
	storages, err := engine.Storages(cmd.Context())
	if err != nil {
		return err
	}
	wire.SortByName(storages, func(storage wire.Storage) string { return storage.ID().String() })
	statuses := []storageStatus{}
	var text strings.Builder
	table := newTable(&text)
	for _, storage := range storages {
		status := storageStatus{
			ID: storage.ID().String(), Replication: storage.Replication, Zone: storage.Zone, URL: storage.URL,
			Outage: storage.Outage, SecondaryLocation: storage.SecondaryLocation,
		}
		if copied := storage.Secondary; copied != nil && !copied.Comparing {
			status.PendingBlobs, status.LagSeconds = &copied.Pending, &copied.LagSeconds
		}
		statuses = append(statuses, status)
		fmt.Fprintf(table, "%s\t%s\t%s\n", status.ID, status.Replication, status.remarks())
	}
	switch {
	case asJSON:
		return printJSON(cmd, statuses)
	case len(storages) == 0:
		cmd.Println("There is no storage account.")
	}
	err = table.Flush()
	cmd.Print(text.String())
	return err
}

func (s storageStatus) remarks() string {
	remarks := []string{"in the data directory"}
	if s.URL != "" {
		remarks[0] = "at " + s.URL
	}
	if s.Outage != "" {
		remarks = append(remarks, "down")
	}
	switch secondary := "the copy in " + s.SecondaryLocation; {
	case s.SecondaryLocation == "":
	case s.PendingBlobs == nil:
		remarks = append(remarks, secondary+" is being compared")
	case *s.PendingBlobs == 0:
		remarks = append(remarks, secondary+" is up to date")
	default:
		remarks = append(remarks, fmt.Sprintf("%s is %s and %.0fs behind", secondary, wire.Count(*s.PendingBlobs, "blob"), *s.LagSeconds))
	}
	return strings.Join(remarks, "; ")
}

func (a *app) storageDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "delete STORAGE/CONTAINER[/NAME]", Short: "Delete a blob, or a folder of them", Args: arguments(1, 1)}
	recursive := cmd.Flags().BoolP("recursive", "r", false, "delete all blobs of a folder or a container")
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, args []string) error {
		id, err := resolveContainer(cmd.Context(), engine, args[0])
		if err != nil {
			return err
		}
		blobs, isFolder, err := selectBlobs(cmd.Context(), engine, id)
		if err != nil {
			return err
		}
		if isFolder && !*recursive {
			return fmt.Errorf("%s is a folder of %s; add --recursive to delete what it holds", args[0], describeBlobs(blobs))
		}
		err = workdir.Each(cmd.Context(), blobs, func(ctx context.Context, blob *wire.Blob) error {
			return engine.DeleteBlob(ctx, wire.BlobID{Storage: id.Storage, Container: blob.Container, Name: blob.Name})
		})
		if err == nil {
			cmd.Printf("Deleted %s.\n", describeBlobs(blobs))
		}
		return err
	})
	return cmd
}
