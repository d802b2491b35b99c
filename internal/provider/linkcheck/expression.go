package linkcheck

import (
	"maps"
	"math/big"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfconfig"
)

// scope gives meaning to the names in an expression.
type scope struct {
	*module
	// symbols are "count", "each", and the variables of the for expressions around.
	symbols map[string]value
}

func (s scope) with(name string, v value) scope {
	symbols := map[string]value{}
	maps.Copy(symbols, s.symbols)
	symbols[name] = v
	return scope{s.module, symbols}
}

// splatItem is no identifier, so it hides none.
const splatItem = "*"

// evaluate takes an argument that is not set for null.
func (s scope) evaluate(expr hclsyntax.Expression) value {
	if !s.spend(1) {
		return nil
	}
	switch e := expr.(type) {
	case nil:
		return null{}
	case *hclsyntax.LiteralValueExpr:
		return constant(e.Val)
	case *hclsyntax.ParenthesesExpr:
		return s.evaluate(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return s.evaluate(e.Wrapped)
	case *hclsyntax.TemplateExpr:
		return s.template(e)
	case *hclsyntax.TupleConsExpr:
		return &list{items: s.evaluateAll(e.Exprs)}
	case *hclsyntax.ObjectConsExpr:
		return s.object(e)
	case *hclsyntax.ObjectConsKeyExpr:
		if keyword := hcl.ExprAsKeyword(e); keyword != "" {
			return keyword
		}
		return s.evaluate(e.Wrapped)
	case *hclsyntax.ScopeTraversalExpr:
		return traverse(s.lookUp(e.Traversal))
	case *hclsyntax.RelativeTraversalExpr:
		return traverse(s.evaluate(e.Source), e.Traversal)
	case *hclsyntax.IndexExpr:
		if key, known := text(s.evaluate(e.Key)); known {
			return member(s.evaluate(e.Collection), key)
		}
	case *hclsyntax.SplatExpr:
		if source, isList := s.evaluate(e.Source).(*list); isList {
			return s.loop(source, &hclsyntax.ForExpr{ValVar: splatItem, ValExpr: e.Each})
		}
	case *hclsyntax.AnonSymbolExpr:
		return s.symbols[splatItem]
	case *hclsyntax.ForExpr:
		return s.loop(s.evaluate(e.CollExpr), e)
	case *hclsyntax.ConditionalExpr:
		switch s.evaluate(e.Condition) {
		case true:
			return s.evaluate(e.TrueResult)
		case false:
			return s.evaluate(e.FalseResult)
		}
		return s.common(s.evaluate(e.TrueResult), s.evaluate(e.FalseResult))
	case *hclsyntax.FunctionCallExpr:
		return s.call(e)
	}
	return nil
}

func (s scope) evaluateAll(exprs []hclsyntax.Expression) []value {
	values := make([]value, len(exprs))
	for i, e := range exprs {
		values[i] = s.evaluate(e)
	}
	return values
}

func constant(v cty.Value) value {
	switch {
	case v.IsNull():
		return null{}
	case v.Type() == cty.String:
		return v.AsString()
	case v.Type() == cty.Bool:
		return v.True()
	case v.Type() == cty.Number:
		if n, accuracy := v.AsBigFloat().Int64(); accuracy == big.Exact && n == int64(int32(n)) { //nolint:gosec // This tests the range.
			return int(n)
		}
	}
	return nil
}

func traverse(v value, steps hcl.Traversal) value {
	for _, step := range steps {
		v = member(v, tfconfig.StepName(step))
	}
	return v
}

func (s scope) template(e *hclsyntax.TemplateExpr) value {
	var joined strings.Builder
	for _, part := range s.evaluateAll(e.Parts) {
		piece, known := text(part)
		if !known || !s.spend(len(piece)/64) {
			return nil
		}
		joined.WriteString(piece)
	}
	return joined.String()
}

func (s scope) object(e *hclsyntax.ObjectConsExpr) value {
	fields := map[string]value{}
	for _, item := range e.Items {
		key, known := text(s.evaluate(item.KeyExpr))
		if !known {
			return nil
		}
		fields[key] = s.evaluate(item.ValueExpr)
	}
	return &object{fields: fields}
}

func (s scope) loop(source value, e *hclsyntax.ForExpr) value {
	keys, items, partial := s.members(source)
	results, fields := []value{}, map[string]value{}
	for i, item := range items {
		body := s.with(e.KeyVar, keys[i]).with(e.ValVar, item)
		if kept := body.evaluate(e.CondExpr); e.CondExpr != nil && kept != true {
			partial = partial || kept != false
		} else if e.KeyExpr == nil {
			results = append(results, body.evaluate(e.ValExpr))
		} else if key, known := text(body.evaluate(e.KeyExpr)); known {
			fields[key] = body.evaluate(e.ValExpr)
		} else {
			return nil
		}
	}
	switch {
	case e.KeyExpr == nil:
		return &list{results, partial}
	case partial || e.Group:
		return nil
	}
	return &object{fields: fields}
}

// call knows the functions with which lists of results are put together.
func (s scope) call(e *hclsyntax.FunctionCallExpr) value {
	if len(e.Args) == 0 || e.ExpandFinal {
		return nil
	}
	joined := &list{}
	switch e.Name {
	case "toset":
		return s.toSet(s.evaluate(e.Args[0]))
	case "flatten":
		s.flatten(s.evaluate(e.Args[0]), joined)
	case "concat", "tolist", "values":
		for _, arg := range s.evaluateAll(e.Args) {
			_, items, partial := s.members(arg)
			joined.items, joined.partial = append(joined.items, items...), joined.partial || partial
		}
	default:
		return nil
	}
	return joined
}

// convert applies a variable's type. An object type may add and drop attributes, so it leaves nothing proved.
func (s scope) convert(v value, constraint hclsyntax.Expression) value {
	if _, isReference := v.(reference); constraint == nil || isReference || v == (null{}) {
		return v
	}
	call, isCall := constraint.(*hclsyntax.FunctionCallExpr)
	if !isCall || len(call.Args) != 1 {
		converted, isText := text(v)
		_, isString := v.(string)
		switch name := hcl.ExprAsKeyword(constraint); {
		case name == "string" && isText:
			return converted
		case name == "any" || (name == "number" || name == "bool") && !isString:
			return v
		}
		return nil
	}
	keys, items, partial := s.members(v)
	converted, fields := &list{partial: partial}, map[string]value{}
	for i, item := range items {
		key, _ := text(keys[i])
		fields[key] = s.convert(item, call.Args[0])
		converted.items = append(converted.items, fields[key])
	}
	switch {
	case call.Name == "list":
		return converted
	case call.Name == "set":
		return s.toSet(converted)
	case call.Name == "map" && !partial:
		return &object{fields: fields}
	}
	return nil
}
