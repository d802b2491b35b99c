//go:build !linux

package datadir

import "os"

// allocate writes zeros. It does nothing unless the file is to grow, since only Linux can take blocks beyond a file's end.
func allocate(file *os.File, size int64, grow bool) error {
	if info, err := file.Stat(); err != nil || !grow || info.Size() >= size {
		return err
	}
	_, err := file.WriteAt(make([]byte, size), 0)
	return err
}
