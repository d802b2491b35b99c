package staging

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// PackageDir is where a package is unpacked. It is named after the content, so new content never changes it under a running task.
func (n *Node) PackageDir(p wire.Package) string {
	return filepath.Join(n.root, "applications", p.SHA256)
}

// Install unpacks the packages that the node lacks.
func (n *Node) Install(ctx context.Context, staging *agentwire.Staging) error {
	if staging.Obstacle != nil {
		return &taskFailure{FailureInfo: *staging.Obstacle}
	}
	for _, p := range staging.Packages {
		if n.has(p.Package) {
			continue
		}
		err := n.retry(ctx, func(ctx context.Context) error {
			return withSemaphore(ctx, n.installLock(p.SHA256), func() error {
				if n.has(p.Package) {
					return nil
				}
				return withSemaphore(ctx, n.installs, func() error { return n.install(ctx, p.Package) })
			})
		})
		if err != nil {
			return installing.explain(err, "Version %s of application %s could not be installed", p.Version, p.Name)
		}
	}
	return nil
}

func (n *Node) has(p wire.Package) bool {
	_, err := os.Stat(n.PackageDir(p))
	return err == nil
}

func (n *Node) installLock(content string) chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.installing[content] == nil {
		n.installing[content] = make(chan struct{}, 1)
	}
	return n.installing[content]
}

// install gives the directory its name only once it is whole.
func (n *Node) install(ctx context.Context, p wire.Package) error {
	partial := filepath.Join(n.root, "volatile", p.SHA256)
	if err := n.fetchZip(ctx, p.Blob, p.SHA256, partial); err != nil {
		return err
	}
	return os.Rename(partial, n.PackageDir(p))
}

// fetchZip unpacks a blob as dir. It checks the content against a SHA-256, if it is given one.
func (n *Node) fetchZip(ctx context.Context, id wire.BlobID, wantSum, dir string) error {
	content, err := n.containerOf(id, 0).open(ctx, id.Name)
	if err != nil {
		return err
	}
	defer content.Close()
	file, err := n.scratchFile()
	if err != nil {
		return err
	}
	defer file.Close()
	const largestZip = maxUnpackedSize + 4*maxIndexSize
	sum := sha256.New()
	size, err := io.Copy(io.MultiWriter(file, sum), io.LimitReader(content, largestZip))
	switch {
	case err != nil:
		return err
	case size == largestZip:
		return errTooLarge
	case wantSum != "" && hex.EncodeToString(sum.Sum(nil)) != wantSum:
		return errors.New("its zip has changed in storage. Upload it again")
	}
	return unpack(ctx, file, size, dir)
}
