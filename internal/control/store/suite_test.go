package store

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hub"
)

// database makes an empty database, and gives the function that closes any Store of it and opens another.
type database func(t *testing.T) (reopen func() *Store)

// testStore is what must hold of every kind of database.
func testStore(t *testing.T, fresh database) {
	t.Helper()
	for name, test := range map[string]func(*testing.T, database){
		"what is committed is there after reopening":      testReopening,
		"a deleted job takes its tasks and outputs along": testDeletedJob,
		"a restart passes over the pages of items":        testItemPages,
		"a search reads tasks by result and by name":      testCandidates,
		"a commit is whole or nothing":                    testWholeOrNothing,
		"a commit may be repeated":                        testRepeatedCommit,
		"ids sort and compare bytewise":                   testBytewise,
		"a hub's rows are rewritten and dropped":          testHubRows,
		"hubs keep their rows apart":                      testHubsApart,
		"the history reads the same, packed or not":       testHistoryPacking,
		"the history is pruned by age and by size":        testHistoryPruning,
		"a query's conditions hold together":              testHubQueries,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, fresh)
		})
	}
}

func testReopening(t *testing.T, fresh database) {
	reopen := fresh(t)
	first := fill(t, reopen())
	s := reopen()
	wantContents(t, s, filledContents)
	if other := fresh(t)(); s.EngineID() != first.EngineID() || s.EngineID() == other.EngineID() {
		t.Errorf("the id was %s and is %s, and another database has %s", first.EngineID(), s.EngineID(), other.EngineID())
	}
	if data, err := s.Task(2, "y"); string(data) != "Y" {
		t.Errorf("the completed task reads as %q, %v", data, err)
	}
	names := append(slices.Repeat([]string{"absent"}, namesPerQuery-1), "x", "y")
	if found, err := s.TasksNamed(2, names); fmt.Sprintf("%s", found) != "[X Y]" {
		t.Errorf("tasks by name read as %s, %v", found, err)
	}
	if _, err := s.Task(2, "absent"); err == nil {
		t.Error("a task that is not there was read")
	}
	for page, want := range map[batch.Page]string{{Size: 5}: "[X Y]", {Size: 1}: "[X]", {After: "x", Size: 5}: "[Y]"} {
		if tasks, err := s.Tasks(t.Context(), 2, page); fmt.Sprintf("%s", tasks) != want {
			t.Errorf("page %v has %s, %v, want %s", page, tasks, err, want)
		}
	}
}

func testCandidates(t *testing.T, fresh database) {
	s, all := fill(t, fresh(t)()), batch.Page{Size: 5}
	want := func(text string) func([]batch.Candidate, error) {
		return func(found []batch.Candidate, err error) {
			t.Helper()
			got := ""
			for _, c := range found {
				got += fmt.Sprintf("%s=%s;", c.Key, c.Data)
			}
			if got != text || err != nil {
				t.Errorf("got %q, %v, want %q", got, err, text)
			}
		}
	}
	want("x=X;y=Y;")(s.Candidates(t.Context(), 2, nil, all))
	want("x=X;")(s.Candidates(t.Context(), 2, nil, batch.Page{Size: 1}))
	want("y=Y;")(s.Candidates(t.Context(), 2, nil, batch.Page{After: "x", Size: 5}))
	want("x=X;")(s.Candidates(t.Context(), 2, new(wire.Result), all))
	want("y=Y;")(s.Candidates(t.Context(), 2, new(wire.Success), all))
	want("")(s.Candidates(t.Context(), 1, nil, all))
	want("x=X;y=Y;")(s.CandidatesNamed(t.Context(), 2, append(slices.Repeat([]string{"absent"}, namesPerQuery-1), "x", "y")))
}

func testItemPages(t *testing.T, fresh database) {
	s, page := fill(t, fresh(t)()), batch.Record{Serial: -5, Kind: "itempage", Data: []byte("\x00\xff\\")}
	must(t, s.Commit(t.Context(), &batch.Changes{Serial: 8, Records: []batch.Record{page}}, &hub.Changes{}))
	must(t, s.EachRecord(func(r batch.Record) error {
		if r.Serial == page.Serial {
			t.Error("a restart reads the page")
		}
		return nil
	}))
	forRules, err := s.ItemPage(page.Serial)
	must(t, err)
	if listed, err := s.ListedItemPage(t.Context(), page.Serial); !bytes.Equal(listed, page.Data) || !bytes.Equal(forRules, page.Data) {
		t.Errorf("got %q and %q, %v, want %q", forRules, listed, err, page.Data)
	}
	must(t, s.Commit(t.Context(), &batch.Changes{Serial: 9, Deleted: []int64{page.Serial}}, &hub.Changes{}))
	if _, err := s.ListedItemPage(t.Context(), page.Serial); !errors.Is(err, batch.ErrPageOutdated) {
		t.Errorf("a listing of a deleted page gets %v", err)
	}
}

func testDeletedJob(t *testing.T, fresh database) {
	s := fill(t, fresh(t)())
	must(t, s.Commit(t.Context(), &batch.Changes{Serial: 9, Deleted: []int64{2}}, &hub.Changes{}))
	wantContents(t, s, `serial 9; 1 account A; output "" of 0`)
}

