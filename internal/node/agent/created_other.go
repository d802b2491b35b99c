//go:build !linux

package agent

import (
	"io/fs"
	"os"
	"time"
)

func creationTime(_ *os.File, _ string, info fs.FileInfo) time.Time {
	return info.ModTime()
}
