//go:build !linux && !darwin

package datadir

import "math"

func freeBytes(Dir) int64 { return math.MaxInt64 }

func allocatedBytes(string) int64 { return math.MaxInt64 }
