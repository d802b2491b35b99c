package provider

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// checkNumbers reports each number that its type cannot hold. Terraform's own have any size and precision.
func (r reporter) checkNumbers(at string, of attr.Type, v tftypes.Value) {
	if !present(v) {
		return
	}
	switch of := of.(type) {
	case attr.TypeWithAttributeTypes:
		for _, name := range slices.Sorted(maps.Keys(of.AttributeTypes())) {
			r.checkNumbers(strings.TrimPrefix(at+"."+name, "."), of.AttributeTypes()[name], valueAt(v, name))
		}
	case types.MapType:
		for _, element := range fieldsOf(v) {
			r.checkNumbers(at, of.ElemType, element)
		}
	case attr.TypeWithElementType:
		for _, element := range contents[[]tftypes.Value](v) {
			r.checkNumbers(at, of.ElementType(), element)
		}
	default:
		if complaint := misfit(of, v); complaint != "" {
			r.addError(at, "Invalid "+at, fmt.Sprintf("%.20g %s", new(contents[big.Float](v)), complaint))
		}
	}
}

// misfit continues a sentence that begins with the number. It is empty for one that fits, and for any other value.
func misfit(of attr.Type, v tftypes.Value) string {
	const tooLarge = "is out of range. Use a number nearer to 0."
	switch {
	case types.Float64Type.Equal(of) && math.IsInf(float(v), 0):
		return tooLarge
	case !types.Int64Type.Equal(of):
		return ""
	}
	number := new(contents[big.Float](v))
	if !number.IsInt() && !number.IsInf() {
		return "is not a whole number. Round it with floor() or ceil()."
	}
	if whole, accuracy := number.Int64(); accuracy != big.Exact || int64(int(whole)) != whole {
		return tooLarge
	}
	return ""
}
