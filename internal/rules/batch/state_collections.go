package batch

import (
	"cmp"
	"maps"
	"slices"
)

const btreeDegree = 16

// worklist is a set that keeps its order, so that the same calls give the same result.
type worklist[T comparable] struct {
	items  []T
	listed map[T]bool
}

func (w *worklist[T]) add(item T) {
	if w.listed == nil {
		w.listed = map[T]bool{}
	}
	if !w.listed[item] {
		w.listed[item] = true
		w.items = append(w.items, item)
	}
}

// drain visits and removes the items, and reports whether there were any.
func (w *worklist[T]) drain(visit func(T)) bool {
	items := w.items
	w.items = nil
	for _, item := range items {
		delete(w.listed, item)
		visit(item)
	}
	return len(items) > 0
}

// take removes and gives up to limit of the first items.
func (w *worklist[T]) take(limit int) []T {
	count := min(limit, len(w.items))
	items := w.items[:count:count]
	w.items = w.items[count:]
	for _, item := range items {
		delete(w.listed, item)
	}
	return items
}

// withKey adds a key to a set that may be nil.
func withKey[K comparable](set map[K]bool, key K) map[K]bool {
	if set == nil {
		set = map[K]bool{}
	}
	set[key] = true
	return set
}

func orZero[T any](value *T) (inside T) {
	if value != nil {
		inside = *value
	}
	return inside
}

// inOrder lists a map's values in the order of their keys. The list is a copy, so the map may change while it is walked.
func inOrder[K cmp.Ordered, V any](items map[K]V) []V {
	values := make([]V, 0, len(items))
	for _, key := range slices.Sorted(maps.Keys(items)) {
		values = append(values, items[key])
	}
	return values
}

// addCount adds change to a count, and deletes the key if that makes it 0.
func addCount[K comparable](counts map[K]int, key K, change int) {
	counts[key] += change
	if counts[key] == 0 {
		delete(counts, key)
	}
}

func setIfGiven[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}
