package provider

import (
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

// holder is whose token the provider has. It does not start the bundled engine just to ask.
func (c *connection) holder(ctx context.Context) (wire.Principal, error) {
	if c.ownsEngine {
		return wire.Principal{Role: wire.Admin}, nil
	}
	return c.Holder(ctx)
}

// permit refuses a planned change that the token cannot make, so that an apply does not stop halfway.
// A viewer's apply could not begin, so its plan goes on as a preview.
func (r *managedResource[M]) permit(ctx context.Context, p *resourcePlan[M]) error {
	if p.plan.Raw.Equal(p.state) && !p.replaces() {
		return nil
	}
	holder, err := p.holder(ctx)
	if err != nil {
		return err
	}
	accounts := append(accountsIn(r.name, p.state), accountsIn(r.name, p.plan.Raw)...)
	err = requireInAll(holder, accounts, r.role)
	if err != nil && holder.Role == wire.Viewer && requireInAll(holder, accounts, wire.Viewer) == nil && !p.applying.Load() {
		const summary = "This plan is only a preview"
		if _, repeated := p.planned.warned.LoadOrStore(summary, true); !repeated {
			p.warn(summary, "Token "+holder.Name+" has the role viewer, and cannot apply it.")
		}
		return nil
	} else if err != nil || r.permitMore == nil {
		return err
	}
	return r.permitMore(holder, p)
}

func requireInAll(holder wire.Principal, accounts []wire.AccountID, needed wire.Role) error {
	for _, account := range accounts {
		if err := holder.RequireIn(account, needed); err != nil {
			return err
		}
	}
	return holder.Require(needed)
}

// accountsIn lists the accounts that a resource or an action is in, as far as they are known.
func accountsIn(typeName string, v tftypes.Value) (accounts []wire.AccountID) {
	ids := []string{"account_id", "pool_id", "job_id", "task_hub_id", "standby_job_id"}
	text := func(name string) string { return tfschema.As[string](tfschema.Fields(v)[name]) }
	if typeName == "account" && text("location") != "" && text("name") != "" {
		return []wire.AccountID{wire.NewAccountID(text("location"), text("name"))}
	}
	if endpoint := tfschema.Fields(v)["primary_endpoint"]; endpoint.IsKnown() && text("primary_endpoint") == "" {
		ids = append(ids, "primary_job_id")
	}
	for _, name := range ids {
		location, rest, found := strings.Cut(strings.TrimSpace(text(name)), "/")
		if account, _, _ := strings.Cut(rest, "/"); found {
			accounts = append(accounts, wire.NewAccountID(location, account))
		}
	}
	return accounts
}
