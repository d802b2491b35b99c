package tfconfig

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// MayGive is false if a configuration cannot have come from this block. Terraform does not say which block it has a provider validate,
// so the block is recognised by its literal strings and by what it leaves out.
func (b *Block) MayGive(config tftypes.Value) bool {
	return fieldsMayGive(config, func(name string) hclsyntax.Expression { return Expression(b.Arguments, name) })
}

func fieldsMayGive(object tftypes.Value, written func(name string) hclsyntax.Expression) bool {
	var fields map[string]tftypes.Value
	if object.As(&fields) != nil {
		return true
	}
	for name, v := range fields {
		if !mayGive(written(name), v) {
			return false
		}
	}
	return true
}

func mayGive(expr hclsyntax.Expression, v tftypes.Value) bool {
	if !v.IsKnown() {
		return true
	}
	switch e := expr.(type) {
	case nil:
		return v.IsNull()
	case *hclsyntax.TemplateExpr:
		var got string
		want, constant := ConstantText(e)
		return !constant || v.As(&got) != nil || got == want
	case *hclsyntax.ObjectConsExpr:
		written := map[string]hclsyntax.Expression{}
		for _, item := range e.Items {
			name, constant := ConstantText(item.KeyExpr)
			if !constant {
				return true
			}
			written[name] = item.ValueExpr
		}
		return !v.IsNull() && fieldsMayGive(v, func(name string) hclsyntax.Expression { return written[name] })
	case *hclsyntax.TupleConsExpr:
		var items []tftypes.Value
		if _, isList := v.Type().(tftypes.List); !isList || v.As(&items) != nil {
			return true
		}
		return slices.EqualFunc(e.Exprs, items, mayGive)
	}
	return true
}
