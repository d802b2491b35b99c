package agent

import (
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// creationTime is that of a name in an open directory, or with no name of the open file itself.
// It is the time of the last change where the file system keeps no other.
func creationTime(file *os.File, name string, info fs.FileInfo) time.Time {
	var stat unix.Statx_t
	descriptor := int(file.Fd())
	if unix.Statx(descriptor, name, unix.AT_EMPTY_PATH, unix.STATX_BTIME, &stat) != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return info.ModTime()
	}
	return time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec))
}
