package hub

import (
	"time"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
)

// Query asks the store for a page of instances. All its conditions hold together, and a zero time is none.
type Query struct {
	Hub                    int64
	Statuses               []dt.Status
	Prefix                 string
	CreatedFrom, CreatedTo time.Time
	UpdatedFrom, UpdatedTo time.Time
	// After is the last id of the page before.
	After    string
	PageSize int
}
