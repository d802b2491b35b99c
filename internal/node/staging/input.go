package staging

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const defaultFileMode = "0770"

// source opens one file to fetch.
type source func(context.Context) (io.ReadCloser, error)

func (r *Run) fetch(ctx context.Context, file *wire.ResourceFile) error {
	switch {
	case file.Extra.Content != nil:
		err := r.node.awaitRoom(ctx, func() error { return r.save(strings.NewReader(*file.Extra.Content), file.FilePath, file.FileMode) })
		return fetching.explain(err, "Resource file %q could not be written", file.FilePath)
	case file.HTTPURL != "":
		return r.download(ctx, withoutSecrets(file.HTTPURL), file.FilePath, file.FileMode, func(ctx context.Context) (io.ReadCloser, error) {
			return r.node.openURL(ctx, file.HTTPURL)
		})
	case file.StorageContainerURL != "" || file.AutoStorageContainerName != "":
		return r.fetchContainer(ctx, file)
	}
	return r.download(ctx, "the account's uploads", file.FilePath, file.FileMode, func(ctx context.Context) (io.ReadCloser, error) {
		content, err := r.node.engine.OpenContent(ctx, r.Account, file.Extra.SHA256)
		if err != nil {
			return nil, fromEngine(err)
		}
		return classifyingReader{content, fromEngine}, nil
	})
}

// fetchContainer keeps each blob's whole name, the prefix too, as Batch does.
func (r *Run) fetchContainer(ctx context.Context, file *wire.ResourceFile) error {
	named := wire.Container{URL: file.StorageContainerURL, Extra: wire.ContainerExtra{Name: file.AutoStorageContainerName}}
	from, err := r.node.container(named, r.Storage, r.id)
	if err != nil {
		return fetching.explain(err, "A container of resource files could not be listed")
	}
	names := []string{file.Extra.BlobName}
	if file.Extra.BlobName == "" {
		err = r.node.retry(ctx, func(ctx context.Context) (err error) {
			names, err = from.list(ctx, file.BlobPrefix)
			return err
		})
	}
	if err != nil {
		return fetching.explain(err, "The resource files in %s could not be listed", from)
	}
	return forEach(ctx, names, func(ctx context.Context, name string) error {
		if !filepath.IsLocal(name) {
			return fetching.explain(errors.New("its name leads outside the working directory. Rename it"), "Blob %q of %s could not be fetched", name, from)
		}
		return r.download(ctx, from.String(), path.Join(file.FilePath, name), file.FileMode, func(ctx context.Context) (io.ReadCloser, error) {
			return from.open(ctx, name)
		})
	})
}

// forEach makes a few transfers at a time, and stops at the first that fails.
func forEach[T any](ctx context.Context, items []T, transfer func(context.Context, T) error) error {
	if len(items) == 1 && ctx.Err() == nil {
		return transfer(ctx, items[0])
	}
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(transfersAtOnce)
	for _, item := range items {
		if running.Err() != nil {
			return cmp.Or(group.Wait(), ctx.Err())
		}
		group.Go(func() error { return transfer(running, item) })
	}
	return group.Wait()
}

func (r *Run) download(ctx context.Context, origin, name, mode string, open source) error {
	err := r.node.retry(ctx, func(ctx context.Context) error {
		content, err := open(ctx)
		if err != nil {
			return err
		}
		defer content.Close()
		return r.save(content, name, mode)
	})
	return fetching.explain(err, "Resource file %q could not be fetched from %s", name, origin)
}

func (r *Run) save(content io.Reader, name, mode string) error {
	bits, err := strconv.ParseUint(cmp.Or(mode, defaultFileMode), 8, 9)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(filepath.Join(r.dir, "wd"))
	if err != nil {
		return err
	}
	defer root.Close()
	return writeFile(root, path.Clean(name), content, fs.FileMode(bits))
}
