package tfconfig

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// Expression gives nil for an attribute that is not set.
func Expression(attributes hclsyntax.Attributes, name string) hclsyntax.Expression {
	if attribute := attributes[name]; attribute != nil {
		return attribute.Expr
	}
	return nil
}

// StepName gives the attribute, key or index that a step reads.
func StepName(step hcl.Traverser) (name string) {
	switch step := step.(type) {
	case hcl.TraverseAttr:
		name = step.Name
	case hcl.TraverseIndex:
		name, _ = asText(step.Key)
	}
	return name
}

// ConstantText gives the value of an expression that needs no variable and no function, if that converts to a string.
func ConstantText(e hcl.Expression) (string, bool) {
	if e == nil {
		return "", false
	}
	v, diags := e.Value(nil)
	if diags.HasErrors() {
		return "", false
	}
	return asText(v)
}

func asText(v cty.Value) (string, bool) {
	text, err := convert.Convert(v, cty.String)
	if err != nil || text.IsNull() || !text.IsKnown() {
		return "", false
	}
	return text.AsString(), true
}
