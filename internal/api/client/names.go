package client

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// SomeTaskNames gives the first page of the names that begin with prefix, so that its cost does not grow with the job.
func (c *Client) SomeTaskNames(ctx context.Context, job wire.JobID, prefix string) ([]string, error) {
	r := jobRequest(http.MethodGet, job, nil, "tasks")
	r.query = url.Values{"$select": {"id"}, "$filter": {"startswith(id,'" + strings.ReplaceAll(prefix, "'", "''") + "')"}}
	page, err := receive[wire.List[struct{ ID string }]](ctx, c, r)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, task := range page.Value {
		names = append(names, task.ID)
	}
	return names, nil
}
