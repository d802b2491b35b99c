//go:build unix

package admission

import "syscall"

func descriptorLimit() uint64 {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // It fails only for an unknown resource.
	return uint64(limit.Cur)                             //nolint:unconvert // It is signed on some systems.
}
