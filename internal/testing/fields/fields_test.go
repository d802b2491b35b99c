package fields_test

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/fields"
)

type embedded struct{ Name string }

type sample struct {
	embedded
	Mode    string
	Enabled *bool
	Timeout time.Duration
	At      time.Time
	Files   []struct {
		Data []byte
		Size float64
	}
	Labels map[string]*embedded
}

func TestEachChangeIsOfOneLeafAndEveryLeafHasOne(t *testing.T) {
	t.Parallel()
	var paths []string
	for _, change := range fields.Changes[sample](nil) {
		paths = append(paths, change.Path)
		after := fields.Values(change.After)
		for path, before := range fields.Values(change.Before) {
			if reflect.ValueOf(before[0]).IsZero() {
				t.Errorf("%s is zero", path)
			}
			if differs := !slices.Equal(before, after[path]); differs != (path == change.Path) {
				t.Errorf("in the change of %s, %s goes from %v to %v", change.Path, path, before, after[path])
			}
		}
	}
	if want := []string{"At", "Enabled", "Files.Data", "Files.Size", "Labels.Name", "Mode", "Name", "Timeout"}; !slices.Equal(paths, want) {
		t.Errorf("got %v, want %v", paths, want)
	}
}

func TestALeafTakesTheSamplesThatAreGiven(t *testing.T) {
	t.Parallel()
	change := fields.Changes[embedded](fields.Samples{"Name": {"a", "b"}})[0]
	if change.Before.Name != "a" || change.After.Name != "b" {
		t.Errorf("got %v and %v", change.Before, change.After)
	}
}

func TestAFieldThatCannotBeSetIsNotPassedOver(t *testing.T) {
	t.Parallel()
	defer func() {
		if got := recover(); got != "fields: Run has the type func(), which is not supported" {
			t.Errorf("got %v", got)
		}
	}()
	fields.Filled[struct{ Run func() }](nil)
}

func TestAnExceptionCoversWhatIsUnderItAndNoNamesake(t *testing.T) {
	t.Parallel()
	exceptions := fields.Exceptions{"Files": "a reason"}
	if !exceptions.Covers("Files") || !exceptions.Covers("Files.Size") || exceptions.Covers("FilesRead") {
		t.Error("want Files and Files.Size covered, and not FilesRead")
	}
}
