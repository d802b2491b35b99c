package provider

import (
	"context"
	"os"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/workdir"
)

// Small files are uploaded in bundles, since a call and its syncs cost far more than their bytes do.
const (
	largestBundled = 64 << 10
	// bundleBytes leaves room in a request for base64 and the hashes.
	bundleBytes = wire.BodyLimit / 2
)

// upload sends the files that an account lacks, each content once.
func (c *connection) upload(ctx context.Context, account wire.AccountID, files []workdir.File) error {
	if len(files) == 0 {
		return nil
	}
	paths := map[string]string{}
	for _, file := range files {
		paths[file.SHA256] = file.Path
	}
	missing, err := c.MissingContents(ctx, account, sortedSet(mapSlice(files, func(file workdir.File) string { return file.SHA256 })))
	if err != nil {
		return err
	}
	bundles := bundleSmall(mapSlice(missing, func(sum string) workdir.File { return workdir.File{Path: paths[sum], SHA256: sum} }))
	return workdir.Each(ctx, bundles, func(ctx context.Context, bundle *[]workdir.File) error {
		if len(*bundle) > 1 {
			return c.sendBundle(ctx, account, *bundle)
		}
		only := (*bundle)[0]
		return c.sendFile(ctx, only.Path, only.SHA256, func(file *os.File) error { return c.PutContent(ctx, account, only.SHA256, file) })
	})
}

// bundleSmall puts small files together. Any other is alone in its bundle, as is one that cannot be read.
func bundleSmall(files []workdir.File) (bundles [][]workdir.File) {
	var open []workdir.File
	var size int64
	for _, file := range files {
		info, err := os.Stat(file.Path)
		if err != nil || !info.Mode().IsRegular() || info.Size() > largestBundled {
			bundles = append(bundles, []workdir.File{file})
			continue
		}
		if len(open) == wire.SmallContentsLimit || size+info.Size() > bundleBytes {
			bundles, open, size = append(bundles, open), nil, 0
		}
		open, size = append(open, file), size+info.Size()
	}
	if len(open) > 0 {
		bundles = append(bundles, open)
	}
	return bundles
}

// sendBundle fails unless each file has the planned content.
func (c *connection) sendBundle(ctx context.Context, account wire.AccountID, bundle []workdir.File) error {
	contents := make(map[string][]byte, len(bundle))
	for _, file := range bundle {
		content, err := os.ReadFile(file.Path)
		if err != nil {
			return err
		}
		if workdir.Sum(string(content)) != file.SHA256 {
			return errChanged(file.Path)
		}
		contents[file.SHA256] = content
	}
	return c.PutSmallContents(ctx, account, contents)
}

// sendFile fails unless a file has the planned content both before and after it is sent.
func (c *connection) sendFile(ctx context.Context, path, planned string, send func(*os.File) error) error {
	unchanged := func() error {
		sum, err := c.hasher.File(ctx, path)
		if err == nil && sum != planned {
			return errChanged(path)
		}
		return err
	}
	if err := unchanged(); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	sendErr := send(file)
	if err := unchanged(); err != nil {
		return err
	}
	return sendErr
}
