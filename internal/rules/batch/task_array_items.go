package batch

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// listedItem is an item with its key, and with its index among the keys of its list, in order.
type listedItem struct {
	key   string
	index int
	wire.Item
}

func (item listedItem) compareKey(key string) int { return strings.Compare(item.key, key) }

func sortedItems(spec *wire.ArraySpec) []listedItem {
	items := make([]listedItem, len(spec.Items))
	for i, key := range slices.Sorted(maps.Keys(spec.Items)) {
		items[i] = listedItem{key, i, spec.Item(key)}
	}
	return items
}

// itemList holds the items of an array, or of one of its blocks. It never changes, and is deleted with its last user.
// Its record only indexes the pages that have the items. Those are read when they are needed.
type itemList struct {
	entity
	Job  int64 `json:"job"`
	Size int   `json:"size"`
	// Sum is the same for two lists of the same items.
	Sum       string `json:"sum"`
	HasInputs bool   `json:"hasInputs,omitempty"`
	// ByKey is in the order in which tasks start, and ByName in that in which they are listed, which ignores case.
	// The two share their pages unless the orders differ. So wire.Fold is part of the stored format.
	ByKey  pageIndex `json:"byKey"`
	ByName pageIndex `json:"byName,omitzero"`

	// users counts the arrays and blocks that have the list.
	users int
	// uncommitted holds the pages until the archive does.
	uncommitted [][]byte
	cache       *pageCache
}

// pageIndex describes the pages that hold a list's items in one order.
type pageIndex struct {
	// Offset is the number of the first of these pages among all of the list's.
	Offset int `json:"offset,omitempty"`
	// Keys and Starts give, for each page, the key of its first item and the number of items before that.
	Keys    []string `json:"keys"`
	Starts  []int    `json:"starts"`
	LastKey string   `json:"lastKey"`
}

// packItems makes a list of items that are in order of key, and numbers them.
func packItems(items []listedItem, perPage int) *itemList {
	l := &itemList{Size: len(items)}
	names := make([]string, len(items))
	for i := range items {
		items[i].index, names[i] = i, wire.Fold(items[i].key)
		l.HasInputs = l.HasInputs || items[i].Input != ""
	}
	l.ByKey = l.addPages(items, perPage)
	sum := sha256.New()
	for _, page := range l.uncommitted {
		sum.Write(page)
	}
	l.Sum = hex.EncodeToString(sum.Sum(nil))
	if !slices.IsSorted(names) {
		byName := func(a, b listedItem) int { return strings.Compare(names[a.index], names[b.index]) }
		l.ByName = l.addPages(slices.SortedFunc(slices.Values(items), byName), perPage)
	}
	return l
}

func (l *itemList) addPages(items []listedItem, perPage int) pageIndex {
	pages := pageIndex{Offset: len(l.uncommitted)}
	for start := 0; start < len(items); {
		page, count := encodePage(items[start:min(len(items), start+cmp.Or(perPage, defaultItemsPerPage))])
		l.uncommitted = append(l.uncommitted, page)
		pages.Keys, pages.Starts = append(pages.Keys, items[start].key), append(pages.Starts, start)
		start += count
		pages.LastKey = items[start-1].key
	}
	return pages
}

func (l *itemList) pageCount() int { return len(l.ByKey.Keys) + len(l.ByName.Keys) }

// pageSerial is negative, so that a restart passes over all pages by the primary key of the records.
func (l *itemList) pageSerial(number int) int64 { return -(l.Serial + 1 + int64(number)) }

func (l *itemList) pageRecords() []Record {
	records := make([]Record, len(l.uncommitted))
	for number, page := range l.uncommitted {
		records[number] = Record{Serial: l.pageSerial(number), Kind: itemPageKind, Data: page}
	}
	return records
}

// useItems counts a user of a list, and stores the list if that is its first.
func (s *State) useItems(j *job, l *itemList) {
	if l.users == 0 {
		l.Serial, l.Job = s.reserveSerials(l.pageCount()), j.Serial
		s.linkItems(j, l)
		s.save(l)
	}
	l.users++
}

func (s *State) linkItems(_ *job, l *itemList) { l.cache = s.pages }

func (s *State) releaseItems(l *itemList) {
	l.users--
	if l.users > 0 {
		return
	}
	s.erase(l)
	for number := range l.pageCount() {
		s.journal.deleted = append(s.journal.deleted, l.pageSerial(number))
	}
}

func (l *itemList) byName() *pageIndex {
	if l.ByName.Keys == nil {
		return &l.ByKey
	}
	return &l.ByName
}

// at gives the item with an index.
func (l *itemList) at(index int) (listedItem, error) {
	number := sort.SearchInts(l.ByKey.Starts, index+1) - 1
	page, err := l.cache.page(l, number)
	if err != nil {
		return listedItem{}, err
	}
	return page[index-l.ByKey.Starts[number]], nil
}

// keyAt is at for the key alone. It reads no page for the first or the last.
func (l *itemList) keyAt(index int) (string, error) {
	switch index {
	case 0:
		return l.ByKey.Keys[0], nil
	case l.Size - 1:
		return l.ByKey.LastKey, nil
	}
	item, err := l.at(index)
	return item.key, err
}

// find gives the item whose key folds to a text.
func (l *itemList) find(folded string) (item listedItem, found bool, err error) {
	err = l.ascend(l.byName(), wire.Fold, folded, func(first listedItem) bool {
		item, found = first, wire.Fold(first.key) == folded
		return false
	})
	return item, found, err
}

// from gives up to so many items in order of key, from a key on.
func (l *itemList) from(key string, limit int) (items []listedItem, err error) {
	err = l.ascend(&l.ByKey, unfolded, key, func(item listedItem) bool {
		items = append(items, item)
		return len(items) < limit
	})
	return items, err
}

// each visits all items in order of key.
func (l *itemList) each(visit func(listedItem)) error {
	return l.ascend(&l.ByKey, unfolded, "", func(item listedItem) bool {
		visit(item)
		return true
	})
}

func unfolded(key string) string { return key }

// ascend visits the items of some pages, which are in the order of what sortKey makes of their keys, from a sort key on.
func (l *itemList) ascend(pages *pageIndex, sortKey func(string) string, from string, visit func(listedItem) bool) error {
	if sortKey(pages.LastKey) < from {
		return nil
	}
	number := max(0, sort.Search(len(pages.Keys), func(i int) bool { return sortKey(pages.Keys[i]) > from })-1)
	for ; number < len(pages.Keys); number++ {
		page, err := l.cache.page(l, pages.Offset+number)
		if err != nil {
			return err
		}
		for _, item := range page[sort.Search(len(page), func(i int) bool { return sortKey(page[i].key) >= from }):] {
			if !visit(item) {
				return nil
			}
		}
	}
	return nil
}

// CheckItems reads every page of every array, which a restart does not.
func (s *State) CheckItems() error {
	for _, j := range inOrder(s.jobs) {
		for _, a := range inOrder(j.arrays) {
			lists := map[int64]*itemList{a.items.Serial: a.items}
			for _, b := range a.blocks {
				lists[b.items.Serial] = b.items
			}
			for _, l := range inOrder(lists) {
				for number := range l.pageCount() {
					if _, err := l.cache.load(l, number); err != nil {
						return fmt.Errorf("reading the items of array %s: %w", a.Spec.Template.ID, err)
					}
				}
			}
		}
	}
	return nil
}

// mustRead is for items that are read in the middle of a change, and panics as mustLoadTask does.
func mustRead[T any](value T, err error) T {
	if err != nil {
		panic("reading an array's items: " + err.Error())
	}
	return value
}
