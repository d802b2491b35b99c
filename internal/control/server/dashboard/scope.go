package dashboard

import (
	"net/http"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/access"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// A view shows only the accounts of the pass's token. Lists of the present come through here, and the history limits itself.

// holderView says who is signed in. Name is empty for the engine's token, and Accounts for one that has all.
type holderView struct {
	Name     string    `json:"name"`
	Role     wire.Role `json:"role"`
	Accounts []string  `json:"accounts"`
}

func viewOfHolder(p wire.Principal) holderView {
	view := holderView{p.Name, p.Role, []string{}}
	for _, account := range p.Accounts {
		view.Accounts = append(view.Accounts, account.String())
	}
	return view
}

func holder(r *http.Request) wire.Principal { return access.PrincipalOf(r.Context()) }

// permit refuses an id that is in an account which the holder may not see. A location is in none.
func permit(r *http.Request, id string) error {
	location, rest, _ := strings.Cut(id, "/")
	if name, _, _ := strings.Cut(rest, "/"); name != "" {
		return holder(r).RequireIn(wire.NewAccountID(location, name), wire.Viewer)
	}
	return nil
}

func (d dashboard) accounts(r *http.Request) []batch.AccountSummary {
	return slices.DeleteFunc(watch(d, operations.Summary), func(account batch.AccountSummary) bool { return !holder(r).Covers(account.ID) })
}

func (d dashboard) failovers(r *http.Request) []wire.Failover {
	return slices.DeleteFunc(watch(d, operations.Failovers), func(f wire.Failover) bool { return !holder(r).CoversFailover(&f.FailoverSpec) })
}
