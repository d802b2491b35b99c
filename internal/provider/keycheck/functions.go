package keycheck

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// call follows the functions that pass objects on. Any other may read all of its arguments.
func (s scope) call(e *hclsyntax.FunctionCallExpr) value {
	args := s.followAll(e.Args)
	if len(args) == 0 {
		return nil
	}
	last := len(args) - 1
	if e.ExpandFinal {
		args[last] = args[last].members()
	}
	switch strings.TrimPrefix(e.Name, "core::") {
	case "try", "coalesce", "coalescelist", "tolist", "tomap", "sensitive", "nonsensitive", "ephemeralasnull":
		return either(args...)
	case "merge":
		return merge(args)
	case "concat", "setunion", "toset", "distinct", "reverse":
		return listOf(either(args...).members())
	case "flatten":
		return listOf(flatten(args[0], map[*collection]bool{}))
	case "slice":
		return listOf(args[0].anyMember())
	case "chunklist":
		return listOf(listOf(args[0].members()))
	case "values":
		return listOf(args[0].readKeys().members())
	case "zipmap":
		return mapOf(args[last].members())
	case "one":
		return args[0].members()
	case "element":
		return args[0].anyMember()
	case "lookup":
		if last > 0 && !e.ExpandFinal {
			return either(append(args[2:], s.index(args[0], e.Args[1]))...)
		}
	case "keys", "length":
		args[0].readKeys()
		return nil
	case "can":
		return nil
	}
	either(args...).consume()
	return nil
}

// merge leaves out a field that a later argument is sure to replace.
func merge(args []value) value {
	merged := &collection{fields: map[string][]*field{}}
	seen := map[*field]bool{}
	var rest []value
	for i, arg := range args {
		merged.partial = merged.partial || len(arg) > 1
		for _, c := range arg {
			merged.partial, rest = merged.partial || c.partial, append(append(rest, c.rest), c.items...)
			for f := range c.allFields() {
				if !seen[f] && !slices.ContainsFunc(args[i+1:], func(later value) bool { return later.alwaysHas(f.name) }) {
					seen[f], merged.fields[f.name] = true, append(merged.fields[f.name], f)
				}
			}
		}
	}
	merged.rest = either(rest...)
	return value{merged}
}

func flatten(v value, seen map[*collection]bool) (flat value) {
	for _, c := range v {
		if seen[c] {
			continue
		}
		seen[c] = true
		if c.isList {
			flat = append(flat, flatten(c.members(), seen)...)
		} else {
			flat = append(flat, c)
		}
	}
	return flat
}
