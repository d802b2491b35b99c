package linkcheck

import (
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// echoed are the attributes that give back the argument of the same name.
var echoed = []string{"id", "name", "location", "account_id", "job_id"}

// resolve follows references such as batchhub_pool.main.account_id to the value that was written, or else to the last of them.
func resolve(v value) value {
	for {
		ref, _ := v.(reference)
		r, isResource := ref.of.(*resource)
		if !isResource || !r.block.Ours || !slices.Contains(echoed, ref.name) {
			return v
		}
		written := r.argument(ref.name)
		if written == nil || written == (null{}) || !r.scope.spend(1) {
			return v
		}
		v = written
	}
}

// owner gives the resource whose id a value is, if it has the given type.
func owner(id value, resourceType string) *resource {
	ref, _ := id.(reference)
	if r, isResource := ref.of.(*resource); isResource && ref.name == "id" && r.is(resourceType) {
		return r
	}
	return nil
}

// literal is empty for an argument that the text does not give.
func (r *resource) literal(name string) string {
	written, _ := text(resolve(r.argument(name)))
	return written
}

// job is what the text shows of one. Jobs are the same if their keys are, and different only if a part of their ids is.
type job struct {
	key jobKey
	// id has its unknown parts empty.
	id wire.JobID
}

type jobKey struct {
	provider reference
	id       value
}

// job reads an argument that holds a job's id.
func (r *resource) job(argument string) job {
	var v value = reference{r, argument}
	if written := r.argument(argument); written != nil {
		v = resolve(written)
	}
	j := job{key: jobKey{r.provider(), v}}
	if written, isLiteral := v.(string); isLiteral {
		j.id, _ = wire.ParseJobID(written) // The argument's own validation reports a malformed id.
		j.key.id = wire.Fold(written)
	} else if declared := owner(v, "job"); declared != nil {
		j.id = wire.JobID{Account: accountOf(resolve(declared.argument("account_id"))), Name: declared.literal("name")}
	}
	return j
}

func accountOf(id value) wire.AccountID {
	if declared := owner(id, "account"); declared != nil {
		return wire.NewAccountID(declared.literal("location"), declared.literal("name"))
	}
	written, _ := text(id)
	account, _ := wire.ParseAccountID(written) // It is empty if the id is unknown or malformed.
	return account
}

func differ(a, b string) bool { return a != "" && b != "" && wire.Fold(a) != wire.Fold(b) }

func accountsDiffer(a, b wire.AccountID) bool {
	return differ(a.Location, b.Location) || differ(a.Name, b.Name)
}
