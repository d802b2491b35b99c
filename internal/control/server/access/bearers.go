package access

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/admission"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/audit"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
)

// Bearers checks the engine's token and the named ones.
type Bearers struct {
	engine *engine.Engine
	tokens *datadir.Tokens
}

// NewBearers makes the checker of an engine's tokens.
func NewBearers(e *engine.Engine, tokens *datadir.Tokens) Bearers { return Bearers{e, tokens} }

// Caller is the holder of a token.
type Caller struct {
	wire.Principal
	// Credential is the token's kind in the audit. It is empty for a token that the engine does not know.
	Credential string
	// Life ends when a named token does. It is nil for the engine's token.
	Life context.Context
	// account is what follows the @ of a named token.
	account string
}

// Check finds whose a token is. A token that has ended comes with an error, so that the audit can still name it.
func (b Bearers) Check(token string) (Caller, error) {
	admin := wire.Principal{Role: wire.Admin}
	switch current, ends := b.tokens.Check(token); {
	case current:
		return Caller{Principal: admin, Credential: audit.EngineToken}, nil
	case time.Now().Before(ends):
		return Caller{Principal: admin, Credential: audit.RetiredToken}, nil
	case !ends.IsZero():
		return Caller{Credential: audit.RetiredToken}, wire.Errorf(wire.AuthenticationFailed,
			"The token was replaced, and ended at %s. The new one is in the file \"token\" of the engine's data directory.", ends.Format(time.RFC3339))
	case !strings.HasPrefix(token, wire.NamedTokenPrefix):
		return Caller{}, wire.Errorf(wire.AuthenticationFailed,
			"The token is not this engine's. The right one is in the file \"token\" of its data directory, and a named one begins with %q.",
			wire.NamedTokenPrefix)
	}
	secret, account, _ := strings.Cut(token, "@")
	named, life, err := b.engine.CheckToken(secret)
	if named.Name == "" {
		return Caller{}, err
	}
	return Caller{named.Principal, audit.NamedToken, life, account}, err
}

// Accepts reports whether a token is still good.
func (b Bearers) Accepts(token string) bool {
	_, err := b.Check(token)
	return err == nil
}

// Named reads a named token that has neither expired nor been revoked, for a credential that was made from it.
// A later token of the same name differs in Created.
func (b Bearers) Named(name string) (named wire.NamedToken, err error) {
	err = engine.Peek(rules(b.engine), func(s operations) (err error) {
		named, err = s.Token(name)
		return err
	})
	if err != nil {
		return named, wire.Errorf(wire.AuthenticationFailed, "Token %.64s has been revoked. Ask an admin for a new one.", name)
	}
	return named, named.CheckExpiry(time.Now())
}

// Authenticate checks a request's bearer token, and sets its principal. The request then lasts no longer than the token.
func (b Bearers) Authenticate(r *http.Request) error {
	_, err := b.Identify(r)
	return err
}

// Identify is Authenticate, and also gives the caller.
func (b Bearers) Identify(r *http.Request) (Caller, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return Caller{}, wire.Errorf(wire.AuthenticationFailed,
			"This route needs the header \"Authorization: Bearer TOKEN\", with the engine's token or a named one.")
	}
	token = strings.TrimSpace(token)
	caller, err := b.Check(token)
	audit.Identify(r, caller.Credential, caller.Name)
	if err != nil {
		return caller, err
	}
	SetPrincipal(r.Context(), caller.Principal)
	if caller.Life == nil {
		admission.AdmitRequest(r, func() bool { return b.Accepts(token) })
		return caller, nil
	}
	admission.AdmitRequest(r, func() bool { return caller.Life.Err() == nil })
	if t, ok := r.Context().Value(tieKey{}).(*tie); ok && t.release == nil {
		t.release = admission.CloseWhenDone(caller.Life, r)
	}
	if !PassesFaults(r.Context(), caller.Principal) {
		r.Header.Del(wire.PastFaultsHeader)
	}
	return caller, nil
}

// PassesFaults reports whether a call may ask to get through a staged fault. Any role may plan and destroy during one, but only an admin adds work.
func PassesFaults(ctx context.Context, who wire.Principal) bool {
	return who.Role == wire.Admin || engine.IntentOf(ctx) != engine.Adding
}

// Require is Authenticate, and then refuses a principal that lacks a role.
func (b Bearers) Require(r *http.Request, needed wire.Role) error {
	if err := b.Authenticate(r); err != nil {
		return err
	}
	return PrincipalOf(r.Context()).Require(needed)
}
