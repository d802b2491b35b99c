//go:build !unix

package admission

import "math"

func descriptorLimit() uint64 { return math.MaxUint64 }
