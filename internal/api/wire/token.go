package wire

import (
	"slices"
	"time"
)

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
