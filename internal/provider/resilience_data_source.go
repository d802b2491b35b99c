package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

type resilienceModel struct {
	AccountID string         `tfsdk:"account_id"`
	Findings  []findingModel `tfsdk:"findings"`
}

type findingModel struct {
	Rule     string        `tfsdk:"rule"`
	Severity wire.Severity `tfsdk:"severity"`
	Resource string        `tfsdk:"resource"`
	Message  string        `tfsdk:"message"`
}

var resilienceDataSource = &dataSourceType[resilienceModel]{
	name: "resilience",
	doc:  "What would keep an account's work from riding out a failure, for `check` blocks. [Checking resilience](../guides/resilience.md) lists the rules.",
	attributes: attributes{
		"findings": {keepsEmpty: true, doc: "The findings, the gravest first.", list: attributes{
			"rule":     {of: types.StringType, doc: "The rule's name, such as `single_node_pool`."},
			"severity": {of: types.StringType, doc: "`high`, `medium` or `low`."},
			"resource": {of: types.StringType, doc: "The id of what to change."},
			"message":  {of: types.StringType, doc: "What is at stake, and what to change."},
		}},
	}.asOutputs().with(attributes{
		"account_id": {of: types.StringType, required: true, spelling: accountID, doc: "The account to check."},
	}),
	read: func(ctx context.Context, c *connection, m *resilienceModel) error {
		id := valid(wire.ParseAccountID(m.AccountID))
		findings, err := c.Findings(ctx, id)
		if _, planned := c.planned.account(id); planned && wire.IsNotFound(err) {
			return fmt.Errorf("account %s is only planned so far; add what is to be checked to this data source's depends_on", id)
		}
		m.Findings = []findingModel{}
		for _, finding := range findings {
			m.Findings = append(m.Findings, findingModel(finding))
		}
		return err
	},
}
