package adminapi

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
)

func (a api) addFailover(r *http.Request) (any, error) {
	var spec wire.FailoverSpec
	if err := httpjson.Read(r, wire.BodyLimit, &spec); err != nil {
		return nil, err
	}
	if err := permitFailover(principal(r), &spec); err != nil {
		return nil, err
	}
	return nil, a.Failovers.Add(r.Context(), spec, newKey())
}

func (a api) listFailovers(r *http.Request) (any, error) {
	return engine.Get(r.Context(), rules(a.Engine), func(s operations) (wire.List[wire.Failover], error) {
		covered := slices.DeleteFunc(s.Failovers(), func(f wire.Failover) bool { return !principal(r).CoversFailover(&f.FailoverSpec) })
		return wire.List[wire.Failover]{Value: covered}, nil
	})
}

func (a api) getFailover(r *http.Request) (any, error) {
	return engine.Get(r.Context(), rules(a.Engine), func(s operations) (wire.Failover, error) { return s.Failover(r.PathValue("failover")) })
}

func (a api) updateFailover(r *http.Request) (any, error) {
	spec := wire.FailoverSpec{Name: r.PathValue("failover")}
	if err := httpjson.Read(r, wire.BodyLimit, &spec); err != nil {
		return nil, err
	}
	if !strings.EqualFold(spec.Name, r.PathValue("failover")) {
		return nil, wire.Errorf(wire.InvalidPropertyValue, "A failover's name cannot change, and the body names %.100s.", spec.Name).About("name")
	}
	return nil, rules(a.Engine).Do(r.Context(), func(s operations) error {
		former, err := s.Failover(spec.Name)
		if err = cmp.Or(err, permitFailover(principal(r), &former.FailoverSpec), permitFailover(principal(r), &spec)); err != nil {
			return err
		}
		return s.UpdateFailover(spec)
	})
}

func (a api) switchFailover(r *http.Request) (any, error) {
	var request wire.SwitchRequest
	if err := httpjson.Read(r, wire.BodyLimit, &request); err != nil {
		return nil, err
	}
	return a.Failovers.Switch(r.Context(), r.PathValue("failover"), request.To)
}

func (a api) cancelSwitch(r *http.Request) (any, error) {
	return a.Failovers.CancelSwitch(r.Context(), r.PathValue("failover"))
}

func (a api) deleteFailover(r *http.Request) (any, error) {
	return nil, a.Failovers.Delete(r.Context(), r.PathValue("failover"))
}

// unpairJob releases a job whose failover was lost together with the engine that kept it.
func (a api) unpairJob(r *http.Request) (any, error) {
	return nil, rules(a.Engine).Do(r.Context(), func(s operations) error {
		_, err := s.Pair(jobID(r), wire.Pairing{Action: wire.Unpair})
		return err
	})
}
