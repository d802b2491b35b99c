package adminapi

import (
	"errors"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/access"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
)

var tokenPattern = sync.OnceValue(func() *regexp.Regexp { // Its long counts would slow the start of every process.
	return regexp.MustCompile(`^[!-~]{16,512}$`)
})

func (a api) rotateToken(r *http.Request) (any, error) {
	var request wire.TokenRotation
	if err := httpjson.Read(r, wire.BodyLimit, &request); err != nil {
		return nil, err
	}
	if !tokenPattern().MatchString(request.Token) {
		return nil, wire.Errorf(wire.InvalidPropertyValue, "A token takes 16 to 512 ASCII characters, with no blanks.").About("token")
	}
	_, callerToken, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if principal(r).Name != "" {
		callerToken = a.Tokens.Current()
	}
	ends := time.Now().Add(time.Duration(request.Overlap)).UTC()
	switch err := a.Tokens.Rotate(callerToken, request.Token, ends); {
	case errors.Is(err, datadir.ErrNotCurrent):
		return nil, wire.Errorf(wire.AuthenticationFailed,
			"This token has been replaced, and only the current one can rotate. It is in the file \"token\" of the engine's data directory.")
	case errors.Is(err, datadir.ErrRetired):
		return nil, wire.Errorf(wire.InvalidPropertyValue, "That token was in use before. Pick a new one.").About("token")
	case err != nil:
		return nil, err
	}
	a.Log.Info("the token was rotated", "earlier_tokens_end", ends)
	return nil, nil
}

func (a api) addToken(r *http.Request) (any, error) {
	var spec wire.NewToken
	if err := httpjson.Read(r, wire.BodyLimit, &spec); err != nil {
		return nil, err
	}
	return engine.Get(r.Context(), rules(a.Engine), func(s operations) (wire.NamedToken, error) { return s.AddToken(spec) })
}

func (a api) listTokens(r *http.Request) (any, error) {
	return engine.Get(r.Context(), rules(a.Engine), func(s operations) (wire.List[wire.NamedToken], error) {
		return wire.List[wire.NamedToken]{Value: s.Tokens()}, nil
	})
}

func (a api) revokeToken(r *http.Request) (any, error) {
	if strings.EqualFold(r.PathValue("token"), principal(r).Name) {
		access.OutlastToken(r)
	}
	return nil, a.Engine.RevokeToken(r.Context(), r.PathValue("token"))
}

func (api) getPrincipal(r *http.Request) (any, error) { return principal(r), nil }
