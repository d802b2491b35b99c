package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

type accountStatusModel struct {
	accountModel
	QuotaUse  quotasModel `tfsdk:"quota_use"`
	Reachable bool        `tfsdk:"reachable"`
}

var accountDataSource = &dataSourceType[accountStatusModel]{
	name:        "account",
	description: "An account and its use of its quotas. Give `id`, or `name` and `location`.",
	attributes: accountAttributes.AsReadOnly().With(tfschema.Attributes{
		"id":        {Type: types.StringType, Optional: true, Computed: true, Spelling: accountID, Description: "The id of the account."},
		"name":      {Type: types.StringType, Optional: true, Computed: true, Description: "The name of the account."},
		"location":  {Type: types.StringType, Optional: true, Computed: true, Spelling: location, Description: "The region of the account."},
		"quota_use": {SingleNested: quotaAttributes.AsReadOnly(), Computed: true, Description: "What the account holds now."},
		"reachable": {Type: types.BoolType, Computed: true,
			Description: "Whether the account takes calls: " +
				"false while its region's control plane is down, when data sources read it all the same, " +
				"and while the engine at `endpoint` does not answer, when the rest is empty."},
	}),
	toleratesOutage: true,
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
			m.QuotaUse = quotasModel(account.QuotaUse)
			m.Reachable = !account.Deleting && account.Outage == ""
		}
		return err
	},
}
