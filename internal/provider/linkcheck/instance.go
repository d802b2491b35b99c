package linkcheck

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfconfig"
)

// module is an instance of a module that is sure to exist.
type module struct {
	*tfconfig.Instance
	*budget
	// caller is the scope of its module block's arguments.
	caller scope
	// prefix is like "module.a[0].".
	prefix string
	values map[tfconfig.BlockID]value
}

// resource is an instance of a resource or a data source that is sure to exist.
type resource struct {
	block   *tfconfig.Block
	scope   scope
	address string
	// arguments are those that have been evaluated.
	arguments map[string]value
}

// once remembers a named value. A name that is defined by itself gives nothing.
func once[K comparable](values map[K]value, name K, compute func() value) value {
	if _, begun := values[name]; !begun {
		values[name] = nil
		values[name] = compute()
	}
	return values[name]
}

// lookUp gives what a traversal's first steps name, and the steps that remain.
func (s scope) lookUp(t hcl.Traversal) (value, hcl.Traversal) {
	if v, bound := s.symbols[t.RootName()]; bound {
		return v, t[1:]
	}
	if len(t) < 2 {
		return nil, nil
	}
	switch root, name := t.RootName(), tfconfig.StepName(t[1]); {
	case root == "local" && s.Locals[name] != nil:
		compute := func() value { return scope{module: s.module}.evaluate(s.Locals[name].Expr) }
		return once(s.values, tfconfig.BlockID{Kind: root, Name: name}, compute), t[2:]
	case root == "var":
		return s.variable(s.Block("variable", name)), t[2:]
	case root == "module":
		return s.instances(s.Block(root, name)), t[2:]
	case root == "data" && len(t) > 2:
		return s.instances(s.Block(root, name+"."+tfconfig.StepName(t[2]))), t[3:]
	default:
		return s.instances(s.Block("resource", root+"."+name)), t[2:]
	}
}

// variable proves nothing from the default or the tfvars files of the root module, since a flag may override them.
func (m *module) variable(b *tfconfig.Block) value {
	if b == nil {
		return nil
	}
	if m.Parent == nil {
		return reference{m, b.Address()}
	}
	return once(m.values, b.BlockID, func() value {
		top, given := scope{module: m}, tfconfig.Expression(m.Given, b.Name)
		v := m.caller.evaluate(given)
		if given == nil || v == (null{}) && b.Attributes["nullable"] != nil {
			if given != nil && top.evaluate(b.Attributes["nullable"].Expr) != false {
				return nil
			}
			v = top.evaluate(tfconfig.Expression(b.Attributes, "default"))
		}
		return top.convert(v, tfconfig.Expression(b.Attributes, "type"))
	})
}

func (m *module) output(name string) value {
	b := m.Block("output", name)
	if b == nil {
		return nil
	}
	return once(m.values, b.BlockID, func() value {
		top := scope{module: m}
		return top.convert(top.evaluate(tfconfig.Expression(b.Attributes, "value")), tfconfig.Expression(b.Attributes, "type"))
	})
}

// instances gives a block as an expression sees it: one instance, a list of them by count, or a map of them by for_each.
func (m *module) instances(b *tfconfig.Block) value {
	if b == nil || b.Kind == "module" && m.Children[b.Name] == nil || len(lifecycle(b, "enabled")) > 0 { // OpenTofu has "enabled".
		return nil
	}
	instance := func(s scope, key string) value {
		address := m.prefix + b.Address() + key
		if b.Kind == "module" {
			return &module{m.Children[b.Name], m.budget, s, address + ".", map[tfconfig.BlockID]value{}}
		}
		return &resource{b, s, address, map[string]value{}}
	}
	return once(m.values, b.BlockID, func() value {
		const cost = 20
		top := scope{module: m}
		if count := b.Attributes["count"]; count != nil {
			n, known := top.evaluate(count.Expr).(int)
			all := &list{}
			for i := 0; i < n && m.spend(cost); i++ {
				all.items = append(all.items, instance(top.with("count", &object{fields: map[string]value{"index": i}}), fmt.Sprintf("[%d]", i)))
			}
			all.partial = !known || len(all.items) != n
			return all
		}
		if forEach := b.Attributes["for_each"]; forEach != nil {
			each, known := top.evaluate(forEach.Expr).(*object)
			if !known || !m.spend(cost*len(each.fields)) {
				return nil
			}
			all := &object{fields: map[string]value{}}
			for key, v := range each.fields {
				all.fields[key] = instance(top.with("each", &object{fields: map[string]value{"key": key, "value": v}}), fmt.Sprintf("[%q]", key))
			}
			return all
		}
		return instance(top, "")
	})
}

// collect adds this provider's resources in a value, and in the modules that it holds.
func (b *budget) collect(v value, all []*resource) []*resource {
	switch v := v.(type) {
	case *resource:
		return append(all, v)
	case *module:
		for _, block := range v.Blocks {
			if block.Kind == "module" || block.Kind == "resource" && block.Ours {
				all = b.collect(v.instances(block), all)
			}
		}
	default:
		_, items, _ := b.members(v)
		for _, item := range items {
			all = b.collect(item, all)
		}
	}
	return all
}

// is takes types like "task", of this provider's resources and data sources alike.
func (r *resource) is(types ...string) bool {
	name, found := strings.CutPrefix(r.block.Type().Name, "batchhub_")
	return found && r.block.Ours && slices.Contains(types, name)
}

// argument proves nothing under ignore_changes, where the value in use may be an older one.
func (r *resource) argument(name string) value {
	return once(r.arguments, name, func() value {
		for _, ignored := range lifecycle(r.block, "ignore_changes") {
			items, diags := hcl.ExprList(ignored)
			if diags.HasErrors() || slices.ContainsFunc(items, func(e hcl.Expression) bool { return strings.Contains(referenceText(e), name) }) {
				return nil
			}
		}
		return r.scope.evaluate(tfconfig.Expression(r.block.Attributes, name))
	})
}

func lifecycle(b *tfconfig.Block, name string) (found []hclsyntax.Expression) {
	for _, nested := range b.Nested {
		if attribute := nested.Body.Attributes[name]; attribute != nil && nested.Type == "lifecycle" {
			found = append(found, attribute.Expr)
		}
	}
	return found
}

// referenceText gives a reference like batchhub.west, which JSON puts in quotes.
func referenceText(e hcl.Expression) string {
	steps, diags := hcl.AbsTraversalForExpr(e)
	if diags.HasErrors() {
		quoted, _ := tfconfig.ConstantText(e)
		return quoted
	}
	joined := steps.RootName()
	for _, step := range steps[1:] {
		joined += "." + tfconfig.StepName(step)
	}
	return joined
}

// provider stands for the provider block that manages a resource. Two blocks may lead to two engines.
func (r *resource) provider() reference {
	m, name := r.scope.module, "batchhub"
	if chosen := r.block.Attributes["provider"]; chosen != nil {
		name = referenceText(chosen.Expr)
	}
	for ; m.Parent != nil && m.Block("provider", name) == nil && name != ""; m = m.caller.module {
		if passed := m.Given["providers"]; passed != nil {
			pairs, _ := hcl.ExprMap(passed.Expr)
			i := slices.IndexFunc(pairs, func(p hcl.KeyValuePair) bool { return referenceText(p.Key) == name })
			if i < 0 {
				break
			}
			name = referenceText(pairs[i].Value)
		}
	}
	if name == "" { // OpenTofu can compute the choice.
		return reference{of: r}
	}
	return reference{m, name}
}
