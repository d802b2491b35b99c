package staging

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync/atomic"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
)

const (
	journalBlob = "agent.log"
	outputGlob  = "{startup,workitems/*/*/*}/std{out,err}.txt"
)

// SaveLogs uploads the node's journal, and then what its tasks have printed since the start time. It counts the files as it goes.
func (n *Node) SaveLogs(ctx context.Context, request *agentwire.LogRequest, journal []byte, saved, total *atomic.Int64) error {
	return uploading.explain(n.saveLogs(ctx, request, journal, saved, total), "The node's logs could not be saved")
}

func (n *Node) saveLogs(ctx context.Context, request *agentwire.LogRequest, journal []byte, saved, total *atomic.Int64) error {
	to, err := n.container(request.Container, request.Storage, 0)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(n.root)
	if err != nil {
		return err
	}
	defer root.Close()
	names, err := (&pattern{base: ".", glob: outputGlob}).matches(root)
	if err != nil {
		return err
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		info, err := root.Lstat(name)
		return err != nil || !info.Mode().IsRegular() || info.ModTime().Before(request.StartTime)
	})
	total.Store(int64(1 + len(names)))

	file, err := n.scratchFile()
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write(journal); err != nil {
		return err
	}
	if err := n.retry(ctx, func(ctx context.Context) error {
		_, err := to.put(ctx, path.Join(request.Directory, journalBlob), file, nil)
		return err
	}); err != nil {
		return err
	}
	saved.Add(1)
	return forEach(ctx, names, func(ctx context.Context, name string) error {
		switch _, err := n.send(ctx, root, upload{name, path.Join(request.Directory, name)}, to, nil); {
		case errors.Is(err, fs.ErrNotExist): // Its retention has just ended.
			total.Add(-1)
		case err != nil:
			return err
		default:
			saved.Add(1)
		}
		return nil
	})
}
