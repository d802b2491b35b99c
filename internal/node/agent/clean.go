package agent

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	workitemsDir = "workitems"
	// jobDepth and taskDepth count the parts of workitems/JOB and of workitems/JOB/job-1/TASK.
	jobDepth, taskDepth = 2, 4
)

// clean carries out an agentwire.CleanRequest. It writes nothing, and takes the lock only to claim each directory.
func (a *agent) clean(ctx context.Context, n *node, under string, dryRun bool) (*agentwire.FileChunk, error) {
	under = path.Clean(under)
	if parts := strings.Split(under, "/"); parts[0] != workitemsDir || len(parts) > taskDepth {
		return nil, wire.Errorf(wire.InvalidPropertyValue, "%q cannot be cleaned. Name a task's directory, a job's, or %s.", under, workitemsDir)
	}
	dirs, err := taskDirs(n.root, under)
	if err != nil {
		return nil, wire.Errorf(wire.OperationInvalidForCurrentState, "The task directories of node %s cannot be listed: %v.", n.id, errors.Unwrap(err))
	}
	var entries []agentwire.FileInfo
	var removals []*removal
	for _, dir := range dirs {
		if ctx.Err() != nil {
			return nil, wire.Errorf(wire.ServerBusy, "The agent of node %s is exiting.", n.id)
		}
		a.mu.Lock()
		isRemovable := a.isRemovable(n, dir)
		a.mu.Unlock()
		if !isRemovable {
			continue
		}
		entry := agentwire.FileInfo{Name: dir, IsDir: true, Size: diskUsage(filepath.Join(n.root, dir))}
		a.mu.Lock()
		if a.isRemovable(n, dir) { // A run may have begun there meanwhile.
			entries = append(entries, entry)
			if !dryRun {
				removals = append(removals, a.removeDir(n, dir))
			}
		}
		a.mu.Unlock()
	}
	if err := awaitRemovals(n, entries, removals); err != nil {
		return nil, err
	}
	return &agentwire.FileChunk{Entries: summarise(entries), Cleaned: len(entries)}, nil
}

// isRemovable reports whether a task directory is neither in use nor pinned. It needs the lock.
func (a *agent) isRemovable(n *node, dir string) bool {
	return a.nodes[n.id] == n && n.busy[dir] == nil && n.retention.of(dir).until != pinned
}

// taskDirs lists the task directories at or under a path, in order.
func taskDirs(root, under string) (dirs []string, err error) {
	if strings.Count(under, "/")+1 == taskDepth {
		if info, err := os.Lstat(filepath.Join(root, under)); err == nil && info.IsDir() {
			dirs = append(dirs, under)
		}
		return dirs, nil
	}
	entries, err := os.ReadDir(filepath.Join(root, under))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		inside, err := taskDirs(root, path.Join(under, entry.Name()))
		if err != nil {
			return nil, err
		}
		dirs = append(dirs, inside...)
	}
	return dirs, nil
}

func diskUsage(dir string) (total int64) {
	walkTree(dir, func(_ *os.Root, info fs.FileInfo) { total += diskShare(info) })
	return total
}

func awaitRemovals(n *node, entries []agentwire.FileInfo, removals []*removal) (first error) {
	for i, r := range removals {
		<-r.done
		if r.err != nil && first == nil {
			first = wire.Errorf(wire.OperationInvalidForCurrentState, "Node %s could not remove all of %s: %v. It went on with the other directories.",
				n.id, entries[i].Name, r.err)
		}
	}
	return first
}

// summarise sums sorted entries by job, and then in all, until they are few enough.
func summarise(entries []agentwire.FileInfo) []agentwire.FileInfo {
	for depth := jobDepth; len(entries) > agentwire.CleanEntryLimit; depth-- {
		var sums []agentwire.FileInfo
		for _, entry := range entries {
			name := path.Join(strings.Split(entry.Name, "/")[:depth]...)
			if len(sums) == 0 || sums[len(sums)-1].Name != name {
				sums = append(sums, agentwire.FileInfo{Name: name, IsDir: true})
			}
			sums[len(sums)-1].Size += entry.Size
		}
		entries = sums
	}
	return entries
}
