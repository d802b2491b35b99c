package wire

import (
	"cmp"
	"slices"

	"github.com/fvbommel/sortorder"
)

// CompareNames orders names as people read them: job-2 before job-10, whatever the letter case. The APIs page in the order of bytes.
func CompareNames(a, b string) int {
	return cmp.Or(sortorder.NaturalCompare(Fold(a), Fold(b)), cmp.Compare(a, b))
}

// SortByName sorts a list with CompareNames.
func SortByName[T any](list []T, name func(T) string) {
	slices.SortFunc(list, func(a, b T) int { return CompareNames(name(a), name(b)) })
}
