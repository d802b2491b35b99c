package batch

import (
	"iter"
	"slices"
	"sort"
)

// spans is a set of indexes. Each span holds those from its first number up to, but not including, its second. They are in order.
type spans [][2]int

// search gives the position of the span that holds an index, if one does.
func (set spans) search(index int) (int, bool) {
	i := sort.Search(len(set), func(i int) bool { return set[i][1] > index })
	return i, i < len(set) && set[i][0] <= index
}

func (set spans) has(index int) bool {
	_, found := set.search(index)
	return found
}

func (set spans) count() (count int) {
	for _, span := range set {
		count += span[1] - span[0]
	}
	return count
}

func (set spans) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, span := range set {
			for index := span[0]; index < span[1]; index++ {
				if !yield(index) {
					return
				}
			}
		}
	}
}

// with adds an index that is above all others.
func (set spans) with(index int) spans {
	if last := len(set) - 1; last >= 0 && set[last][1] == index {
		set[last][1]++
		return set
	}
	return append(set, [2]int{index, index + 1})
}

// without removes an index, if the set has it. Removing the lowest moves no span.
func (set spans) without(index int) spans {
	i, found := set.search(index)
	if !found {
		return set
	}
	switch start, end := set[i][0], set[i][1]; {
	case end-start == 1 && i == 0:
		return set[1:]
	case end-start == 1:
		return slices.Delete(set, i, i+1)
	case index == start:
		set[i][0]++
	case index == end-1:
		set[i][1]--
	default:
		set[i][1] = index
		return slices.Insert(set, i+1, [2]int{index + 1, end})
	}
	return set
}
