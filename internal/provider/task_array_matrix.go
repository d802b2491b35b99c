package provider

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/workdir"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

var matrixAttribute = tfschema.Attribute{Type: types.MapType{ElemType: tfschema.StringList}, KeepEmpty: true,
	Description: "A task for each combination of these values, up to 100,000. " +
		"It gets each value in `BATCHHUB_ITEM_NAME`, with the name in upper case, " +
		"and all of them as JSON in `BATCHHUB_ITEM`. A new value runs only the new combinations."}

// plainValue is one that can stand in a key as it is. It has no hyphen and no capital, so that no two combinations get the same key.
var plainValue = regexp.MustCompile(`^[a-z0-9_]+$`)

// matrixItems gives an item for each combination. Its key depends on no other combination, so that it never changes.
func matrixItems(array string, matrix wire.Matrix) map[string]string {
	items := map[string]string{}
	if matrix.Size(validate.MaxArrayItems) > validate.MaxArrayItems {
		return items
	}
	names := slices.Sorted(maps.Keys(matrix))
	for _, combination := range matrix.Combinations() {
		values := mapSlice(names, func(name string) string { return combination[name] })
		key, item := strings.Join(values, "-"), combination.Item()
		if len(key) > maxKeyLength(array) || slices.ContainsFunc(values, func(value string) bool { return !plainValue.MatchString(value) }) {
			key = workdir.KeyFrom(key, item, maxKeyLength(array))
		}
		items[key] = item
	}
	return items
}
