package keycheck

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfconfig"
)

// scanner follows every expression of a configuration. Only at the end is it known which keys nothing reads.
type scanner struct {
	schemas  Schemas
	notes    *notes
	checked  map[visit]bool
	suspects []suspect
}

type visit struct {
	collection *collection
	blockType  tfconfig.BlockType
	path       string
	// depth tells a list from its elements, which have the same path.
	depth int
}

// target is the part of a block that a value is given to.
type target struct {
	block *tfconfig.Block
	path  []string
	depth int
}

// suspect is a key that an attribute was given and does not have.
type suspect struct {
	*key
	target
	attribute tftypes.Object
}

func (s *scanner) scan(in *tfconfig.Instance) {
	top := scope{notes: s.notes, in: in}
	for name := range in.Locals {
		top.local(name)
	}
	for _, b := range in.Blocks {
		inside := top.inside(b)
		switch child := in.Children[b.Name]; {
		case b.Kind == "variable":
			top.variable(b.Name)
		case b.Kind == "output" && in.Parent != nil:
			top.output(b.Name)
		case b.Kind == "module" && child != nil:
			inside.follow(tfconfig.Expression(b.Attributes, "count"))
			s.scan(child)
		default:
			s.scanArguments(inside, b)
		}
		inside.consumeBlocks(b.Nested)
	}
}

// scanArguments checks those that this provider gets. Of the others, any key may be used.
func (s *scanner) scanArguments(inside scope, b *tfconfig.Block) {
	schema, known := s.schemas[b.Type()]
	known = known && b.Ours
	for _, name := range slices.Sorted(maps.Keys(b.Arguments)) {
		if t := schema.AttributeTypes[name]; known && t != nil {
			s.check(inside.follow(b.Arguments[name].Expr), t, target{block: b, path: []string{name}})
		} else if name != "for_each" && name != "depends_on" {
			inside.follow(b.Arguments[name].Expr).consume()
		}
	}
	for name, attribute := range b.Attributes {
		if b.Arguments[name] != attribute && name != "for_each" {
			inside.follow(attribute.Expr).consume()
		}
	}
}

func (s scope) consumeBlocks(blocks hclsyntax.Blocks) {
	for _, b := range blocks {
		for _, attribute := range b.Body.Attributes {
			s.follow(attribute.Expr).consume()
		}
		s.consumeBlocks(b.Body.Blocks)
	}
}

func (s *scanner) check(v value, t tftypes.Type, to target) {
	object, isObject := t.(tftypes.Object)
	element, isList := elementType(t)
	for _, c := range v {
		this := visit{c, to.block.Type(), dotted(to.path), to.depth}
		if s.checked[this] {
			continue
		}
		s.checked[this] = true
		switch {
		case isObject && !c.isList:
			s.checkObject(c, object, to)
		case element != nil && isList == c.isList:
			s.check(value{c}.readKeys().members(), element, target{to.block, to.path, to.depth + 1})
		default:
			value{c}.consume()
		}
	}
}

func (s *scanner) checkObject(c *collection, object tftypes.Object, to target) {
	c.rest.consume()
	for f := range c.allFields() {
		if t := object.AttributeTypes[f.name]; t != nil {
			f.read = true
			s.check(f.value, t, target{to.block, append(slices.Clip(to.path), f.name), to.depth})
		} else {
			s.suspects = append(s.suspects, suspect{f.key, to, object})
		}
	}
}

// elementType gives nil for a type that is no list, set or map.
func elementType(t tftypes.Type) (element tftypes.Type, isList bool) {
	switch t := t.(type) {
	case tftypes.List:
		return t.ElementType, true
	case tftypes.Set:
		return t.ElementType, true
	case tftypes.Map:
		return t.ElementType, false
	}
	return nil, false
}

// slipSimilarity lets two letters in six be wrong.
const slipSimilarity = 0.65

// findings has each key once. A doubtful key must look like a slip for a name that its object lacks.
func (s *scanner) findings() (findings []Finding) {
	reported := map[*key]bool{}
	for _, k := range s.suspects {
		if k.read || reported[k.key] {
			continue
		}
		nearest, similarity := nearestName(k.name, k.attribute)
		if k.doubtful && (similarity < slipSimilarity || k.siblings[nearest] != nil) {
			continue
		}
		reported[k.key] = true
		findings = append(findings, Finding{
			File: filepath.ToSlash(k.at.Filename), Line: k.at.Start.Line, column: k.at.Start.Column,
			Key: k.name, Nearest: nearest, Path: k.path, Block: k.block,
		})
	}
	return findings
}

func nearestName(name string, object tftypes.Object) (nearest string, best float64) {
	const longestCompared = 128 // The distance costs the product of both lengths.
	name = strings.ToLower(name[:min(len(name), longestCompared)])
	for _, candidate := range slices.Sorted(maps.Keys(object.AttributeTypes)) {
		if similarity := levenshtein.Similarity(name, candidate, nil); nearest == "" || similarity > best {
			nearest, best = candidate, similarity
		}
	}
	return nearest, best
}
