package keycheck

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// module is the content of a folder, with its override files applied.
type module struct {
	blocks []*block
	named  map[blockID]*block
	locals hclsyntax.Attributes
	// providers are the entries of required_providers.
	providers hclsyntax.Attributes
}

// blockID is like {"variable", "size"} or {"resource", "batchhub_pool.main"}.
type blockID struct{ kind, name string }

// block is a top-level block, or a data source in a check block.
type block struct {
	blockID
	labels     []string
	attributes hclsyntax.Attributes
	// arguments are those that a provider's schema describes. Most kinds of block have them among their attributes.
	arguments hclsyntax.Attributes
	nested    hclsyntax.Blocks
}

// readModule gives nil unless it can read every file, since any of them might override a key or read it.
func (c Configuration) readModule(dir string) *module {
	m := &module{named: map[blockID]*block{}, locals: hclsyntax.Attributes{}, providers: hclsyntax.Attributes{}}
	primary, overrides, queries := c.moduleFiles(dir)
	if len(primary)+len(queries) == 0 {
		return nil
	}
	// Only "terraform query" loads query files. They come first, so that they take the place of nothing else.
	for _, name := range queries {
		if body := c.parse(name, moduleFile); body != nil {
			m.add(body.Blocks)
		}
	}
	for _, name := range append(primary, overrides...) {
		body := c.parse(name, moduleFile)
		if body == nil {
			return nil
		}
		m.add(body.Blocks)
	}
	return m
}

// add takes a second definition of anything for an override, since Terraform refuses any other.
func (m *module) add(blocks hclsyntax.Blocks) {
	for _, source := range blocks {
		switch source.Type {
		case "locals":
			maps.Copy(m.locals, source.Body.Attributes)
		case "terraform":
			for _, required := range ofType(source.Body.Blocks, "required_providers") {
				maps.Copy(m.providers, required.Body.Attributes)
			}
		case "check":
			m.add(ofType(source.Body.Blocks, "data"))
			m.define(source, "data")
		case "action", "list":
			b := m.define(source, "config")
			for _, config := range ofType(source.Body.Blocks, "config") {
				maps.Copy(b.arguments, config.Body.Attributes)
			}
		default:
			b := m.define(source, "")
			b.arguments = b.attributes
		}
	}
}

// define adds a block, or overrides the one of the same name. It leaves out the nested blocks of one type.
func (m *module) define(source *hclsyntax.Block, except string) *block {
	id := blockID{source.Type, dotted(source.Labels)}
	if alias, found := constantText(expression(source.Body.Attributes, "alias")); found && id.kind == "provider" {
		id.name += "." + alias
	}
	b := m.named[id]
	if b == nil || id.name == "" {
		b = &block{blockID: id, labels: source.Labels, attributes: hclsyntax.Attributes{}, arguments: hclsyntax.Attributes{}}
		m.named[id], m.blocks = b, append(m.blocks, b)
	}
	maps.Copy(b.attributes, source.Body.Attributes)
	for _, nested := range source.Body.Blocks {
		if nested.Type != except {
			b.nested = append(b.nested, nested)
		}
	}
	return b
}

// blockType is what the block would be called in a provider's schemas.
func (b *block) blockType() BlockType {
	if len(b.labels) == 2 {
		return BlockType{b.kind, b.labels[0]}
	}
	return BlockType{Kind: b.kind}
}

func (b *block) address() string {
	if b.kind == "resource" {
		return b.name
	}
	return b.kind + "." + b.name
}

// providerOf gives the address of the provider that a block belongs to.
func (m *module) providerOf(b *block) string {
	if len(b.labels) == 0 {
		return ""
	}
	name := b.labels[0]
	if b.kind != "provider" {
		name, _, _ = strings.Cut(name, "_")
	}
	chosen := expression(b.attributes, "provider")
	if text, quoted := constantText(chosen); quoted {
		name, _, _ = strings.Cut(text, ".")
	} else if chosen != nil && len(chosen.Variables()) > 0 {
		name = chosen.Variables()[0].RootName()
	}
	return cmp.Or(m.sourceOf(name), "hashicorp/"+name)
}

// sourceOf gives the address that required_providers has for a local name, if any.
func (m *module) sourceOf(name string) string {
	requirement := expression(m.providers, name)
	if requirement == nil {
		return ""
	}
	pairs, _ := hcl.ExprMap(requirement) // The older form, a version alone, has no source.
	for _, pair := range pairs {
		if name, _ := constantText(pair.Key); name == "source" {
			source, _ := constantText(pair.Value)
			return strings.ToLower(source)
		}
	}
	return ""
}

func ofType(blocks hclsyntax.Blocks, blockType string) hclsyntax.Blocks {
	return slices.DeleteFunc(slices.Clone(blocks), func(b *hclsyntax.Block) bool { return b.Type != blockType })
}

// expression gives nil for an attribute that is not set.
func expression(attributes hclsyntax.Attributes, name string) hclsyntax.Expression {
	if attribute := attributes[name]; attribute != nil {
		return attribute.Expr
	}
	return nil
}

func dotted(names []string) string { return strings.Join(names, ".") }
