//go:build !linux

package process

import "os"

// HasWriter says no, since only Linux can tell.
func HasWriter(*os.File) bool { return false }
