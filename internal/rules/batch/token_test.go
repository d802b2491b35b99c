package batch_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

func newToken(name string, role wire.Role, accounts ...wire.AccountID) wire.NewToken {
	return wire.NewToken{
		Principal: wire.Principal{Name: name, Role: role, Accounts: accounts}, Token: fmt.Sprintf("%s%026x", wire.NamedTokenPrefix, name),
	}
}

func (w *world) addToken(spec wire.NewToken) error {
	_, err := w.AddToken(spec)
	return err
}

func (w *world) wantTokenRefused(spec wire.NewToken, phrase string) {
	w.t.Helper()
	if _, err := w.CheckToken(spec.Token, w.now); !wire.HasCode(err, wire.AuthenticationFailed) || !strings.Contains(err.Error(), phrase) {
		w.t.Fatalf("token %s gives %v, want a refusal that says %q", spec.Name, err, phrase)
	}
}

func TestATokenWorksUntilItExpiresOrIsRevokedAndThenSaysWhich(t *testing.T) {
	w := newWorld(t)
	ci, ann := newToken("CI", "Submitter", accountID), newToken("ann", wire.Admin)
	ci.Expires = w.now.Add(time.Hour)
	w.must(w.addToken(ci))
	w.must(w.addToken(ci))
	w.must(w.addToken(ann))
	w.refused(w.addToken(newToken("ci", wire.Viewer)), wire.TokenExists)
	w.restartEngine()
	w.equal("principal", get(w.CheckToken(ci.Token, w.now)).Principal,
		wire.Principal{Name: "CI", Role: wire.Submitter, Accounts: []wire.AccountID{accountID}, Expires: ci.Expires})
	w.wantTokenRefused(newToken("other", wire.Admin), "no such named token")

	w.pause(time.Hour)
	w.must(w.RevokeToken("ANN"))
	w.refused(w.RevokeToken("ann"), wire.TokenNotFound)
	w.restartEngine()
	w.wantTokenRefused(ci, "Token CI expired at")
	w.wantTokenRefused(ann, "Token ann was revoked at")
	w.equal("listed", len(w.Tokens()), 1)

	w.invalid(w.addToken(ann), "token", "in use before")
	second := ann
	second.Token += "2"
	w.must(w.addToken(second))
	w.restartEngine()
	w.equal("name", get(w.CheckToken(second.Token, w.now)).Name, "ann")
	w.wantTokenRefused(ann, "revoked")
}

func TestATokensAccountsAreLookedUpOrMayComeLater(t *testing.T) {
	w := newWorld(t)
	bare, later := wire.AccountID{Name: strings.ToUpper(accountID.Name)}, wire.AccountID{Location: "East US", Name: "Later"}
	w.must(w.addToken(newToken("a", wire.Owner, bare, later, accountID)))
	w.equal("accounts", get(w.Token("a")).Accounts, []wire.AccountID{accountID, {Location: "eastus", Name: "later"}})

	w.invalid(w.addToken(newToken("b", wire.Owner, wire.AccountID{Name: "later"})), "accounts", "write LOCATION/NAME")
	w.invalid(w.addToken(newToken("b", wire.Owner, wire.AccountID{Location: "atlantis", Name: "later"})), "accounts", "no region")
	w.invalid(w.addToken(newToken("b", wire.Owner, wire.AccountID{Location: "eastus", Name: "a/b"})), "accounts", "No account can be named")
	w.must(w.AddAccount(accountSpec(func(spec *wire.AccountSpec) { spec.Location = "northeurope" }), wire.Keys{}))
	w.invalid(w.addToken(newToken("b", wire.Owner, bare)), "accounts", "Several accounts")
}

func TestAMalformedTokenIsRefusedByProperty(t *testing.T) {
	w := newWorld(t)
	weak, past := newToken("weak", wire.Viewer), newToken("past", wire.Viewer)
	weak.Token, past.Expires = wire.NamedTokenPrefix+"password", w.now
	w.invalid(w.addToken(weak), "token", "26 to 256")
	w.invalid(w.addToken(past), "expires", "has passed")
	w.invalid(w.addToken(newToken("two words", wire.Viewer)), "name", "letters, digits")
	w.invalid(w.addToken(newToken("a", "root")), "role", "viewer, submitter, owner, admin")
	w.invalid(w.addToken(newToken("a", wire.Admin, accountID)), "accounts", "give the role owner")
}

func TestTokensAndTheMemoryOfRevokedOnesAreBounded(t *testing.T) {
	w := newWorld(t)
	numbered := func(i int) wire.NewToken { return newToken(fmt.Sprint("t", i), wire.Viewer) }
	for i := range batch.MaxTokens {
		w.must(w.addToken(numbered(i)))
	}
	w.refused(w.addToken(numbered(batch.MaxTokens)), wire.TokenQuotaReached)
	w.must(w.RevokeToken("t0"))
	w.must(w.addToken(numbered(batch.MaxTokens)))
	w.pause(time.Second)
	for _, token := range w.Tokens() {
		w.must(w.RevokeToken(token.Name))
	}
	w.restartEngine()
	w.wantTokenRefused(numbered(0), "no such named token")
	w.wantTokenRefused(numbered(1), "revoked")
}
