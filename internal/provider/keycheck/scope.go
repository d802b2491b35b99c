package keycheck

import (
	"maps"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfconfig"
)

// notes are what all the scopes of a scan share.
type notes struct {
	keys map[hcl.Range]*key
	// values remembers locals, variables and outputs, and each module block's each.value.
	values map[valueID]value
}

type valueID struct {
	in *tfconfig.Instance
	tfconfig.BlockID
}

// scope gives meaning to the names in an expression.
type scope struct {
	*notes
	in *tfconfig.Instance
	// symbols are "each", and the variables of the for expressions around.
	symbols map[string]value
}

func (s scope) with(name string, v value) scope {
	symbols := map[string]value{}
	maps.Copy(symbols, s.symbols)
	symbols[name] = v
	return scope{s.notes, s.in, symbols}
}

// of is the top level of a module.
func (s scope) of(in *tfconfig.Instance) scope { return scope{notes: s.notes, in: in} }

// inside is the scope of a block's arguments.
func (s scope) inside(b *tfconfig.Block) scope {
	forEach := tfconfig.Expression(b.Attributes, "for_each")
	if forEach == nil {
		return s
	}
	compute := func() value { return record(map[string]value{"value": s.follow(forEach).readKeys().members()}) }
	if b.Kind == "module" { // Each of the module's variables asks.
		return s.with("each", s.once(b.BlockID, compute))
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
func (s scope) once(id tfconfig.BlockID, compute func() value) value {
	at := valueID{s.in, id}
	if _, begun := s.values[at]; !begun {
		s.values[at] = nil
		s.values[at] = compute()
	}
	return s.values[at]
}

func (s scope) reference(t hcl.Traversal) value {
	if v, bound := s.symbols[t.RootName()]; bound {
		return traverse(v, t[1:])
	}
	if len(t) < 2 {
		return nil
	}
	switch name := tfconfig.StepName(t[1]); t.RootName() {
	case "local":
		return traverse(s.local(name), t[2:])
	case "var":
		return traverse(s.variable(name), t[2:])
	case "module":
		if child := s.in.Children[name]; child != nil {
			return s.of(child).outputs(t[2:])
		}
	}
	return nil
}

func (s scope) local(name string) value {
	return s.once(tfconfig.BlockID{Kind: "local", Name: name}, func() value { return s.of(s.in).follow(tfconfig.Expression(s.in.Locals, name)) })
}

func (s scope) variable(name string) value {
	b := s.in.Block("variable", name)
	if b == nil {
		return nil
	}
	return s.once(b.BlockID, func() value {
		var v value
		switch given := tfconfig.Expression(s.in.Given, name); {
		case given == nil:
			v = s.of(s.in).follow(tfconfig.Expression(b.Attributes, "default"))
		case s.in.Parent == nil:
			v = s.of(s.in).follow(given)
		default:
			v = s.of(s.in.Parent).inside(s.in.Call).follow(given)
		}
		// An object type is a module's own interface: it may declare more than an attribute takes, and be given more than it declares.
		if declared := s.declared(tfconfig.Expression(b.Attributes, "type")); declared.hasKeys() {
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
	counted, keyed := s.in.Call.Attributes["count"] != nil, s.in.Call.Attributes["for_each"] != nil
	at := 0
	if counted || keyed {
		at = 1
	}
	if at < len(steps) {
		return traverse(s.output(tfconfig.StepName(steps[at])), steps[at+1:])
	}
	values := map[string]value{}
	for _, b := range s.in.Blocks {
		if b.Kind == "output" {
			values[b.Name] = s.output(b.Name)
		}
	}
	if len(steps) == at {
		return record(values)
	}
	return value{{isList: counted, rest: record(values)}}
}

func (s scope) output(name string) value {
	b := s.in.Block("output", name)
	if b == nil {
		return nil
	}
	return s.once(b.BlockID, func() value { return s.follow(tfconfig.Expression(b.Attributes, "value")) })
}
