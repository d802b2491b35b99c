package adminapi

import (
	"context"
	"net/http"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/admission"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/audit"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

type hostKey struct{}

// authorize accepts a token that has the needed role, and on the routes that an agent needs, a node's credential.
func (a api) authorize(r *http.Request, needed wire.Role) (*http.Request, error) {
	err := a.Authenticate(r)
	if err == nil {
		return r, a.permit(r, needed)
	}
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !strings.HasPrefix(token, batch.NodeTokenPrefix) {
		return r, err
	}
	grant, err := a.nodeGrant(token)
	if err == nil {
		audit.Identify(r, audit.NodeToken, grant.Node)
		admission.AdmitRequest(r, func() bool {
			_, err := a.nodeGrant(token)
			return err == nil
		})
	}
	if err == nil && !grantAllows(grant, r) {
		err = wire.Errorf(wire.AuthenticationFailed, "A node's credential opens only its own stream, and its account's files.")
	}
	r.Header.Del(wire.PastFaultsHeader)
	return r.WithContext(context.WithValue(r.Context(), hostKey{}, grant.Node)), err
}

func (a api) nodeGrant(token string) (grant batch.NodeGrant, err error) {
	err = engine.Peek(rules(a.Engine), func(s operations) (err error) {
		grant, err = s.NodeScope(token)
		return err
	})
	return grant, err
}

// grantAllows reports whether a node's credential is valid for a request's route and for the account that it names.
func grantAllows(grant batch.NodeGrant, r *http.Request) bool {
	if grant.DownloadOnly {
		return r.Pattern == agentwire.ProgramPath
	}
	switch route := strings.TrimPrefix(r.Pattern, wire.AdminPrefix); {
	case r.Pattern == agentwire.Path || strings.HasPrefix(route, "/runs/{run}"):
		return true
	case r.PathValue("owner") != "":
		return wire.NewAccountID(r.PathValue("location"), r.PathValue("owner")) == grant.Account
	default:
		return strings.HasPrefix(route, "/storage/{location}/{storage}/blob") &&
			wire.NewStorageID(r.PathValue("location"), r.PathValue("storage")) == grant.Storage
	}
}

// hostOf returns the node whose credential authenticated a request, or batch.LocalHost if an admin's token did.
func hostOf(r *http.Request) string {
	host, _ := r.Context().Value(hostKey{}).(string)
	return host
}
