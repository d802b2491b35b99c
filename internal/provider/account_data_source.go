package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

type accountStatusModel struct {
	accountModel
	QuotaUse  quotasModel `tfsdk:"quota_use"`
	Reachable bool        `tfsdk:"reachable"`
}

var accountDataSource = &dataSourceType[accountStatusModel]{
	name: "account",
	doc:  "An account and its use of its quotas. Give `id`, or `name` and `location`.",
	attributes: accountAttributes.asOutputs().with(attributes{
		"id":        {of: types.StringType, derived: true, spelling: accountID, doc: "The id of the account."},
		"name":      {of: types.StringType, derived: true, doc: "The name of the account."},
		"location":  {of: types.StringType, derived: true, spelling: location, doc: "The region of the account."},
		"quota_use": {object: quotaAttributes.asOutputs(), output: true, doc: "What the account holds now."},
		"reachable": {of: types.BoolType, output: true, doc: "Whether the account takes calls: false while its region's control plane is down, when data sources read it all the same, and while the engine at `endpoint` does not answer, when the rest is empty."},
	}),
	unreachable: true,
	read: func(ctx context.Context, c *connection, m *accountStatusModel) error {
		id := m.id()
		switch {
		case m.ID == "" && m.Name != "" && m.Location != "":
			id = wire.NewAccountID(m.Location, m.Name)
		case m.ID == "" || m.Name != "" || m.Location != "":
			return errors.New("give either id, or both name and location")
		}
		account, err := c.Account(ctx, id)
		if _, planned := c.planned.account(id); planned && wire.IsNotFound(err) {
			return fmt.Errorf("account %s is only planned so far; add its resource or module to this data source's depends_on", id)
		} else if err == nil {
			m.fill(account)
			m.QuotaUse, m.Reachable = quotasModel(account.QuotaUse), !account.Deleting && account.Outage == ""
		}
		return err
	},
}
