package wire

import (
	"slices"
	"strings"
	"time"
)

// NamedTokenPrefix begins every named token, so that a scanner for leaked secrets can know one.
const NamedTokenPrefix = "batchhub_"

// Role says what a named token may do in its accounts.
type Role string

// The roles. Each may do all that those before it may.
const (
	Viewer    Role = "viewer"
	Submitter Role = "submitter"
	Owner     Role = "owner"
	Admin     Role = "admin"
)

// Roles lists the roles, from the least to the most trusted.
func Roles() []Role { return []Role{Viewer, Submitter, Owner, Admin} }

// Includes reports whether the role may do all that another may.
func (r Role) Includes(other Role) bool {
	rank := slices.Index(Roles(), other)
	return rank >= 0 && slices.Index(Roles(), r) >= rank
}

// Principal is whom a call is from, and what it may do.
type Principal struct {
	// Name is that of a named token. It is empty for the engine's own token, whose role is Admin.
	Name string `json:"name,omitempty"`
	Role Role   `json:"role"`
	// Accounts is empty for a principal that has its role in every account.
	Accounts []AccountID `json:"accounts,omitempty"`
	// Expires is zero for a token that lasts until it is revoked.
	Expires time.Time `json:"expires,omitzero"`
}

// Covers reports whether the principal has its role in an account.
func (p Principal) Covers(account AccountID) bool {
	return len(p.Accounts) == 0 || slices.Contains(p.Accounts, account)
}

// Require refuses a principal whose role does not include the one that is needed.
func (p Principal) Require(needed Role) error {
	return p.RequireFor("Ask an admin for such a token.", needed)
}

// RequireFor is Require, with a sentence that says why a call needs more than its route does.
func (p Principal) RequireFor(why string, needed Role) error {
	if p.Role.Includes(needed) {
		return nil
	}
	return Errorf(PermissionDenied, "Token %s has the role %s, and this needs the role %s. %s", p.Name, p.Role, needed, why)
}

// RequireForSettingsOf leaves a hub's job to owners. Its workers have the hub's key, and get the job's variables.
func (p Principal) RequireForSettingsOf(job *Job) error {
	if job.Extra.Hub == "" {
		return nil
	}
	return p.RequireFor("Job "+job.ID+" runs the workers of a task hub.", Owner)
}

// RequireIn is Require for something in an account.
func (p Principal) RequireIn(account AccountID, needed Role) error {
	if p.Covers(account) || needed == Admin {
		return p.Require(needed)
	}
	return Errorf(PermissionDenied, "Token %s has the role %s in %s. This needs the role %s in account %.200s, which is outside its accounts.",
		p.Name, p.Role, JoinAccounts(p.Accounts), needed, account)
}

// JoinAccounts lists accounts for a message.
func JoinAccounts(accounts []AccountID) string {
	ids := make([]string, len(accounts))
	for i, id := range accounts {
		ids[i] = id.String()
	}
	return strings.Join(ids, ", ")
}

// CheckExpiry refuses a principal whose token has expired.
func (p Principal) CheckExpiry(now time.Time) error {
	if p.Expires.IsZero() || now.Before(p.Expires) {
		return nil
	}
	return Errorf(AuthenticationFailed, "Token %s expired at %s. Ask an admin for a new one.", p.Name, p.Expires.UTC().Format(time.RFC3339))
}

// NamedToken describes a token without giving it away.
type NamedToken struct {
	Principal
	Created time.Time `json:"created"`
}

// NewToken asks for a named token. The caller picks the secret, so that a lost reply loses nothing. The engine keeps only its digest.
type NewToken struct {
	Principal
	Token string `json:"token"`
}
