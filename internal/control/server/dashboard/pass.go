package dashboard

import (
	"crypto/hmac"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/admission"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/access"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
)

// PassPath is the route that exchanges a token for a pass: a short-lived credential that can only read the dashboard.
const PassPath = wire.AdminPrefix + "/passes"

const passLifetime = 12 * time.Hour

// pass is what a pass says of itself. Its name is empty if it was made from the engine's token.
type pass struct {
	// expires is in Unix seconds.
	expires int64
	name    string
	// created, in Unix nanoseconds, tells the named token from a later one of its name.
	created int64
}

// sign makes a pass that needs no stored record, so it survives a restart and ends with the engine's token.
// The label "dashboard pass" can never be an engine's endpoint, so /healthz, which signs with the same function, cannot forge a pass.
func (p pass) sign(engineToken string) string {
	text := strconv.FormatInt(p.expires, 10)
	if p.name != "" {
		text += fmt.Sprintf("~%d~%s", p.created, p.name)
	}
	return text + "." + wire.Proof(engineToken, "dashboard pass", text)
}

// parsePass reports whether the engine's token has signed a pass, which may have expired.
func parsePass(signed, engineToken string) (p pass, genuine bool) {
	expires, holder, _ := strings.Cut(signed[:max(0, strings.LastIndex(signed, "."))], "~")
	created, name, _ := strings.Cut(holder, "~")
	// Whatever does not parse fails the comparison.
	p.expires, _ = strconv.ParseInt(expires, 10, 64)
	p.created, _ = strconv.ParseInt(created, 10, 64)
	p.name = name
	return p, hmac.Equal([]byte(signed), []byte(p.sign(engineToken)))
}

func bearer(r *http.Request) string {
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.TrimSpace(credential)
}

func (d dashboard) issuePass(w http.ResponseWriter, r *http.Request) error {
	if err := d.Bearers.Require(r, wire.Viewer); err != nil {
		return err
	}
	principal, key := access.PrincipalOf(r.Context()), d.Tokens.Current()
	expires := time.Now().Add(passLifetime)
	if !principal.Expires.IsZero() && principal.Expires.Before(expires) {
		expires = principal.Expires
	}
	issued := pass{expires: expires.Unix(), name: principal.Name}
	if principal.Name != "" {
		named, err := d.Bearers.Named(principal.Name)
		if err == nil {
			_, err = d.Bearers.Check(bearer(r)) // Otherwise another token may have taken the name meanwhile.
		}
		if err != nil {
			return err
		}
		issued.created = named.Created.UnixNano()
	} else if !hmac.Equal([]byte(key), []byte(bearer(r))) { // Its pass would outlast it.
		return wire.Errorf(wire.AuthenticationFailed,
			"The token has been replaced, and only the new one opens the dashboard. It is in the file \"token\" of the engine's data directory.")
	}
	httpjson.Write(w, http.StatusCreated, wire.Pass{Pass: issued.sign(key), Expires: time.Unix(issued.expires, 0).UTC()})
	return nil
}

// holderOf looks the pass's token up each time, so that a revocation ends the pass at once.
func (d dashboard) holderOf(signed string) (wire.Principal, error) {
	holder := wire.Principal{Role: wire.Admin}
	p, genuine := parsePass(signed, d.Tokens.Current())
	if genuine && p.name != "" {
		named, err := d.Bearers.Named(p.name)
		if err != nil {
			return wire.Principal{}, err
		} else if named.Created.UnixNano() != p.created {
			return wire.Principal{}, wire.Errorf(wire.AuthenticationFailed, "Token %s has been revoked. Sign in with the new one of that name.", p.name)
		}
		holder = named.Principal
	}
	if !genuine || time.Now().Unix() >= p.expires {
		return wire.Principal{}, wire.Errorf(wire.AuthenticationFailed, "The pass has expired, or was not made with this engine's present token.")
	}
	return holder, nil
}

// requirePass sets the request's principal. The request then lasts no longer than its pass.
func (d dashboard) requirePass(r *http.Request) error {
	signed := bearer(r)
	holder, err := d.holderOf(signed)
	if err != nil {
		return err
	}
	access.SetPrincipal(r.Context(), holder)
	admission.AdmitRequest(r, func() bool {
		_, err := d.holderOf(signed)
		return err == nil
	})
	return nil
}
