package server

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/sharedkey"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/admission"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/audit"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/failover"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/access"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/batchapi"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

const maxClockSkew = 15 * time.Minute

// authenticator checks the credentials of HTTP requests. It tells package admission of each one that it accepts,
// so that a call ends when its credential does.
type authenticator struct {
	engine    *engine.Engine
	failovers *failover.Service
	bearers   access.Bearers
}

// checkFaults returns the error, if any, with which a staged fault refuses a call.
// Deletes always pass, so that no fault can block a destroy. Authentication has removed the header from a call that may not use it.
func (a authenticator) checkFaults(r *http.Request, id wire.AccountID) error {
	if r.Method == http.MethodDelete || r.Header.Get(wire.PastFaultsHeader) != "" && access.PrincipalOf(r.Context()).Role != "" {
		return nil
	}
	return a.engine.Admit(id)
}

// authorize authenticates a Batch call, and then applies any staged fault to it.
func (a authenticator) authorize(r *http.Request) (batchapi.Grant, error) {
	grant, err := a.authenticate(r)
	if err == nil && access.PrincipalOf(r.Context()).Covers(grant.Account) { // Otherwise the route refuses it, and no throttle counts it.
		err = a.checkFaults(r, grant.Account)
	}
	return grant, err
}

// authenticate checks a Batch call's credential, sets its principal, and returns what the call may act on.
func (a authenticator) authenticate(r *http.Request) (grant batchapi.Grant, err error) {
	scheme, credential, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	name, signature, signed := strings.Cut(credential, ":")
	switch {
	case scheme == "":
		err = wire.Errorf(wire.AuthenticationFailed, "The request has no Authorization header. Sign it with an account key.")
	case strings.EqualFold(scheme, "SharedKey") && signed:
		grant.Account, err = a.sharedKey(r, name, signature)
	case !strings.EqualFold(scheme, "Bearer"):
		err = wire.Errorf(wire.InvalidAuthenticationInfo, "Authorization must be \"SharedKey ACCOUNT:SIGNATURE\" or \"Bearer TOKEN\".")
	case strings.HasPrefix(credential, batch.JobTokenPrefix) && !a.bearers.Accepts(credential): // The user may have given the engine's token any form.
		grant, err = a.jobToken(r, credential)
	default:
		grant.Account, err = a.bearerToken(r)
	}
	return grant, err
}

// actAs gives a role to a call with an account's key or a job's token. Staged faults always apply to those.
func actAs(r *http.Request, role wire.Role, account wire.AccountID) {
	access.SetPrincipal(r.Context(), wire.Principal{Role: role, Accounts: []wire.AccountID{account}})
	r.Header.Del(wire.PastFaultsHeader)
}

func (a authenticator) jobToken(r *http.Request, token string) (batchapi.Grant, error) {
	job, err := a.jobOf(token)
	if err == nil {
		audit.Identify(r, audit.JobToken, job.String())
		actAs(r, wire.Submitter, job.Account)
		admission.AdmitRequest(r, func() bool {
			_, err := a.jobOf(token)
			return err == nil
		})
	}
	return batchapi.Grant{Account: job.Account, Job: job.Name}, err
}

func (a authenticator) jobOf(token string) (job wire.JobID, err error) {
	err = engine.Peek(rules(a.engine), func(s operations) (err error) {
		job, err = s.TokenScope(token)
		return err
	})
	return job, err
}

func (a authenticator) bearerToken(r *http.Request) (wire.AccountID, error) {
	caller, err := a.bearers.Identify(r)
	if err != nil {
		return wire.AccountID{}, err
	}
	if caller.Name != "" {
		id, err := a.bearers.AccountOf(caller, r.Header.Get(wire.AccountHeader))
		if err == nil {
			audit.InAccount(r, id)
		}
		return id, err
	}
	id, err := wire.ParseAccountID(r.Header.Get(wire.AccountHeader))
	if err != nil {
		return id, wire.Errorf(wire.InvalidHeaderValue, "With the engine's token, the header %s must name the account: %v.", wire.AccountHeader, err)
	}
	return id, nil
}

// sharedKey finds the account whose key made the signature. Accounts in different regions may share a name, so only the key tells them apart.
func (a authenticator) sharedKey(r *http.Request, name, signature string) (wire.AccountID, error) {
	if !hasRecentDate(r) {
		return wire.AccountID{}, wire.Errorf(wire.AuthenticationFailed,
			"The request needs an ocp-date or Date header within 15 minutes of the engine's clock.")
	}
	for _, account := range a.accountsNamed(name) {
		keys := []string{account.Keys.Primary, account.Keys.Secondary}
		used := slices.IndexFunc(keys, func(key string) bool { return sharedkey.SignedWith(r, name, signature, key) })
		if used < 0 {
			continue
		}
		audit.Identify(r, audit.AccountKey, account.Account.String())
		if !account.AllowsSigning {
			return wire.AccountID{}, wire.Errorf(wire.AuthenticationFailed,
				"Account %s does not allow SharedKey. Add it to its authentication modes.", account.Account)
		}
		actAs(r, wire.Owner, account.Account)
		admission.AdmitRequest(r, func() bool { return a.acceptsKey(name, keys[used]) })
		return account.Account, nil
	}
	return wire.AccountID{}, wire.Errorf(wire.AuthenticationFailed,
		"The signature matches no key of an account named %.64q. Check the name and the key.", name)
}

func (a authenticator) accountsNamed(name string) []batch.Credentials {
	return engine.Peek(rules(a.engine), func(s operations) []batch.Credentials { return s.CredentialsByName(name) })
}

func (a authenticator) acceptsKey(name, key string) bool {
	return slices.ContainsFunc(a.accountsNamed(name), func(account batch.Credentials) bool {
		return account.AllowsSigning && (key == account.Keys.Primary || key == account.Keys.Secondary)
	})
}

func hasRecentDate(r *http.Request) bool {
	sent, err := http.ParseTime(cmp.Or(r.Header.Get("ocp-date"), r.Header.Get("Date")))
	return err == nil && time.Since(sent).Abs() <= maxClockSkew
}

// authorizeAccount is authorize for the routes on which a job's token is not enough.
func (a authenticator) authorizeAccount(r *http.Request) (wire.AccountID, error) {
	grant, err := a.authorize(r)
	if err == nil && grant.Job != "" {
		err = wire.Errorf(wire.AuthenticationFailed, "This route needs the account's key.")
	}
	return grant.Account, err
}

// signingFailover returns the name of the failover whose key signed a request, if there is one.
func (a authenticator) signingFailover(r *http.Request) (string, bool) {
	scheme, credential, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	name, signature, _ := strings.Cut(credential, ":")
	if !strings.EqualFold(scheme, "SharedKey") {
		return "", false
	}
	key := a.failovers.Key(name)
	if key == "" || !hasRecentDate(r) || !sharedkey.SignedWith(r, name, signature, key) {
		return "", false
	}
	admission.AdmitRequest(r, func() bool { return a.failovers.Key(name) == key })
	return name, true
}
