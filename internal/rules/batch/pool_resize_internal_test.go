package batch

import (
	"strconv"
	"testing"
)

func TestShrinkingComparesEachNodeOnlyAFewTimes(t *testing.T) {
	const count = 1000
	var nodes []*node
	inZone, looks := map[string]int{}, 0
	for i := range count {
		nodes = append(nodes, &node{entity: entity{Serial: int64(i * 7919 % count)}, Zone: strconv.Itoa(i % 3)})
		inZone[nodes[i].Zone]++
	}
	chosen := chooseSurplus(nodes, count-3, inZone, func(*node) int {
		looks++
		return 1
	})
	if len(chosen) != count-3 || inZone["0"] != 1 || inZone["1"] != 1 || looks > 50*count {
		t.Errorf("%d looks chose %d nodes, and left %v", looks, len(chosen), inZone)
	}
}
