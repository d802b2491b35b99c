package adminapi

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/access"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

func principal(r *http.Request) wire.Principal { return access.PrincipalOf(r.Context()) }

// permit requires a role in the account, storage account or failover that a route's path names.
// Where the path names none, the handler checks what the body names, and lists only what the principal covers.
func (a api) permit(r *http.Request, needed wire.Role) error {
	who := principal(r)
	if account := cmp.Or(r.PathValue("account"), r.PathValue("owner")); account != "" {
		return who.RequireIn(wire.NewAccountID(r.PathValue("location"), account), needed)
	}
	if err := who.Require(needed); err != nil || who.Role == wire.Admin {
		return err
	}
	return engine.Peek(rules(a.Engine), func(s operations) error {
		switch {
		case r.PathValue("storage") != "":
			return permitStorage(who, needed, storageID(r), s.StorageOwnership(storageID(r)))
		case r.PathValue("failover") != "":
			failover, err := s.Failover(r.PathValue("failover"))
			if err == nil && !who.CoversFailover(&failover.FailoverSpec) {
				return errOutside(who, needed, "every account of failover "+failover.Name)
			}
		}
		return nil
	})
}

// permitStorage lets the principals of any account that links a storage account use it. To manage it takes them all.
func permitStorage(who wire.Principal, needed wire.Role, id wire.StorageID, owners batch.StorageOwnership) error {
	switch {
	case !who.Limited():
		return nil
	case !owners.Exists:
		return wire.Errorf(wire.StorageNotFound, "Storage account %s does not exist.", id)
	case !owners.UsableBy(who):
		return errOutside(who, needed, "an account that links storage account "+id.String())
	case needed == wire.Owner && owners.SharedBeyond(who):
		return errOutside(who, needed, "every account that links storage account "+id.String())
	}
	return nil
}

func errOutside(who wire.Principal, needed wire.Role, where string) error {
	return wire.Errorf(wire.PermissionDenied, "Token %s has the role %s in %s. This needs the role %s in %s, which is outside its accounts.",
		who.Name, who.Role, wire.JoinAccounts(who.Accounts), needed, where)
}

// permitLink keeps an account from linking a storage account that is someone else's.
func permitLink(s operations, who wire.Principal, spec *wire.AccountSpec) error {
	id, err := wire.ParseStorageID(spec.StorageAccountID)
	if err != nil || !who.Limited() {
		return nil //nolint:nilerr // The rules report an id that is malformed.
	}
	owners := s.StorageOwnership(id)
	if !owners.Exists || slices.Contains(owners.LinkedBy, spec.ID()) {
		return nil
	}
	return permitStorage(who, wire.Owner, id, owners)
}

// keepStorage is for an account that may be about to lose its storage account. An owner keeps its hold on that, and an admin ends it.
func keepStorage(s operations, who wire.Principal, id wire.AccountID) {
	if who.Limited() {
		s.KeepStorageFor(id, []wire.AccountID{id})
	} else {
		s.KeepStorageFor(id, nil)
	}
}

// permitURL leaves a storage account's URL to admins, as the engine reaches it with its own disk and credentials.
func permitURL(who wire.Principal, url, former string) error {
	if url == former {
		return nil
	}
	return who.RequireFor("A storage account's url is reached with the engine's own disk and credentials.", wire.Admin)
}

// permitBlobChange leaves the zips of packages to owners. An agent, which uploads for any submitter's task, is none.
func permitBlobChange(r *http.Request) error {
	const why = "Container " + wire.PackageContainer + " holds application packages."
	switch {
	case !strings.EqualFold(blobID(r).Container, wire.PackageContainer):
		return nil
	case hostOf(r) != batch.LocalHost || r.Header.Get(wire.RunHeader) != "":
		return wire.Errorf(wire.PermissionDenied, "%s Have the task upload to another.", why)
	default:
		return principal(r).RequireFor(why, wire.Owner)
	}
}

// permitFailover checks the jobs that a failover's settings name.
func permitFailover(who wire.Principal, spec *wire.FailoverSpec) error {
	if spec.PrimaryEndpoint != "" {
		return who.RequireFor("A primary on another engine has this one connect to that address.", wire.Admin)
	}
	for _, side := range []wire.Side{wire.Primary, wire.Standby} {
		if id := spec.Job(side); id.Name != "" { // The rules report an id that is malformed.
			if err := who.RequireIn(id.Account, wire.Owner); err != nil {
				return err
			}
		}
	}
	return nil
}
