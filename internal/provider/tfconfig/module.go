package tfconfig

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Module is the content of a folder, with its override files applied.
type Module struct {
	Blocks []*Block
	named  map[BlockID]*Block
	Locals hclsyntax.Attributes
	// providers are the entries of required_providers.
	providers hclsyntax.Attributes
}

// BlockID is like {"variable", "size"} or {"resource", "batchhub_pool.main"}.
type BlockID struct{ Kind, Name string }

// Block is a top-level block, or a data source in a check block.
type Block struct {
	BlockID
	labels     []string
	Attributes hclsyntax.Attributes
	// Arguments are those that a provider's schema describes. Most kinds of block have them among their attributes.
	Arguments hclsyntax.Attributes
	Nested    hclsyntax.Blocks
	// Ours is true if it belongs to the provider that Configuration.Source names.
	Ours bool
}

// readModule gives nil unless it can read every file, since any of them might override a key or read it.
func (c Configuration) readModule(dir string) *Module {
	m := &Module{named: map[BlockID]*Block{}, Locals: hclsyntax.Attributes{}, providers: hclsyntax.Attributes{}}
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
func (m *Module) add(blocks hclsyntax.Blocks) {
	for _, source := range blocks {
		switch source.Type {
		case "locals":
			maps.Copy(m.Locals, source.Body.Attributes)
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
				maps.Copy(b.Arguments, config.Body.Attributes)
			}
		default:
			b := m.define(source, "")
			b.Arguments = b.Attributes
		}
	}
}

// define adds a block, or overrides the one of the same name. It leaves out the nested blocks of one type.
func (m *Module) define(source *hclsyntax.Block, except string) *Block {
	id := BlockID{source.Type, strings.Join(source.Labels, ".")}
	if alias, found := ConstantText(Expression(source.Body.Attributes, "alias")); found && id.Kind == "provider" {
		id.Name += "." + alias
	}
	b := m.named[id]
	if b == nil || id.Name == "" {
		b = &Block{BlockID: id, labels: source.Labels, Attributes: hclsyntax.Attributes{}, Arguments: hclsyntax.Attributes{}}
		m.named[id], m.Blocks = b, append(m.Blocks, b)
	}
	maps.Copy(b.Attributes, source.Body.Attributes)
	for _, nested := range source.Body.Blocks {
		if nested.Type != except {
			b.Nested = append(b.Nested, nested)
		}
	}
	return b
}

// Block gives nil for one that the module does not have.
func (m *Module) Block(kind, name string) *Block { return m.named[BlockID{kind, name}] }

// Type is what the block would be called in a provider's schemas.
func (b *Block) Type() BlockType {
	if len(b.labels) == 2 {
		return BlockType{b.Kind, b.labels[0]}
	}
	return BlockType{Kind: b.Kind}
}

// Address is how its module refers to it.
func (b *Block) Address() string {
	if b.Kind == "resource" {
		return b.Name
	}
	return b.Kind + "." + b.Name
}

// providerOf gives the address of the provider that a block belongs to.
func (m *Module) providerOf(b *Block) string {
	if len(b.labels) == 0 {
		return ""
	}
	name := b.labels[0]
	if b.Kind != "provider" {
		name, _, _ = strings.Cut(name, "_")
	}
	chosen := Expression(b.Attributes, "provider")
	if text, quoted := ConstantText(chosen); quoted {
		name, _, _ = strings.Cut(text, ".")
	} else if chosen != nil && len(chosen.Variables()) > 0 {
		name = chosen.Variables()[0].RootName()
	}
	return cmp.Or(m.sourceOf(name), "hashicorp/"+name)
}

// sourceOf gives the address that required_providers has for a local name, if any.
func (m *Module) sourceOf(name string) string {
	requirement := Expression(m.providers, name)
	if requirement == nil {
		return ""
	}
	pairs, _ := hcl.ExprMap(requirement) // The older form, a version alone, has no source.
	for _, pair := range pairs {
		if name, _ := ConstantText(pair.Key); name == "source" {
			source, _ := ConstantText(pair.Value)
			return strings.ToLower(source)
		}
	}
	return ""
}

func ofType(blocks hclsyntax.Blocks, blockType string) hclsyntax.Blocks {
	return slices.DeleteFunc(slices.Clone(blocks), func(b *hclsyntax.Block) bool { return b.Type != blockType })
}
