package wire

import (
	"cmp"
	"fmt"
	"strings"
)

// LocationMoves maps old locations to new ones, for a restore into other regions.
// All take effect at once, so two regions can change places.
type LocationMoves map[string]string

// ParseLocationMoves reads pairs of the form OLD=NEW.
func ParseLocationMoves(pairs []string) (LocationMoves, error) {
	moves := LocationMoves{}
	for _, pair := range pairs {
		from, to, _ := strings.Cut(FoldLocation(pair), "=")
		switch {
		case !ValidID(from) || !ValidID(to):
			return nil, fmt.Errorf("%.200q does not name two locations; write it like westeurope=northeurope", pair)
		case from == to:
			return nil, fmt.Errorf("%q moves nothing; name another region after the equals sign", pair)
		case moves[from] != "":
			return nil, fmt.Errorf("location %s is moved twice; name it once", from)
		}
		moves[from] = to
	}
	return moves, nil
}

// Of returns a location's new name, or the same if it does not move.
func (m LocationMoves) Of(location string) string { return cmp.Or(m[location], location) }

// ID moves an id of any kind, since all ids begin with their location.
func (m LocationMoves) ID(id string) string {
	if location, rest, ok := strings.Cut(id, "/"); ok {
		return m.Of(location) + "/" + rest
	}
	return id
}

// Blobs moves ids in place, and reports whether any changed.
func (m LocationMoves) Blobs(ids []BlobID) (moved bool) {
	for i := range ids {
		at := &ids[i].Storage.Location
		moved = moved || m[*at] != ""
		*at = m.Of(*at)
	}
	return moved
}

// Account moves an account and its link to storage.
func (m LocationMoves) Account(spec AccountSpec) AccountSpec {
	spec.Location, spec.StorageAccountID = m.Of(spec.Location), m.ID(spec.StorageAccountID)
	return spec
}

// Storage moves a storage account. One that moves to its own secondary takes its old location as the new secondary.
func (m LocationMoves) Storage(spec StorageSpec) StorageSpec {
	from := spec.Location
	if m[from] != "" && spec.URL != "" {
		spec.Origin = cmp.Or(spec.Origin, spec.ID())
	}
	spec.Location, spec.SecondaryLocation = m.Of(from), m.Of(spec.SecondaryLocation)
	if spec.SecondaryLocation == spec.Location && m[from] != "" {
		spec.SecondaryLocation = from
	}
	return spec
}

// Failover moves both jobs, except a primary that is on another engine.
func (m LocationMoves) Failover(spec FailoverSpec) FailoverSpec {
	spec.StandbyJobID = m.ID(spec.StandbyJobID)
	if spec.PrimaryEndpoint == "" {
		spec.PrimaryJobID = m.ID(spec.PrimaryJobID)
	}
	return spec
}

// Accounts gives the new ids of accounts.
func (m LocationMoves) Accounts(ids []AccountID) (moved []AccountID) {
	for _, id := range ids {
		moved = append(moved, AccountID{Location: m.Of(id.Location), Name: id.Name})
	}
	return moved
}
