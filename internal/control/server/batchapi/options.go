package batchapi

import (
	"net/http"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/odata"
)

// What $expand can ask for.
const (
	expandStats  = "stats"
	expandOutput = "output"
)

// checkOptions refuses each query parameter and conditional header that is not among a route's options.
func checkOptions(r *http.Request, options []string) error {
	query := r.URL.Query()
	if query.Get("api-version") == "" {
		return badParameter(wire.MissingRequiredQueryParameter, "api-version", "is required. Use "+wire.APIVersion)
	}
	for name, values := range query {
		if name != "api-version" && name != "timeout" && query.Get(name) != "" && !slices.Contains(options, name) {
			return badParameter(wire.UnsupportedQueryParameter, name, "is not supported on this route. Leave it out")
		}
		if len(slices.Compact(values)) > 1 {
			return badParameter(wire.InvalidQueryParameterValue, name, "has several values. Give it once")
		}
	}
	for _, name := range conditional {
		if r.Header.Get(name) != "" && !slices.Contains(options, name) {
			return wire.Errorf(wire.UnsupportedHeader, "The header %s is not supported on this route. Leave it out.", name).With("HeaderName", name)
		}
	}
	for _, name := range expansions(r) {
		if name != expandStats && (name != expandOutput || r.PathValue("task") == "") {
			return badParameter(wire.InvalidQueryParameterValue, "$expand", `takes "stats", and on one task also "output"`)
		}
	}
	return nil
}

func badParameter(code wire.Code, name, complaint string) error {
	return wire.Errorf(code, "The query parameter %.100s %s.", name, complaint).With("QueryParameterName", name)
}

func expansions(r *http.Request) []string {
	return strings.FieldsFunc(wire.Fold(r.URL.Query().Get("$expand")), func(c rune) bool { return c == ',' || c == ' ' })
}

func (c *call) expands(name string) bool {
	return slices.Contains(expansions(c.r), name)
}

func selectionOf[T any](c *call) (odata.Selection, error) {
	selection, err := odata.ParseSelection[T](c.r.URL.Query().Get("$select"), neverSet)
	if err != nil {
		return nil, badParameter(wire.InvalidQueryParameterValue, "$select", "is not valid: "+err.Error())
	}
	return selection, nil
}

// finishAndSelect runs the finish functions on an item, which may change it, and then applies $select.
func finishAndSelect[T any](item *T, selection odata.Selection, finish []func(*T) error) (any, error) {
	for _, complete := range finish {
		if err := complete(item); err != nil {
			return nil, err
		}
	}
	return selection.Apply(item)
}
