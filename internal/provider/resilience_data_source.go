package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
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
	description: "What would keep an account's work from riding out a failure, for `check` blocks. " +
		"[Checking resilience](../guides/resilience.md) lists the rules.",
	attributes: tfschema.Attributes{
		"findings": {KeepEmpty: true, Description: "The findings, the gravest first.", ListNested: tfschema.Attributes{
			"rule":     {Type: types.StringType, Description: "The rule's name, such as `single_node_pool`."},
			"severity": {Type: types.StringType, Description: "`high`, `medium` or `low`."},
			"resource": {Type: types.StringType, Description: "The id of what to change."},
			"message":  {Type: types.StringType, Description: "What is at stake, and what to change."},
		}},
	}.AsReadOnly().With(tfschema.Attributes{
		"account_id": {Type: types.StringType, Required: true, Spelling: accountID, Description: "The account to check."},
	}),
	read: func(ctx context.Context, c *connection, m *resilienceModel) error {
		id := ignoreError(wire.ParseAccountID(m.AccountID))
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
