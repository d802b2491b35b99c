package batch

import (
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// unstored is a copy of what a listing needs of those tasks of a job that the store has no record of.
type unstored struct {
	// blocks is in order of firstKey.
	blocks []listedBlock
	// uncommitted holds the tasks that have just left a block. They matter while the disk is full, when a listing waits for no commit.
	uncommitted []Candidate
}

func (j *job) unstored() (u unstored) {
	if j.unstarted+len(j.leftBlocks) == 0 {
		return u
	}
	for _, a := range j.arrays {
		for _, b := range a.blocks {
			u.blocks = append(u.blocks, b.listed())
		}
	}
	slices.SortFunc(u.blocks, func(a, b listedBlock) int { return strings.Compare(a.firstKey, b.firstKey) })
	for key, t := range j.leftBlocks {
		if !t.gone {
			u.uncommitted = append(u.uncommitted, Candidate{Key: key, Template: t.Template, item: t.Item.Value})
		}
	}
	return u
}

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

// WithUnstored adds the tasks that have no record to a page of those that do, and cuts it to its size again.
// The page must have been read after the scope was made: a task that starts in between is then in both, and not in neither.
func (u unstored) WithUnstored(stored []Candidate, page Page, readItems func(serial int64) ([]byte, error)) ([]Candidate, error) {
	found, cache := mergeCandidates(stored, u.uncommitted, page), newPageCache(0, readItems)
	for _, b := range u.blocks {
		end := "" // Unless it is empty, no later key is on the page.
		if len(found) == page.Size {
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
		found = mergeCandidates(found, more, page)
	}
	return found, nil
}

// mergeCandidates makes a page of two lists. Of two with one key it keeps the first's.
func mergeCandidates(first, second []Candidate, page Page) []Candidate {
	if len(second) == 0 {
		return first
	}
	all := slices.DeleteFunc(slices.Concat(first, second), func(c Candidate) bool { return c.Key <= page.After })
	slices.SortStableFunc(all, func(a, b Candidate) int { return strings.Compare(a.Key, b.Key) })
	all = slices.CompactFunc(all, func(a, b Candidate) bool { return a.Key == b.Key })
	return all[:min(len(all), page.Size)]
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
