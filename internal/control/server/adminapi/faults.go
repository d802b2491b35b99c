package adminapi

import (
	"net/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
)

func (a api) stageFault(r *http.Request) (any, error) {
	if !a.Info.AllowsFaults {
		return nil, wire.ErrFaultsNotAllowed()
	}
	var spec wire.FaultSpec
	if err := httpjson.Read(r, wire.BodyLimit, &spec); err != nil {
		return nil, err
	}
	return engine.Get(r.Context(), rules(a.Engine), func(s operations) (wire.Fault, error) { return s.StageFault(spec) })
}

func (a api) listFaults(r *http.Request) (any, error) {
	return engine.Get(r.Context(), rules(a.Engine), func(s operations) (wire.List[wire.Fault], error) {
		list := wire.List[wire.Fault]{Value: []wire.Fault{}}
		for _, fault := range s.Faults() {
			if view, visible := principal(r).FaultView(fault); visible {
				list.Value = append(list.Value, view)
			}
		}
		return list, nil
	})
}

func (a api) getFault(r *http.Request) (any, error) {
	fault, err := engine.Get(r.Context(), rules(a.Engine), func(s operations) (wire.Fault, error) { return s.Fault(r.PathValue("fault")) })
	view, visible := principal(r).FaultView(fault)
	if !visible {
		return nil, errOutside(principal(r), wire.Viewer, "the account of fault "+fault.ID)
	}
	return view, err
}

func (a api) deleteFault(r *http.Request) (any, error) {
	return nil, rules(a.Engine).Do(r.Context(), func(s operations) error { return s.DeleteFault(r.PathValue("fault")) })
}
