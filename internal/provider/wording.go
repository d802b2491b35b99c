package provider

import (
	"fmt"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const namesListed = 5

// abbreviate keeps a list of any length to a line or two, in the order that people expect.
func abbreviate(names []string) string {
	names = slices.SortedFunc(slices.Values(names), wire.CompareNames)
	if more := len(names) - namesListed; more > 1 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:namesListed], ", "), more)
	}
	return strings.Join(names, ", ")
}

// quotedList is a sentence of quoted names, or "" if there are none.
func quotedList(heading string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return heading + ": " + abbreviate(mapSlice(sortedSet(names), quoted)) + "."
}

func quoted(name string) string { return fmt.Sprintf("%q", name) }

func unfinished(counts wire.TaskCounts) string {
	return fmt.Sprintf("%d running and %s", counts.Running, wire.Count(counts.Active, "queued task"))
}

// someTasks gives "2 of the 3 tasks", or "the only task".
func someTasks(some, all int) string {
	return wire.Agree(all, "the only task", fmt.Sprintf("%d of the %d tasks", some, all))
}
