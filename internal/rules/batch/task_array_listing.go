package batch

import (
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// listedBlock is a copy of what a listing needs of a block.
type listedBlock struct {
	// prefix begins the folded name of each of its tasks. Those lie from firstKey to lastKey.
	prefix, firstKey, lastKey string
	template                  int64
	unstarted                 spans
	items                     *itemList
}

func (b *block) listed() listedBlock {
	prefix, byName := b.array.key()+"-", b.items.byName()
	return listedBlock{
		prefix: prefix, firstKey: prefix + wire.Fold(byName.Keys[0]), lastKey: prefix + wire.Fold(byName.LastKey),
		template: b.Template, unstarted: slices.Clone(b.Unstarted), items: new(*b.items),
	}
}

// WithUnstarted adds the tasks that have no record to a page of those that do, and cuts it to its size again.
// The page must have been read after the scope was made: a task that starts in between is then in both, and not in neither.
func (scope SearchScope) WithUnstarted(stored []Candidate, page Page, readItems func(serial int64) ([]byte, error)) ([]Candidate, error) {
	found, cache := stored, newPageCache(0, readItems)
	// end, unless it is empty, is the last key that the page can have.
	end := ""
	for _, b := range scope.blocks {
		if len(found) == page.Size && page.Size > 0 {
			end = found[page.Size-1].Key
		}
		if end != "" && b.firstKey > end {
			break
		}
		if b.lastKey <= page.After {
			continue
		}
		more, err := b.candidates(page, end, cache)
		if err != nil {
			return nil, err
		}
		found = slices.Concat(found, more)
		slices.SortStableFunc(found, func(a, b Candidate) int { return strings.Compare(a.Key, b.Key) })
		found = slices.CompactFunc(found, func(a, b Candidate) bool { return a.Key == b.Key })
		found = found[:min(len(found), page.Size)]
	}
	return found, nil
}

func (b listedBlock) candidates(page Page, end string, cache *pageCache) (found []Candidate, err error) {
	from, within := strings.CutPrefix(page.After, b.prefix)
	if !within {
		from = ""
	}
	items := *b.items
	items.cache = cache
	err = items.ascend(items.byName(), wire.Fold, from, func(item listedItem) bool {
		key := b.prefix + wire.Fold(item.key)
		if key > page.After && b.unstarted.has(item.index) {
			found = append(found, Candidate{Key: key, Template: b.template, item: item.Value})
		}
		return len(found) < page.Size && (end == "" || key < end)
	})
	return found, err
}
