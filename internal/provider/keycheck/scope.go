package keycheck

import (
	"maps"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// scope gives meaning to the names in an expression.
type scope struct {
	keys map[hcl.Range]*key
	in   *instance
	// symbols are "each", and the variables of the for expressions around.
	symbols map[string]value
}

func (s scope) with(name string, v value) scope {
	symbols := map[string]value{}
	maps.Copy(symbols, s.symbols)
	symbols[name] = v
	return scope{s.keys, s.in, symbols}
}

// of is the top level of a module.
func (s scope) of(in *instance) scope { return scope{keys: s.keys, in: in} }

// inside is the scope of a block's arguments.
func (s scope) inside(b *block) scope {
	forEach := expression(b.attributes, "for_each")
	if forEach == nil {
		return s
	}
	compute := func() value { return record(map[string]value{"value": s.follow(forEach).readKeys().members()}) }
	if b.kind == "module" { // Each of the module's variables asks.
		return s.with("each", s.once(b.blockID, compute))
	}
	return s.with("each", compute())
}

// record is an object that Terraform makes, whose keys are written nowhere.
func record(values map[string]value) value {
	c := &collection{fields: map[string][]*field{}}
	for name, v := range values {
		c.fields[name] = []*field{{&key{name: name, read: true}, v}}
	}
	return value{c}
}

// once remembers a named value. A name that is defined by itself gives nothing.
func (s scope) once(id blockID, compute func() value) value {
	if _, begun := s.in.values[id]; !begun {
		s.in.values[id] = nil
		s.in.values[id] = compute()
	}
	return s.in.values[id]
}

func (s scope) reference(t hcl.Traversal) value {
	if v, bound := s.symbols[t.RootName()]; bound {
		return traverse(v, t[1:])
	}
	if len(t) < 2 {
		return nil
	}
	switch name := stepName(t[1]); t.RootName() {
	case "local":
		return traverse(s.local(name), t[2:])
	case "var":
		return traverse(s.variable(name), t[2:])
	case "module":
		if child := s.in.children[name]; child != nil {
			return s.of(child).outputs(t[2:])
		}
	}
	return nil
}

func (s scope) local(name string) value {
	return s.once(blockID{"local", name}, func() value { return s.of(s.in).follow(expression(s.in.locals, name)) })
}

func (s scope) variable(name string) value {
	b := s.in.named[blockID{"variable", name}]
	if b == nil {
		return nil
	}
	return s.once(b.blockID, func() value {
		var v value
		switch given := expression(s.in.given, name); {
		case given == nil:
			v = s.of(s.in).follow(expression(b.attributes, "default"))
		case s.in.parent == nil:
			v = s.of(s.in).follow(given)
		default:
			v = s.of(s.in.parent).inside(s.in.call).follow(given)
		}
		// An object type is a module's own interface: it may declare more than an attribute takes, and be given more than it declares.
		if declared := s.declared(expression(b.attributes, "type")); declared.hasKeys() {
			return either(v, declared).doubt()
		}
		return v
	})
}

// declared reads a type constraint as a value, since every value of an object type has that type's keys.
func (s scope) declared(constraint hclsyntax.Expression) value {
	call, isCall := constraint.(*hclsyntax.FunctionCallExpr)
	if !isCall || len(call.Args) == 0 {
		return nil
	}
	switch arg := call.Args[0].(type) {
	case *hclsyntax.ObjectConsExpr:
		return s.object(arg, s.declared)
	case *hclsyntax.TupleConsExpr:
		tuple := &collection{isList: true}
		for _, item := range arg.Exprs {
			tuple.items = append(tuple.items, s.declared(item))
		}
		return value{tuple}
	}
	inner := s.declared(call.Args[0])
	switch call.Name {
	case "optional":
		return either(append(s.followAll(call.Args[1:]), inner)...)
	case "map":
		return mapOf(inner)
	}
	return listOf(inner)
}

// outputs follows the steps after "module.NAME". Where they name an output it follows no other, since two modules may feed each other.
func (s scope) outputs(steps hcl.Traversal) value {
	counted, keyed := s.in.call.attributes["count"] != nil, s.in.call.attributes["for_each"] != nil
	at := 0
	if counted || keyed {
		at = 1
	}
	if at < len(steps) {
		return traverse(s.output(stepName(steps[at])), steps[at+1:])
	}
	values := map[string]value{}
	for _, b := range s.in.blocks {
		if b.kind == "output" {
			values[b.name] = s.output(b.name)
		}
	}
	if len(steps) == at {
		return record(values)
	}
	return value{{isList: counted, rest: record(values)}}
}

func (s scope) output(name string) value {
	b := s.in.named[blockID{"output", name}]
	if b == nil {
		return nil
	}
	return s.once(b.blockID, func() value { return s.follow(expression(b.attributes, "value")) })
}
