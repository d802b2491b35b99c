package provider

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func TestAWarningListsNamesInTheOrderOfTheirNumbers(t *testing.T) {
	t.Parallel()
	if got, want := quotedList("New", []string{"10.txt", "B", "2.txt", "a"}), `New: "2.txt", "10.txt", "a", "B".`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestASentenceAboutOneThingIsInTheSingular(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{
		{someTasks(1, 1), "the only task"},
		{someTasks(1, 3), "1 of the 3 tasks"},
		{unfinished(wire.TaskCounts{Running: 2, Active: 1}), "2 running and 1 queued task"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
