package wire_test

import (
	"slices"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func pinnedArray() *wire.ArraySpec {
	task := wire.NewTaskSpec()
	task.ID, task.CommandLine, task.RequiredSlots, task.DependsOn.TaskIDs = "render", "sh -c 'a\nb > c'", 2, []string{"x", "y"}
	task.EnvironmentSettings, task.Declared.Triggers = wire.NameValues(map[string]string{"A": "1", "B": "2"}), map[string]string{"v": "1"}
	return &wire.ArraySpec{Template: task, Items: map[string]string{"one": "1", "two": "2"}}
}

// These values are in users' Terraform state. If they change, an upgrade runs finished tasks again.
func TestDigestsNeverChange(t *testing.T) {
	t.Parallel()
	if got := pinnedArray().Template.Digest(); got != "c291bbc05084e7e5d8ca71c5" {
		t.Errorf("the task's digest is %s", got)
	}
	if got := pinnedArray().Revision(); got != "9a3923a1bcb048c7f3ec91a4" {
		t.Errorf("the array's revision is %s", got)
	}
}

func TestARevisionChangesWithWhatRerunsATaskAndNothingElse(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*wire.ArraySpec)
		reruns bool
	}{
		"the command":             {func(a *wire.ArraySpec) { a.Template.CommandLine = "true" }, true},
		"a variable":              {func(a *wire.ArraySpec) { a.Template.EnvironmentSettings[0].Value = "3" }, true},
		"the slots":               {func(a *wire.ArraySpec) { a.Template.RequiredSlots = 1 }, true},
		"a dependency":            {func(a *wire.ArraySpec) { a.Template.DependsOn.TaskIDs[0] = "z" }, true},
		"a trigger":               {func(a *wire.ArraySpec) { a.Template.Declared.Triggers["v"] = "2" }, true},
		"an item":                 {func(a *wire.ArraySpec) { a.Items["one"] = "3" }, true},
		"line ends":               {func(a *wire.ArraySpec) { a.Template.CommandLine = "sh -c 'a\r\nb > c'" }, false},
		"the order of variables":  {func(a *wire.ArraySpec) { slices.Reverse(a.Template.EnvironmentSettings) }, false},
		"dependencies' spellings": {func(a *wire.ArraySpec) { a.Template.DependsOn.TaskIDs = []string{"Y", "x", "X"} }, false},
		"the retry count":         {func(a *wire.ArraySpec) { a.Template.Constraints.MaxTaskRetryCount = new(3) }, false},
		"the creation id":         {func(a *wire.ArraySpec) { a.Template.Declared.CreationID = "c" }, false},
	} {
		array := pinnedArray()
		if c.change(array); (array.Revision() != pinnedArray().Revision()) != c.reruns {
			t.Errorf("after a change of %s, want a new revision: %t", name, c.reruns)
		}
	}
}
