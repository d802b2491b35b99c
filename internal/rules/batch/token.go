package batch

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// MaxTokens bounds the named tokens of an engine. As many revoked ones are remembered, so that their holders can be told.
const MaxTokens = 1000

// namedToken is a token's record. Its secret is random and long, so a plain digest keeps it safe.
type namedToken struct {
	entity
	Spec    wire.NamedToken `json:"spec"`
	Digest  string          `json:"digest"`
	Revoked time.Time       `json:"revoked,omitzero"`
}

// tokenIndex holds the named tokens. byName, whose keys are folded, leaves out the revoked ones.
type tokenIndex struct {
	byDigest, byName map[string]*namedToken
}

func tokenDigest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

func (s *State) linkToken(t *namedToken) {
	s.tokens.byDigest[t.Digest] = t
	if t.Revoked.IsZero() {
		s.tokens.byName[wire.Fold(t.Spec.Name)] = t
	}
}

// AddToken makes a named token. Asking again with the same name and secret changes nothing.
func (s *State) AddToken(spec wire.NewToken) (wire.NamedToken, error) {
	spec.Accounts = slices.Clone(spec.Accounts)
	if err := cmp.Or(s.locateAccounts(spec.Accounts), validate.NormalizeToken(&spec).First()); err != nil {
		return wire.NamedToken{}, err
	}
	digest, holder := tokenDigest(spec.Token), s.tokens.byName[wire.Fold(spec.Name)]
	var err error
	switch {
	case holder != nil && holder.Digest == digest:
		return holder.Spec, nil
	case holder != nil:
		err = wire.Errorf(wire.TokenExists, "There is a token named %s already. Revoke it first, or pick another name.", holder.Spec.Name).About("name")
	case s.tokens.byDigest[digest] != nil:
		err = wire.Errorf(wire.InvalidPropertyValue, "That secret has been in use before. Pick a new one.").About("token")
	case !spec.Expires.IsZero() && !spec.Expires.After(s.now):
		err = wire.Errorf(wire.InvalidPropertyValue, "The token would expire at %s, which has passed by the engine's clock.",
			spec.Expires.UTC().Format(time.RFC3339)).About("expires")
	case len(s.tokens.byName) >= MaxTokens:
		err = wire.Errorf(wire.TokenQuotaReached, "An engine holds at most %d named tokens, expired ones included. Revoke some.", MaxTokens)
	}
	if err != nil {
		return wire.NamedToken{}, err
	}
	spec.Expires = spec.Expires.UTC()
	t := &namedToken{entity: entity{Serial: s.nextSerial()}, Spec: wire.NamedToken{Principal: spec.Principal, Created: s.now}, Digest: digest}
	s.linkToken(t)
	s.save(t)
	return t.Spec, nil
}

// locateAccounts gives each bare name the location of the one account that has it, and checks the other locations.
func (s *State) locateAccounts(ids []wire.AccountID) error {
	for i, id := range ids {
		if id.Location != "" {
			if _, err := s.catalog.Region(id.Location); err != nil {
				return wire.Errorf(wire.InvalidPropertyValue, "%s", err.Message.Value).About("accounts")
			}
			continue
		}
		var found []string
		for _, account := range s.CredentialsByName(id.Name) {
			ids[i], found = account.Account, append(found, account.Account.String())
		}
		switch {
		case len(found) == 0:
			return wire.Errorf(wire.InvalidPropertyValue,
				"No account is named %.80q. For one that does not exist yet, write LOCATION/NAME.", id.Name).About("accounts")
		case len(found) > 1:
			return wire.Errorf(wire.InvalidPropertyValue,
				"Several accounts are named %s. Write one of: %s.", id.Name, strings.Join(found, ", ")).About("accounts")
		}
	}
	return nil
}

// Tokens lists the named tokens that have not been revoked, by name. Expired ones are among them.
func (s *State) Tokens() []wire.NamedToken {
	views := []wire.NamedToken{}
	for _, t := range inOrder(s.tokens.byName) {
		views = append(views, t.Spec)
	}
	return views
}

func (s *State) token(name string) (*namedToken, error) {
	if t := s.tokens.byName[wire.Fold(name)]; t != nil {
		return t, nil
	}
	return nil, wire.Errorf(wire.TokenNotFound, "There is no token named %.80q.", name)
}

// Token reads a named token that has not been revoked. It may have expired.
func (s *State) Token(name string) (wire.NamedToken, error) {
	t, err := s.token(name)
	if err != nil {
		return wire.NamedToken{}, err
	}
	return t.Spec, nil
}

// RevokeToken ends a named token, and frees its name.
func (s *State) RevokeToken(name string) error {
	t, err := s.token(name)
	if err != nil {
		return err
	}
	t.Revoked = s.now
	delete(s.tokens.byName, wire.Fold(name))
	s.save(t)
	if len(s.tokens.byDigest)-len(s.tokens.byName) > MaxTokens {
		s.forgetOldestRevokedToken()
	}
	return nil
}

func (s *State) forgetOldestRevokedToken() {
	revoked := slices.DeleteFunc(inOrder(s.tokens.byDigest), func(t *namedToken) bool { return t.Revoked.IsZero() })
	oldest := slices.MinFunc(revoked, func(a, b *namedToken) int { return a.Revoked.Compare(b.Revoked) })
	delete(s.tokens.byDigest, oldest.Digest)
	s.erase(oldest)
}

// CheckToken finds the named token that has a secret. If that has ended by now, it gives the token with the error.
// It takes the time, since the State's own stands still between operations.
func (s *State) CheckToken(secret string, now time.Time) (wire.NamedToken, error) {
	t := s.tokens.byDigest[tokenDigest(secret)]
	switch {
	case t == nil:
		return wire.NamedToken{}, wire.Errorf(wire.AuthenticationFailed,
			"This engine has no such named token. Check the endpoint and that the token was copied whole, or ask an admin for a new one.")
	case !t.Revoked.IsZero():
		return t.Spec, wire.Errorf(wire.AuthenticationFailed, "Token %s was revoked at %s. Ask an admin for a new one.",
			t.Spec.Name, t.Revoked.UTC().Format(time.RFC3339))
	}
	return t.Spec, t.Spec.CheckExpiry(now)
}
