package adminapi

import (
	"net/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
)

const auditLimit = 100_000

func (a api) queryAudit(r *http.Request) (any, error) {
	query := wire.AuditQuery{Limit: auditLimit}
	if err := httpjson.Read(r, wire.BodyLimit, &query); err != nil {
		return nil, err
	}
	if query.Limit < 1 || query.Limit > auditLimit {
		return nil, wire.Errorf(wire.InvalidPropertyValue,
			"The limit must be from 1 to %d. For more, read the files in the data directory.", auditLimit).About("limit")
	}
	entries, err := a.Audit.Read(principal(r), query)
	return wire.List[wire.AuditEntry]{Value: entries}, err
}
