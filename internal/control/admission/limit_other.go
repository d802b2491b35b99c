//go:build !unix

package admission

import "math"

func descriptorLimit() int { return math.MaxInt }
