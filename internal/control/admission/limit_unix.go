//go:build unix

package admission

import (
	"math"
	"syscall"
)

func descriptorLimit() int {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // It fails only for an unknown resource.
	return int(min(limit.Cur, math.MaxInt32))            //nolint:gosec // It has just been bounded.
}
