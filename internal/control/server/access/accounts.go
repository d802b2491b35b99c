package access

import (
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
)

// accountsListed bounds the accounts that an error names.
const accountsListed = 10

// ChosenAccount reads the account that a caller has named after its token, or else in wire.AccountHeader.
// It is zero if there is none, and has no location if only a name was given.
func (c Caller) ChosenAccount(header string) (wire.AccountID, error) {
	text := c.account
	if text == "" {
		text = strings.TrimSpace(header)
	}
	if !strings.Contains(text, "/") {
		return wire.NewAccountID("", text), nil
	}
	id, err := wire.ParseAccountID(text)
	if err != nil {
		return id, wire.Errorf(wire.InvalidHeaderValue, "The account cannot be chosen: %.300v.", err)
	}
	return id, nil
}

// Matches reports whether an account is one that the caller covers, and that its choice leaves.
func (c Caller) Matches(chosen, account wire.AccountID) bool {
	return c.Covers(account) && (chosen.Name == "" || chosen.Name == account.Name) && (chosen.Location == "" || chosen.Location == account.Location)
}

// ErrAmbiguous asks the caller to choose among accounts. what says what they have in common.
func ErrAmbiguous(what string, accounts []wire.AccountID) error {
	slices.SortFunc(accounts, func(a, b wire.AccountID) int { return strings.Compare(a.String(), b.String()) })
	return wire.Errorf(wire.InvalidHeaderValue, "Several accounts %s, such as %s. Choose one: send the token as TOKEN@%s, or add the header %s.",
		what, wire.JoinAccounts(accounts[:min(len(accounts), accountsListed)]), accounts[0], wire.AccountHeader)
}

// AccountOf works out the account that a named token means on the Batch API, whose paths name none.
func (b Bearers) AccountOf(caller Caller, header string) (wire.AccountID, error) {
	chosen, err := caller.ChosenAccount(header)
	if err != nil || chosen.Location != "" {
		return chosen, err
	}
	other := func(id wire.AccountID) bool { return !caller.Matches(chosen, id) }
	matching := slices.DeleteFunc(slices.Clone(caller.Accounts), other)
	if len(matching) != 1 {
		matching = slices.DeleteFunc(engine.Peek(rules(b.engine), operations.AccountIDs), other)
	}
	switch {
	case len(matching) == 1:
		return matching[0], nil
	case len(matching) > 1:
		return wire.AccountID{}, ErrAmbiguous("are open to token "+caller.Name, matching)
	case chosen.Name != "":
		return wire.AccountID{}, wire.Errorf(wire.AccountNotFound, "None of the accounts of token %s is named %.80q.", caller.Name, chosen.Name)
	default:
		return wire.AccountID{}, wire.Errorf(wire.AccountNotFound, "None of the accounts of token %s exists yet.", caller.Name)
	}
}
