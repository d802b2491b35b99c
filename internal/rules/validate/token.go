package validate

import (
	"cmp"
	"regexp"
	"slices"
	"sync"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const maxTokenAccounts = 100

var (
	tokenNamePattern   = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$`)
	tokenSecretPattern = sync.OnceValue(func() *regexp.Regexp { // Its long counts would slow the start of every process.
		return regexp.MustCompile(`^` + wire.NamedTokenPrefix + `[A-Za-z0-9_-]{26,256}$`)
	})
)

// NormalizeToken checks a new named token. An account with no location is left for the engine to look up.
func NormalizeToken(spec *wire.NewToken) Problems {
	var p Problems
	if !tokenNamePattern.MatchString(spec.Name) {
		p.invalid("name", "A token's name takes 1 to 64 letters, digits and the signs . _ @ -, and starts with a letter or a digit; %.80q does not.",
			spec.Name)
	}
	if !tokenSecretPattern().MatchString(spec.Token) {
		p.invalid("token", "A named token is %q and then 26 to 256 random letters and digits.", wire.NamedTokenPrefix)
	}
	normalizeEnum(&p, "role", &spec.Role, wire.Roles()...)
	if spec.Role == wire.Admin && len(spec.Accounts) > 0 {
		p.invalid("accounts", "An admin may do everything in all accounts. Name no account, or give the role owner.")
	}
	if len(spec.Accounts) > maxTokenAccounts {
		p.invalid("accounts", "A token takes at most %d accounts. Name none to give it all.", maxTokenAccounts)
	}
	for i, id := range spec.Accounts {
		spec.Accounts[i] = wire.NewAccountID(id.Location, id.Name)
		if !accountNamePattern.MatchString(spec.Accounts[i].Name) {
			p.invalid("accounts", "No account can be named %.80q: a name takes 3 to 24 letters and digits.", id.Name)
		}
	}
	slices.SortFunc(spec.Accounts, func(a, b wire.AccountID) int { return cmp.Compare(a.String(), b.String()) })
	spec.Accounts = slices.Compact(spec.Accounts)
	return p
}
