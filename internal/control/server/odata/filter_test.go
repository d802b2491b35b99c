package odata_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/odata"
)

// tasks are one that failed, one that succeeded, and one that has not started.
func tasks() []wire.Task {
	noon := time.Date(2025, 3, 4, 12, 0, 0, 0, time.UTC)
	all := make([]wire.Task, 3)
	for i, id := range []string{"Bad", "good", "new"} {
		all[i].ID, all[i].State, all[i].LastModified = id, wire.TaskComplete, noon.Add(time.Duration(i)*time.Hour)
	}
	all[0].ExecutionInfo.Execution = wire.Execution{ExitCode: new(-3), Result: wire.Failure, EndTime: noon}
	all[1].ExecutionInfo.Execution = wire.Execution{ExitCode: new(0), Result: wire.Success, EndTime: noon.Add(time.Minute)}
	all[1].NodeInfo, all[1].Extra.Satisfies = &wire.NodeInfo{PoolID: "p1"}, true
	all[2].State, all[2].DisplayName = wire.TaskActive, "it's (a, or b)"
	return all
}

var picks = map[string]string{
	" ":                                "Bad good new",
	"state eq 'completed'":             "Bad good",
	"State EQ 'Completed'":             "Bad good",
	"state ne 'completed'":             "new",
	"id gt 'bad' AND id le 'NEW'":      "good new",
	"startswith(id,'b')":               "Bad",
	"startswith( id , '' )":            "Bad good new",
	"displayName eq 'it''s (a, or b)'": "new",

	"executionInfo/exitCode eq 0":  "good",
	"executionInfo/exitCode lt 0":  "Bad",
	"executionInfo/exitCode ge -3": "Bad good",
	"executionInfo/exitCode ne 0":  "Bad new",
	"nodeInfo/poolId eq 'p1'":      "good",
	"batchhub/satisfies eq true":   "good",

	"id eq 'new' or id eq 'bad' and state eq 'completed'":   "Bad new",
	"(id eq 'new' or id eq 'bad') and state eq 'completed'": "Bad",

	"executionInfo/endTime lt DateTime'2025-03-04T12:00:30Z'": "Bad",
	"executionInfo/endTime gt 2025-03-04T13:00:30+01:00":      "good",
	"lastModifiedTime ge datetime'2025-03-04T13:00:00.000'":   "good new",
	"lastModified gt 2025-03-04":                              "Bad good new",
}

func TestAFilterPicksWhatItSays(t *testing.T) {
	for filter, want := range picks {
		passes, err := odata.ParseFilter[wire.Task](filter)
		if err != nil {
			t.Errorf("%s: %v", filter, err)
			continue
		}
		var ids []string
		for _, task := range tasks() {
			if passes(&task) {
				ids = append(ids, task.ID)
			}
		}
		if got := strings.Join(ids, " "); got != want {
			t.Errorf("%s picks %q, want %q", filter, got, want)
		}
	}
}

func nested(depth int) string {
	return strings.Repeat("(", depth) + "id eq 'a'" + strings.Repeat(")", depth)
}

var faults = map[string]string{
	"colour eq 'red'":               `a property of the listed objects is due where there is "colour"`,
	"id/more eq 'a'":                "a property",
	"stats/readIOps gt 0":           "a property",
	"id = 'a'":                      "eq, ne, gt, ge, lt or le is due",
	"state eq active":               "a 'quoted text' is due",
	"state eq 'active":              "is not closed",
	"state eq 'active' and":         "where there is the end",
	"id eq 'a' id eq 'b'":           `"and" or "or" is due`,
	"(id eq 'a'":                    `")" is due`,
	"requiredSlots eq '1'":          "a whole number is due",
	"creationTime gt 'tuesday'":     "a time such as",
	"batchhub/satisfies eq 1":       "true or false is due",
	"constraints eq 1":              "cannot be compared",
	"startswith(id 'a')":            `"," is due`,
	"startswith(requiredSlots,'1')": "startswith takes",

	nested(odata.MaxNesting + 1):           "limit of 32",
	strings.Repeat("(", odata.MaxLength):   "limit of 32",
	strings.Repeat(" ", odata.MaxLength+1): "the limit is 8192",
}

func TestABadFilterIsExplained(t *testing.T) {
	for filter, want := range faults {
		if _, err := odata.ParseFilter[wire.Task](filter); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", filter, err, want)
		}
	}
	if _, err := odata.ParseFilter[wire.Task](nested(odata.MaxNesting)); err != nil {
		t.Errorf("at the limit of nesting: %v", err)
	}
}

// FuzzFilter wants no panic, a short complaint, and no change of meaning from parentheses.
func FuzzFilter(f *testing.F) {
	for _, seeds := range []map[string]string{picks, faults} {
		for filter := range seeds {
			f.Add(filter)
		}
	}
	f.Fuzz(func(t *testing.T, filter string) {
		passes, err := odata.ParseFilter[wire.Task](filter)
		if err != nil {
			if len(err.Error()) > 2500 {
				t.Fatalf("the complaint has %d bytes", len(err.Error()))
			}
			return
		}
		wrapped, err := odata.ParseFilter[wire.Task]("(" + filter + ")")
		if err != nil && strings.TrimSpace(filter) != "" && !strings.Contains(err.Error(), "limit") {
			t.Fatalf("in parentheses: %v", err)
		}
		for _, task := range tasks() {
			if got := passes(&task); err == nil && got != wrapped(&task) {
				t.Fatalf("parentheses change the answer for %s", task.ID)
			}
		}
	})
}

func TestASelectionKeepsOnlyTheNamedProperties(t *testing.T) {
	neverSet := func(name string) bool { return name == "containerSettings" }
	selection, err := odata.ParseSelection[wire.Task]("id, State,nodeInfo,containerSettings", neverSet)
	if err != nil {
		t.Fatal(err)
	}
	kept, _ := selection.Apply(tasks()[0])
	if got, _ := json.Marshal(kept); string(got) != `{"id":"Bad","state":"completed"}` {
		t.Errorf("got %s", got)
	}
	for _, list := range []string{"colour", "id,,state", "executionInfo/exitCode"} {
		if _, err := odata.ParseSelection[wire.Task](list, neverSet); err == nil {
			t.Errorf("%q was accepted", list)
		}
	}
}