func testWholeOrNothing(t *testing.T, fresh database) {
	s := fill(t, fresh(t)())
	changes := &batch.Changes{Serial: 10, Deleted: []int64{1}, Tasks: []batch.TaskRecord{{Serial: 10, Job: 2, Key: "y", Data: []byte("Z")}}}
	if s.Commit(t.Context(), changes, &hub.Changes{}) == nil {
		t.Fatal("two tasks took one name")
	}
	wantContents(t, s, filledContents)
	changes.DeletedTasks = []int64{3}
	must(t, s.Commit(t.Context(), changes, &hub.Changes{}))
	wantContents(t, s, `serial 10; 2 job J; 4 2/x "" 1 7 "X"; 10 2/y "" 0 0 "Z"; output "" of 0`)
}

func instanceRow(id, parent string, chunks ...string) hub.InstanceRow {
	row := hub.InstanceRow{
		Ref: hub.Ref{Hub: 1, ID: id}, Status: dt.Status_COMPLETED, Parent: parent,
		Created: time.Unix(5, 0), Updated: time.Unix(6, 0), Data: []byte(id),
	}
	for _, chunk := range chunks {
		row.Chunks = append(row.Chunks, []byte(chunk))
	}
	return row
}

func wantHub(t *testing.T, s *Store, want string) {
	t.Helper()
	data, err := s.Instance(1, "a")
	must(t, err)
	history, err := s.History(1, "a")
	must(t, err)
	children, err := s.Children(1, "a")
	must(t, err)
	got := fmt.Sprintf("%q %q %s", data, history, children)
	must(t, s.EachMessage(func(row hub.MessageRow) error {
		got += fmt.Sprintf("; message %d %s", row.Serial, row.Data)
		return nil
	}))
	must(t, s.EachCount(func(_ int64, status dt.Status, count int) { got += fmt.Sprintf("; %d %s", count, status) }))
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func testRepeatedCommit(t *testing.T, fresh database) {
	s := fill(t, fill(t, fresh(t)()))
	wantContents(t, s, filledContents)
	changes := &batch.Changes{
		Serial: 10, DeletedTasks: []int64{3},
		Tasks: []batch.TaskRecord{{Serial: 10, Job: 2, Key: "y", Satisfies: true, Data: []byte("Z")}},
	}
	hubs := &hub.Changes{
		Instances: []hub.InstanceRow{instanceRow("a", "", "1", "2")},
		Messages:  []hub.MessageRow{{Serial: 1, Hub: 1, Data: []byte("M")}},
	}
	for range 2 {
		must(t, s.Commit(t.Context(), changes, hubs))
		wantContents(t, s, `serial 10; 1 account A; 2 job J; 4 2/x "" 1 7 "X"; 10 2/y "" 0 0 "Z"; output "" of 0`)
		wantHub(t, s, `"a" "12" []; message 1 M; 1 COMPLETED`)
	}
}

func testHubRows(t *testing.T, fresh database) {
	s := fresh(t)()
	step := func(changes hub.Changes, want string) {
		t.Helper()
		must(t, s.Commit(t.Context(), &batch.Changes{}, &changes))
		wantHub(t, s, want)
	}
	step(hub.Changes{
		Instances: []hub.InstanceRow{instanceRow("a", "", "1"), instanceRow("b", "a")},
		Messages:  []hub.MessageRow{{Serial: 2, Hub: 1, Data: []byte("N")}, {Serial: 1, Hub: 1, Data: []byte("M")}},
	}, `"a" "1" [b]; message 1 M; message 2 N; 2 COMPLETED`)
	grown, rewritten := instanceRow("a", "", "2"), instanceRow("a", "", "3")
	grown.FirstChunk, rewritten.HistoryReplaced = 1, true
	step(hub.Changes{Instances: []hub.InstanceRow{grown}, DeletedMessages: []int64{1}}, `"a" "12" [b]; message 2 N; 2 COMPLETED`)
	step(hub.Changes{Instances: []hub.InstanceRow{rewritten, {Ref: hub.Ref{Hub: 1, ID: "b"}}}}, `"a" "3" []; message 2 N; 1 COMPLETED`)
	step(hub.Changes{DeletedHubs: []int64{1}}, `"" "" []`)
}

func testBytewise(t *testing.T, fresh database) {
	s := fresh(t)()
	ids := []string{"A", "B", `\x41`, "_z", "a", "a\x00b", "a ", "a-b", "a_a", "ab", "e\u0301", "z", "\u00e9"}
	changes, hubs := &batch.Changes{}, &hub.Changes{}
	for i, id := range slices.Backward(ids) {
		changes.Tasks = append(changes.Tasks, batch.TaskRecord{Serial: int64(100 - i), Job: 1, Key: id, Data: []byte(id)})
		hubs.Instances = append(hubs.Instances, instanceRow(id, ""))
	}
	must(t, s.Commit(t.Context(), changes, hubs))
	tasks, err := s.Tasks(t.Context(), 1, batch.Page{After: "A", Size: 100})
	if got := string(bytes.Join(tasks, []byte("|"))); got != strings.Join(ids[1:], "|") {
		t.Errorf("the tasks come as %q, %v", got, err)
	}
	completed := []dt.Status{dt.Status_COMPLETED}
	for query, want := range map[*hub.Query][]string{
		{Statuses: completed}:                               ids,
		{Statuses: completed, Prefix: "a"}:                  ids[4:10],
		{Statuses: completed, Prefix: "a", After: "a-b"}:    ids[8:10],
		{Statuses: completed, CreatedFrom: time.Unix(6, 0)}: nil,
		{}: nil,
	} {
		var got []string
		query.Hub = 1
		must(t, s.Instances(t.Context(), *query, func(data []byte) (bool, error) {
			got = append(got, string(data))
			return true, nil
		}))
		if !slices.Equal(got, want) {
			t.Errorf("%+v finds %q, want %q", query, got, want)
		}
	}
}
