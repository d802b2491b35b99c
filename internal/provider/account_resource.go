package provider

import (
	"context"
	"errors"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

var accountResource = &resourceType[accountModel]{
	name:        "account",
	description: "An account lives in one region and owns pools and jobs. Destroying it deletes all that it owns.",
	attributes:  accountAttributes,
	role:        wire.Owner,
	timeouts:    callTimeouts,
	listing:     accountListing,
	check:       func(m *accountModel) validate.Problems { return validate.NormalizeAccount(new(m.spec())) },
	plan:        planAccount,
	create:      createAccount,
	read:        readAccount,
	update:      func(ctx context.Context, c *change, m *accountModel) error { return c.UpdateAccount(ctx, m.spec()) },
	delete:      deleteAccount,
}

func planAccount(ctx context.Context, p *resourcePlan[accountModel]) error {
	if p.deletion() != "" {
		account, err := p.Account(ctx, p.prior.id())
		if err == nil {
			p.warnOfLostTasks("Account "+p.prior.ID, account.TaskCounts, "")
		}
		return err
	}
	if !p.known("location") {
		return nil
	}
	spec := p.next.spec()
	regions, err := p.plannedCatalog(ctx, spec.Location)
	if err == nil {
		p.refuse(addOrderHint(validate.AccountRegion(&spec, regions))...)
	} else if !errors.Is(err, errRegionUnknown) {
		return err
	}
	if !p.known("name") {
		return nil
	}

	// The id must come out the same when Terraform plans again at apply, whatever fault has begun since.
	existing, err := p.Account(client.PastFaults(ctx), spec.ID())
	if !p.known("quotas") {
		spec.Quotas = defaultQuotas
		if err == nil {
			spec.Quotas = existing.Quotas
		}
	}
	// What is not known yet must not have the account's work refused.
	if !p.known("storage_account_id") {
		spec.StorageAccountID = "unknown"
	}
	if !p.known("allowed_authentication_modes") {
		spec.AllowedAuthenticationModes = wire.NewAccountSpec().AllowedAuthenticationModes
	}
	p.planned.noteAccount(spec)
	switch {
	case p.creates() && wire.IsNotFound(err):
		// With the id known, pools are checked against the region before anything exists.
		// Where it replaces one of the same name the id stays unknown, so that what that owns is replaced too.
		p.planID(spec.ID().String())
	case err == nil && !p.creates() && p.changes("pool_allocation_mode"):
		p.refuse(validate.ModeChange(existing.QuotaUse.Pools)...)
	}
	return err
}

func createAccount(ctx context.Context, c *change, m *accountModel) error {
	spec := m.spec()
	m.ID = spec.ID().String()
	return c.AddAccount(ctx, spec)
}

func readAccount(ctx context.Context, c *connection, m *accountModel) error {
	account, err := c.Account(ctx, m.id())
	if err == nil {
		m.fill(account)
	}
	return err
}

func deleteAccount(ctx context.Context, c *change, m *accountModel) error {
	if err := c.DeleteAccount(ctx, m.id()); err != nil {
		return err
	}
	return awaitGone(ctx, "account "+m.ID+" to go", m.id(), c.Account)
}
