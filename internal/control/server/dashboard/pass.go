package dashboard

import (
	"crypto/hmac"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/admission"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
)

// PassPath is the route that exchanges the engine's token for a pass: a short-lived credential that can only read the dashboard.
const PassPath = wire.AdminPrefix + "/passes"

const passLifetime = 12 * time.Hour

// signPass makes a pass that needs no stored record, so it survives a restart and ends with the token.
// The label "dashboard pass" can never be an engine's endpoint, so /healthz, which signs with the same function, cannot forge a pass.
func signPass(token string, expires int64) string {
	text := strconv.FormatInt(expires, 10)
	return text + "." + wire.Proof(token, "dashboard pass", text)
}

func validPass(pass, token string, now time.Time) bool {
	text, _, _ := strings.Cut(pass, ".")
	expires, err := strconv.ParseInt(text, 10, 64)
	return err == nil && now.Unix() < expires && hmac.Equal([]byte(pass), []byte(signPass(token, expires)))
}

func bearer(r *http.Request) string {
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return credential
}

// issuePass signs with the caller's token, so that the holder of a replaced token cannot get a pass that outlasts it.
func (d dashboard) issuePass(w http.ResponseWriter, r *http.Request) error {
	if err := d.Authorize(r); err != nil {
		return err
	}
	if current, _ := d.Tokens.Check(bearer(r)); !current {
		return wire.Errorf(wire.AuthenticationFailed,
			"The token has been replaced, and only the new one opens the dashboard. It is in the file \"token\" of the engine's data directory.")
	}
	expires := time.Now().Add(passLifetime).UTC().Truncate(time.Second)
	httpjson.Write(w, http.StatusCreated, wire.Pass{Pass: signPass(bearer(r), expires.Unix()), Expires: expires})
	return nil
}

func (d dashboard) requirePass(r *http.Request) error {
	pass := bearer(r)
	valid := func() bool { return validPass(pass, d.Tokens.Current(), time.Now()) }
	if !valid() {
		return wire.Errorf(wire.AuthenticationFailed, "The pass has expired, or was not made with this engine's present token.")
	}
	admission.AdmitRequest(r, valid)
	return nil
}
