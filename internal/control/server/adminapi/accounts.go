package adminapi

import (
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
)

const keySize = 64

func accountID(r *http.Request) wire.AccountID {
	return wire.NewAccountID(r.PathValue("location"), r.PathValue("account"))
}

func newKey() string {
	key := make([]byte, keySize)
	_, _ = rand.Read(key) // It never fails.
	return base64.StdEncoding.EncodeToString(key)
}

// changeAccount answers with the account as the operation left it.
func (a api) changeAccount(r *http.Request, id wire.AccountID, operation func(operations) error) (any, error) {
	return engine.Get(r.Context(), rules(a.Engine), func(s operations) (wire.Account, error) {
		if err := operation(s); err != nil {
			return wire.Account{}, err
		}
		return s.Account(id)
	})
}

func (a api) addAccount(r *http.Request) (any, error) {
	spec := wire.NewAccountSpec()
	if err := httpjson.Read(r, wire.BodyLimit, &spec); err != nil {
		return nil, err
	}
	if err := principal(r).RequireIn(spec.ID(), wire.Owner); err != nil {
		return nil, err
	}
	if err := a.Admit(r, spec.ID()); err != nil {
		return nil, err
	}
	return a.changeAccount(r, spec.ID(), func(s operations) error {
		if err := permitLink(s, principal(r), &spec); err != nil {
			return err
		}
		return s.AddAccount(spec, wire.Keys{Primary: newKey(), Secondary: newKey()})
	})
}

func (a api) listAccounts(r *http.Request) (any, error) {
	return engine.Get(r.Context(), rules(a.Engine), func(s operations) (wire.List[wire.Account], error) {
		covered := slices.DeleteFunc(s.Accounts(), func(account wire.Account) bool { return !principal(r).Covers(account.ID()) })
		return wire.List[wire.Account]{Value: covered}, nil
	})
}

func (a api) getAccount(r *http.Request) (any, error) {
	return engine.Get(r.Context(), rules(a.Engine), func(s operations) (wire.Account, error) { return s.Account(accountID(r)) })
}

func (a api) updateAccount(r *http.Request) (any, error) {
	id, spec := accountID(r), wire.NewAccountSpec()
	spec.Name, spec.Location = id.Name, id.Location
	if err := httpjson.Read(r, wire.BodyLimit, &spec); err != nil {
		return nil, err
	}
	if spec.ID() != id {
		return nil, wire.Errorf(wire.InvalidPropertyValue, "An account's name and location cannot change, and the body names %s.", spec.ID()).About("name")
	}
	return a.changeAccount(r, id, func(s operations) error {
		if err := permitLink(s, principal(r), &spec); err != nil {
			return err
		}
		keepStorage(s, principal(r), id)
		return s.UpdateAccount(spec)
	})
}

func (a api) deleteAccount(r *http.Request) (any, error) {
	return nil, rules(a.Engine).Do(r.Context(), func(s operations) error {
		keepStorage(s, principal(r), accountID(r))
		return s.DeleteAccount(accountID(r))
	})
}

func (a api) renewKey(r *http.Request) (any, error) {
	var renewal wire.KeyRenewal
	if err := httpjson.Read(r, wire.BodyLimit, &renewal); err != nil {
		return nil, err
	}
	return a.changeAccount(r, accountID(r), func(s operations) error { return s.RenewKey(accountID(r), renewal.KeyName, newKey()) })
}

func (a api) listFindings(r *http.Request) (any, error) {
	findings, err := engine.Get(r.Context(), rules(a.Engine), func(s operations) ([]wire.Finding, error) {
		return s.FindingsFor(principal(r), accountID(r))
	})
	return wire.List[wire.Finding]{Value: findings}, err
}
