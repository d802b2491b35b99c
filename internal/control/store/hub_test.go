package store

import (
	"slices"
	"testing"
	"time"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hub"
)

func second(n int64) time.Time { return time.Unix(n, 0) }

// datedRow has its id for data, and was updated ten seconds after it was created.
func datedRow(serial int64, id string, status dt.Status, created int64) hub.InstanceRow {
	return hub.InstanceRow{Ref: hub.Ref{Hub: serial, ID: id}, Status: status, Created: second(created), Updated: second(created + 10), Data: []byte(id)}
}

func testHubsApart(t *testing.T, fresh database) {
	s := fresh(t)()
	must(t, s.Commit(t.Context(), &batch.Changes{}, &hub.Changes{
		Instances: []hub.InstanceRow{instanceRow("a", "", "1"), instanceRow("b", "a")},
		Messages:  []hub.MessageRow{{Serial: 1, Hub: 1, Data: []byte("M")}, {Serial: 2, Hub: 2, Data: []byte("N")}},
	}))
	twin, child := instanceRow("a", "", "other", "history"), instanceRow("c", "a")
	twin.Hub, child.Hub, twin.Status, child.Status, twin.HistoryReplaced = 2, 2, dt.Status_FAILED, dt.Status_FAILED, true
	must(t, s.Commit(t.Context(), &batch.Changes{}, &hub.Changes{Instances: []hub.InstanceRow{twin, child}}))
	if history, err := s.History(1, "a"); string(history) != "1" {
		t.Errorf("the history reads as %q, %v", history, err)
	}
	if children, err := s.Children(1, "a"); !slices.Equal(children, []string{"b"}) {
		t.Errorf("the children are %q, %v", children, err)
	}
	must(t, s.Commit(t.Context(), &batch.Changes{}, &hub.Changes{DeletedHubs: []int64{2}}))
	wantHub(t, s, `"a" "1" [b]; message 1 M; 2 COMPLETED`)
}

func testHubQueries(t *testing.T, fresh database) {
	const last = "a\U0010FFFF"
	s := fresh(t)()
	must(t, s.Commit(t.Context(), &batch.Changes{}, &hub.Changes{Instances: []hub.InstanceRow{
		datedRow(1, "b", dt.Status_RUNNING, 1), datedRow(1, "a_", dt.Status_FAILED, 2), datedRow(1, "a", dt.Status_RUNNING, 3),
		datedRow(1, "A", dt.Status_COMPLETED, 4), datedRow(1, last, dt.Status_RUNNING, 5), datedRow(1, "@e@1", hub.EntityStatus, 6),
		datedRow(2, "ab", dt.Status_RUNNING, 3),
	}}))
	for _, c := range []struct {
		query hub.Query
		want  []string
	}{
		{hub.Query{}, []string{"A", "a", "a_", last, "b"}},
		{hub.Query{PageSize: 2}, []string{"A", "a"}},
		{hub.Query{After: "a"}, []string{"a_", last, "b"}},
		{hub.Query{Prefix: "a"}, []string{"a", "a_", last}},
		{hub.Query{Prefix: "a", After: "A"}, []string{"a", "a_", last}},
		{hub.Query{Prefix: "a", After: "a_"}, []string{last}},
		{hub.Query{Prefix: "a_"}, []string{"a_"}},
		{hub.Query{Prefix: "%"}, nil},
		{hub.Query{Statuses: []dt.Status{}}, nil},
		{hub.Query{Statuses: []dt.Status{hub.EntityStatus}}, []string{"@e@1"}},
		{hub.Query{CreatedFrom: second(2), CreatedTo: second(4)}, []string{"A", "a", "a_"}},
		{hub.Query{UpdatedFrom: second(12), UpdatedTo: second(14), Statuses: []dt.Status{dt.Status_RUNNING, dt.Status_COMPLETED}, Prefix: "a"},
			[]string{"a"}},
	} {
		c.query.Hub = 1
		if c.query.Statuses == nil {
			c.query.Statuses = dt.Statuses
		}
		var got []string
		must(t, s.Instances(t.Context(), c.query, func(data []byte) (bool, error) {
			got = append(got, string(data))
			return len(got) != c.query.PageSize, nil
		}))
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %q, want %q", c.query, got, c.want)
		}
	}
}
