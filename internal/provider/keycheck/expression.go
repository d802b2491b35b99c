package keycheck

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfconfig"
)

// follow gives the collections that an expression may result in, and notes the keys that it reads on the way.
func (s scope) follow(expr hclsyntax.Expression) value {
	switch e := expr.(type) {
	case nil, *hclsyntax.LiteralValueExpr:
	case *hclsyntax.ObjectConsExpr:
		return s.object(e, s.follow)
	case *hclsyntax.TupleConsExpr:
		return value{{isList: true, items: s.followAll(e.Exprs)}}
	case *hclsyntax.ParenthesesExpr:
		return s.follow(e.Expression)
	case *hclsyntax.ObjectConsKeyExpr:
		return s.follow(e.Wrapped)
	case *hclsyntax.TemplateWrapExpr:
		return s.follow(e.Wrapped)
	case *hclsyntax.ConditionalExpr:
		s.follow(e.Condition)
		return either(s.follow(e.TrueResult), s.follow(e.FalseResult))
	case *hclsyntax.ForExpr:
		return s.loop(e)
	case *hclsyntax.FunctionCallExpr:
		return s.call(e)
	case *hclsyntax.ScopeTraversalExpr:
		return s.reference(e.Traversal)
	case *hclsyntax.RelativeTraversalExpr:
		return traverse(s.follow(e.Source), e.Traversal)
	case *hclsyntax.IndexExpr:
		return s.index(s.follow(e.Collection), e.Key)
	case *hclsyntax.SplatExpr:
		return listOf(s.with(splatItem, splatItems(s.follow(e.Source))).follow(e.Each))
	case *hclsyntax.AnonSymbolExpr:
		return s.symbols[splatItem]
	case *hclsyntax.BinaryOpExpr:
		operands := either(s.follow(e.LHS), s.follow(e.RHS))
		if !isNull(e.LHS) && !isNull(e.RHS) {
			operands.consume()
		}
	case *hclsyntax.UnaryOpExpr:
		s.follow(e.Val)
	case *hclsyntax.TemplateExpr:
		s.followAll(e.Parts)
	case *hclsyntax.TemplateJoinExpr:
		s.follow(e.Tuple)
	default:
		for _, traversal := range e.Variables() {
			s.reference(traversal).consume()
		}
	}
	return nil
}

func (s scope) followAll(exprs []hclsyntax.Expression) []value {
	values := make([]value, len(exprs))
	for i, e := range exprs {
		values[i] = s.follow(e)
	}
	return values
}

func (s scope) object(e *hclsyntax.ObjectConsExpr, follow func(hclsyntax.Expression) value) value {
	c := &collection{fields: map[string][]*field{}}
	var computed []value
	for _, item := range e.Items {
		name, known := tfconfig.ConstantText(item.KeyExpr)
		if !known {
			s.follow(item.KeyExpr)
			computed = append(computed, follow(item.ValueExpr))
			continue
		}
		at := item.KeyExpr.Range()
		if s.keys[at] == nil {
			s.keys[at] = &key{name: name, at: at, siblings: c.fields, read: name == "//"} // JSON has no other way to write a comment.
		}
		c.fields[name] = []*field{{s.keys[at], follow(item.ValueExpr)}}
	}
	c.rest = either(computed...)
	return value{c}
}

// loop follows the body of a for expression once, for all members together.
func (s scope) loop(e *hclsyntax.ForExpr) value {
	source := s.follow(e.CollExpr)
	body := s.with(e.KeyVar, nil).with(e.ValVar, source.members())
	body.follow(e.CondExpr)
	if keepsKeys(e) {
		kept := merge([]value{source})
		if e.CondExpr != nil {
			kept.doubt()[0].partial = true
		}
		return kept
	}
	source.readKeys()
	if e.CondExpr != nil {
		source.members().doubt()
	}
	body.follow(e.KeyExpr)
	results := body.follow(e.ValExpr)
	switch {
	case e.KeyExpr == nil:
		return listOf(results)
	case e.Group:
		return mapOf(listOf(results))
	}
	return mapOf(results)
}

// keepsKeys is true of { for k, v in x : k => v }, unless a condition picks among the keys.
func keepsKeys(e *hclsyntax.ForExpr) bool {
	isKey := func(t hcl.Traversal) bool { return t.RootName() == e.KeyVar }
	return e.KeyExpr != nil && e.KeyVar != "" && !e.Group &&
		hcl.ExprAsKeyword(e.KeyExpr) == e.KeyVar && hcl.ExprAsKeyword(e.ValExpr) == e.ValVar &&
		(e.CondExpr == nil || !slices.ContainsFunc(e.CondExpr.Variables(), isKey))
}

// splatItem is no identifier, so it hides none.
const splatItem = "*"

// splatItems takes anything but a list for a list of one, as [*] does.
func splatItems(source value) value {
	var items []value
	for _, c := range source {
		if c.isList {
			items = append(items, c.members())
		} else {
			items = append(items, value{c})
		}
	}
	return either(items...)
}

func (s scope) index(v value, key hclsyntax.Expression) value {
	if name, known := tfconfig.ConstantText(key); known {
		return v.member(name)
	}
	s.follow(key)
	return v.anyMember()
}

func traverse(v value, steps hcl.Traversal) value {
	for _, step := range steps {
		v = v.member(tfconfig.StepName(step))
	}
	return v
}

func isNull(e hclsyntax.Expression) bool {
	literal, isLiteral := e.(*hclsyntax.LiteralValueExpr)
	return isLiteral && literal.Val.IsNull()
}
