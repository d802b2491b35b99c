package batch

import (
	"container/list"
	"encoding/binary"
	"fmt"
	"math"
)

const (
	// A page ends at whichever limit it reaches first.
	defaultItemsPerPage = 1000
	bytesPerPage        = 128 << 10
	// decodedItemBytes is about what a listedItem takes beside its texts.
	decodedItemBytes = 64
)

// encodePage gives a page of the first items, and counts them. In the stored format an item is its index,
// 1 for a combination or else 0, and then its key, value and input, each after its length. The numbers are varints.
func encodePage(items []listedItem) (page []byte, count int) {
	for ; count < len(items) && len(page) < bytesPerPage; count++ {
		item, combination := &items[count], int64(0)
		if item.Combination {
			combination = 1
		}
		page = binary.AppendVarint(binary.AppendVarint(page, int64(item.index)), combination)
		for _, text := range [...]string{item.key, item.Value, item.Input} {
			page = append(binary.AppendVarint(page, int64(len(text))), text...)
		}
	}
	return page, count
}

// decodePage reads a page that should have so many items. Their texts are all parts of one string.
func decodePage(page []byte, count int) (items []listedItem, whole bool) {
	texts, at := string(page), 0
	whole = true
	number := func(most int) int {
		value, size := binary.Varint(page[at:])
		if size <= 0 || value < 0 || value > int64(most) {
			whole = false
			return 0
		}
		at += size
		return int(value)
	}
	text := func() string {
		start, size := at, number(len(page))
		if at+size > len(page) {
			at, whole = start, false
			return ""
		}
		at += size
		return texts[at-size : at]
	}
	items = make([]listedItem, count)
	for i := range items {
		item := &items[i]
		item.index, item.Combination = number(math.MaxInt32), number(1) == 1
		item.key, item.Value, item.Input = text(), text(), text()
	}
	return items, whole && at == len(page)
}

// pageCache holds the pages of items that were last used, up to a number of bytes, and always the very last.
type pageCache struct {
	read         func(serial int64) ([]byte, error)
	limit, bytes int
	bySerial     map[int64]*list.Element
	// recent holds a *cachedPage for each, the latest first.
	recent list.List
}

type cachedPage struct {
	serial int64
	bytes  int
	items  []listedItem
}

func newPageCache(limit int, read func(serial int64) ([]byte, error)) *pageCache {
	return &pageCache{read: read, limit: limit, bySerial: map[int64]*list.Element{}}
}

// page gives one of a list's pages, for reading only.
func (c *pageCache) page(l *itemList, number int) ([]listedItem, error) {
	if cached := c.bySerial[l.pageSerial(number)]; cached != nil {
		c.recent.MoveToFront(cached)
		return cached.Value.(*cachedPage).items, nil
	}
	page, err := c.load(l, number)
	if err != nil {
		return nil, err
	}
	c.bySerial[page.serial] = c.recent.PushFront(page)
	c.bytes += page.bytes
	for c.bytes > c.limit && c.recent.Len() > 1 {
		oldest := c.recent.Remove(c.recent.Back()).(*cachedPage)
		delete(c.bySerial, oldest.serial)
		c.bytes -= oldest.bytes
	}
	return page.items, nil
}

func (c *pageCache) load(l *itemList, number int) (_ *cachedPage, err error) {
	var data []byte
	serial := l.pageSerial(number)
	if l.uncommitted != nil {
		data = l.uncommitted[number]
	} else if data, err = c.read(serial); err != nil {
		return nil, err
	}
	starts, end := l.ByKey.Starts, l.Size
	if number >= len(starts) {
		starts, number = l.ByName.Starts, number-len(starts)
	}
	if number+1 < len(starts) {
		end = starts[number+1]
	}
	items, whole := decodePage(data, end-starts[number])
	if !whole {
		return nil, fmt.Errorf("record %d, a page of an array's items, is damaged", serial)
	}
	return &cachedPage{serial, len(data) + len(items)*decodedItemBytes, items}, nil
}
