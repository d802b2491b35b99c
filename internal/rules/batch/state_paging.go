package batch

import (
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Page asks for up to Size items whose folded ids come after After.
type Page struct {
	After string
	Size  int
}

// Search is a Page of the tasks whose folded ids begin with Prefix.
type Search struct {
	Page
	Prefix string
	// Result, unless nil, is theirs. That of an unfinished task is empty.
	Result *wire.Result
}

// pageOf sorts no more than twice a page at a time, so that a page of a long list costs one pass over it.
func pageOf[V, W any](items map[string]V, page Page, present func(V) W) []W {
	var keys []string
	full, last := false, ""
	trim := func() {
		slices.Sort(keys)
		if len(keys) > page.Size {
			keys, full, last = keys[:page.Size], true, keys[page.Size]
		}
	}
	for key := range items {
		if key > page.After && (!full || key < last) {
			keys = append(keys, key)
		}
		if len(keys)/2 > page.Size {
			trim()
		}
	}
	trim()
	views := make([]W, len(keys))
	for i, key := range keys {
		views[i] = present(items[key])
	}
	return views
}
