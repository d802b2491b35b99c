//go:build !linux

package datadir

import "os"

// allocate has no way here to take blocks beyond the end of a file.
func allocate(file *os.File, size int64, grow bool) error {
	if info, err := file.Stat(); err != nil || !grow || info.Size() >= size {
		return err
	}
	_, err := file.WriteAt(make([]byte, size), 0)
	return err
}
