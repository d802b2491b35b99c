//go:build unix

package agent

import (
	"io/fs"
	"syscall"

	"github.com/batchhub/terraform-provider-batchhub/internal/node/process"
)

// diskShare is the room that a file takes, divided among its hard links.
func diskShare(info fs.FileInfo) int64 {
	stat := info.Sys().(*syscall.Stat_t)
	if info.IsDir() || stat.Nlink < 2 {
		return stat.Blocks * process.BlockSize
	}
	return stat.Blocks * process.BlockSize / int64(stat.Nlink) //nolint:gosec // No file has that many links.
}
