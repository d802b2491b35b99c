package adminapi

import (
	"crypto/rand"
	"net/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

func (a api) getCatalog(r *http.Request) (any, error) {
	return engine.Get(r.Context(), rules(a.Engine), func(s operations) (*catalog.Catalog, error) { return s.Catalog(), nil })
}

func (a api) addRegion(r *http.Request) (any, error) {
	var spec catalog.Declaration
	if err := httpjson.Read(r, wire.BodyLimit, &spec); err != nil {
		return nil, err
	}
	offerJoinToken(&spec)
	return nil, rules(a.Engine).Do(r.Context(), func(s operations) error { return s.AddRegion(spec) })
}

// offerJoinToken puts in a new join token, which the rules take if the region has none or asks for another.
func offerJoinToken(spec *catalog.Declaration) {
	if spec.Machines != nil {
		spec.Machines.JoinToken = wire.NewJoinToken(spec.Name, rand.Text())
	}
}

func (a api) getRegion(r *http.Request) (any, error) {
	return engine.Get(r.Context(), rules(a.Engine), func(s operations) (catalog.Declaration, error) { return s.Region(r.PathValue("region")) })
}

func (a api) updateRegion(r *http.Request) (any, error) {
	spec := catalog.Declaration{Name: r.PathValue("region")}
	if err := httpjson.Read(r, wire.BodyLimit, &spec); err != nil {
		return nil, err
	}
	if wire.FoldLocation(spec.Name) != wire.FoldLocation(r.PathValue("region")) {
		return nil, wire.Errorf(wire.InvalidPropertyValue, "A region's name cannot change, and the body names %.100s.", spec.Name).About("name")
	}
	offerJoinToken(&spec)
	return nil, rules(a.Engine).Do(r.Context(), func(s operations) error { return s.UpdateRegion(spec) })
}

func (a api) deleteRegion(r *http.Request) (any, error) {
	return nil, rules(a.Engine).Do(r.Context(), func(s operations) error { return s.DeleteRegion(r.PathValue("region")) })
}
