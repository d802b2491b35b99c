package agent

import (
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// creationTime gives when a name in an open directory was made, or with no name, when the open file itself was.
// Where the file system does not record that, it gives the time of the last change.
func creationTime(file *os.File, name string, info fs.FileInfo) time.Time {
	var stat unix.Statx_t
	descriptor := int(file.Fd())
	if unix.Statx(descriptor, name, unix.AT_EMPTY_PATH, unix.STATX_BTIME, &stat) != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return info.ModTime()
	}
	return time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec))
}
