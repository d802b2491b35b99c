package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/workdir"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

const standardStream = "-"

func (a *app) storageGetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "get STORAGE/CONTAINER[/NAME] [PATH | -]", Short: "Download a blob, or a folder of them", Args: arguments(1, 2),
		Example: "  batchhub storage get data/results/frames ./frames\n  batchhub storage get data/results/total.txt -",
	}
	reading := secondaryFlag(cmd)
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, args []string) error {
		ctx, target := reading(), cmp.Or(optionalArgument(args[1:]), ".")
		id, err := resolveContainer(ctx, engine, args[0])
		if err != nil {
			return err
		}
		blobs, isFolder, err := selectBlobs(ctx, engine, id)
		switch {
		case err != nil:
			return err
		case target == standardStream && isFolder:
			return fmt.Errorf("%s is a folder of %s; name one of them, or a folder to put them in", args[0], describeBlobs(blobs))
		case target == standardStream:
			return copyBlob(ctx, engine, id, cmd.OutOrStdout())
		}
		dir, fileOf := target, func(name string) string { return strings.TrimPrefix(name, folderPrefix(id.Name)) }
		if info, err := os.Stat(target); !isFolder && (err == nil && info.IsDir() || strings.HasSuffix(target, "/")) {
			fileOf = path.Base
		} else if !isFolder {
			if err == nil && !info.Mode().IsRegular() {
				return fmt.Errorf("%s is not a regular file; give - and redirect the output to it", target)
			}
			dir, fileOf = filepath.Dir(target), func(string) string { return filepath.Base(target) }
		}
		if err := os.MkdirAll(dir, 0o777); err != nil { //nolint:gosec // The user's umask decides.
			return err
		}
		root, err := os.OpenRoot(dir)
		if err != nil {
			return err
		}
		defer root.Close()
		var files []string
		for _, blob := range blobs {
			files = append(files, fileOf(blob.Name))
		}
		workdir.RemoveAbandoned(root, files...)
		err = workdir.Each(ctx, blobs, func(ctx context.Context, blob *wire.Blob) error {
			return saveBlob(ctx, engine, wire.BlobID{Storage: id.Storage, Container: id.Container, Name: blob.Name}, root, fileOf(blob.Name))
		})
		if err == nil {
			cmd.Printf("Got %s.\n", describeBlobs(blobs))
		}
		return err
	})
	return cmd
}

func copyBlob(ctx context.Context, engine *client.Client, id wire.BlobID, to io.Writer) error {
	body, err := engine.OpenBlob(ctx, id)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(to, body)
	return err
}

// saveBlob downloads a blob, and replaces the file only once the download is whole.
func saveBlob(ctx context.Context, engine *client.Client, id wire.BlobID, root *os.Root, name string) error {
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := workdir.CreatePartial(root, path.Dir(name), 0o666)
	if err != nil {
		return err
	}
	defer file.Discard()
	if err := errors.Join(copyBlob(ctx, engine, id, file), file.Close()); err != nil {
		return err
	}
	return file.Publish(name)
}

func (a *app) storagePutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "put {PATH | -} STORAGE/CONTAINER[/NAME]", Short: "Upload a file, or a folder of them", Args: arguments(2, 2),
		Example: "  batchhub storage put ./scenes data/inputs/scenes\n  date | batchhub storage put - data/inputs/stamp.txt",
	}
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, args []string) error {
		id, err := resolveContainer(cmd.Context(), engine, args[1])
		if err != nil {
			return err
		}
		files, err := filesToPut(cmd, args[0], id.Name)
		if err != nil {
			return err
		}
		var blobs []wire.Blob
		for _, name := range slices.Sorted(maps.Keys(files)) {
			if problems := validate.BlobName("name", name); len(problems) > 0 { // Before any is sent.
				return problems[0]
			}
			blobs = append(blobs, wire.Blob{Name: name})
		}
		err = workdir.Each(cmd.Context(), blobs, func(ctx context.Context, blob *wire.Blob) error {
			file, err := openSeekable(cmd, files[blob.Name])
			if err != nil {
				return err
			}
			defer file.Close()
			stored, err := engine.PutBlob(ctx, wire.BlobID{Storage: id.Storage, Container: id.Container, Name: blob.Name}, file)
			if err == nil {
				*blob = *stored
			}
			return err
		})
		if err == nil {
			cmd.Printf("Put %s.\n", describeBlobs(blobs))
		}
		return err
	})
	return cmd
}

// filesToPut gives the local path for each blob's name.
func filesToPut(cmd *cobra.Command, source, name string) (map[string]string, error) {
	if source == standardStream {
		if isFolderName(name) {
			return nil, errors.New("standard input needs a blob's name; write STORAGE/CONTAINER/NAME")
		}
		return map[string]string{name: source}, nil
	}
	if info, err := os.Stat(source); err != nil {
		return nil, err
	} else if !info.IsDir() {
		if isFolderName(name) {
			name += filepath.Base(source)
		}
		return map[string]string{name: source}, nil
	}
	files := map[string]string{}
	return files, fs.WalkDir(os.DirFS(source), ".", func(relative string, entry fs.DirEntry, err error) error {
		switch local := source + "/" + relative; {
		case err != nil:
			return fmt.Errorf("reading folder %s: %w", source, err)
		case entry.Type().IsRegular():
			files[folderPrefix(name)+relative] = local
		case !entry.IsDir():
			cmd.PrintErrf("batchhub: leaving out %s, which is a link or a device.\n", filepath.Clean(local))
		}
		return nil
	})
}

// openSeekable keeps a stream in a temporary file, since an upload may have to be sent again.
func openSeekable(cmd *cobra.Command, source string) (io.ReadSeekCloser, error) {
	stream := cmd.InOrStdin()
	if source != standardStream {
		file, err := os.Open(source)
		if err != nil {
			return nil, err
		}
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return file, nil
		}
		defer file.Close()
		stream = file
	}
	file, err := workdir.NewScratch()
	if err != nil {
		return nil, err
	}
	if _, err := io.Copy(file, stream); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
