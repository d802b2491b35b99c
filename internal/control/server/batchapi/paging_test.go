package batchapi

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

func TestFilteredPagesOfAHugeListAreBoundedAndMissNothing(t *testing.T) {
	const total = 3*maxExamined + 1
	wanted := []int{1, 2, 3, 1000, 1001, 1002, maxExamined + 1002, total}
	idOf := func(n int) string { return fmt.Sprintf("%07d", n) }
	for _, size := range []int{1, 3, maxPageSize} {
		var all []int
		for page := (batch.Page{Size: size}); ; {
			examined := 0
			found, cursor, err := fillPage(page, idOf, func(chunk batch.Page) (items []int, _ error) {
				last, _ := strconv.Atoi(chunk.After)
				for n := last + 1; n <= min(total, last+chunk.Size); n++ {
					items = append(items, n)
				}
				examined += len(items)
				return items, nil
			}, func(n *int) bool { return slices.Contains(wanted, *n) })
			if err != nil || len(found) > size || examined > maxExamined {
				t.Fatalf("a page of %d has %d items, of %d examined: %v", size, len(found), examined, err)
			}
			all = append(all, found...)
			page.After = cursor
			if cursor == "" {
				break
			}
		}
		if !slices.Equal(all, wanted) {
			t.Errorf("pages of %d give %v, want %v", size, all, wanted)
		}
	}
}
