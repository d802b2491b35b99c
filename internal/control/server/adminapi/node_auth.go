package adminapi

import (
	"context"
	"errors"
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

// The routes at which a machine trades its join token, and checks in.
const joinPath, checkInPath = "/machines", "/machine"

func bearerOf(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

// authorize accepts a token that has the needed role, and on the routes that an agent needs, a node's or a machine's credential.
func (a api) authorize(r *http.Request, needed wire.Role) (*http.Request, error) {
	switch err, token := a.Authenticate(r), bearerOf(r); {
	case err == nil:
		return r, a.permit(r, needed)
	case strings.HasPrefix(token, wire.JoinTokenPrefix):
		return r, a.authorizeJoin(r, token)
	case strings.HasPrefix(token, batch.NodeTokenPrefix) || strings.HasPrefix(token, wire.MachineTokenPrefix):
		return a.authorizeAgent(r, token)
	default:
		return r, err
	}
}

func (a api) authorizeJoin(r *http.Request, token string) error {
	var location string
	err := engine.Peek(rules(a.Engine), func(s operations) (err error) {
		location, err = s.JoinScope(token)
		return err
	})
	if err != nil {
		return err
	}
	audit.Identify(r, audit.JoinToken, location)
	if r.Method != http.MethodPost || r.Pattern != wire.AdminPrefix+joinPath {
		return wire.Errorf(wire.AuthenticationFailed, "A join token only lets a machine join, with \"batchhub join\".")
	}
	return nil
}

func (a api) authorizeAgent(r *http.Request, token string) (*http.Request, error) {
	grant, err := a.nodeGrant(token)
	if refusal, refused := errors.AsType[*wire.Error](err); refused {
		return r, refusal.With(wire.RefusedBy, a.Info.ID)
	}
	if grant.Machine != "" {
		audit.Identify(r, audit.MachineToken, grant.Machine)
	} else {
		audit.Identify(r, audit.NodeToken, grant.Host)
	}
	admission.AdmitRequest(r, func() bool {
		_, err := a.nodeGrant(token)
		return err == nil
	})
	if !grantAllows(grant, r) {
		err = wire.Errorf(wire.AuthenticationFailed, "An agent's credential opens only its own stream, and the files of its nodes' accounts.")
	}
	r.Header.Del(wire.PastFaultsHeader)
	return r.WithContext(context.WithValue(r.Context(), hostKey{}, grant.Host)), err
}

func (a api) nodeGrant(token string) (grant batch.NodeGrant, err error) {
	err = engine.Peek(rules(a.Engine), func(s operations) (err error) {
		grant, err = s.NodeScope(token)
		return err
	})
	return grant, err
}

// grantAllows reports whether an agent's credential is valid for a request's route and for the account that it names.
func grantAllows(grant batch.NodeGrant, r *http.Request) bool {
	if grant.DownloadOnly {
		return r.Pattern == agentwire.ProgramPath
	}
	switch route := strings.TrimPrefix(r.Pattern, wire.AdminPrefix); {
	case r.Pattern == agentwire.Path || r.Pattern == agentwire.ProgramPath || strings.HasPrefix(route, "/runs/{run}"):
		return true
	case route == checkInPath:
		return grant.Machine != ""
	case r.PathValue("owner") != "":
		return grant.Accounts[wire.NewAccountID(r.PathValue("location"), r.PathValue("owner"))]
	default:
		return strings.HasPrefix(route, "/storage/{location}/{storage}/blob") &&
			grant.Storages[wire.NewStorageID(r.PathValue("location"), r.PathValue("storage"))]
	}
}

// hostOf returns the node or machine whose credential authenticated a request, or batch.LocalHost if an admin's token did.
func hostOf(r *http.Request) string {
	host, _ := r.Context().Value(hostKey{}).(string)
	return host
}
