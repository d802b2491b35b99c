package tfconfig

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// loader builds the tree of module calls. It reads a folder once, however often that is called.
type loader struct {
	Configuration
	installed map[string]string
	modules   map[string]*Module
}

// Instance is a module as one module block calls it, or the root module.
type Instance struct {
	*Module
	dir    string
	Parent *Instance
	// Call is the parent's module block.
	Call *Block
	// Given are the values of its variables, from the call or from tfvars files.
	Given hclsyntax.Attributes
	// Children lacks the modules that could not be read.
	Children map[string]*Instance
}

// instantiate gives nil for a module that cannot be read, or that calls itself. The prefix is like "outer.inner.".
func (l *loader) instantiate(dir, prefix string, parent *Instance) *Instance {
	for caller := parent; caller != nil; caller = caller.Parent {
		if caller.dir == dir {
			return nil
		}
	}
	m, read := l.modules[dir]
	if !read {
		m = l.readModule(dir)
		l.modules[dir] = m
	}
	if m == nil {
		return nil
	}
	in := &Instance{Module: m, dir: dir, Parent: parent, Children: map[string]*Instance{}}
	for _, b := range m.Blocks {
		if b.Kind != "module" {
			continue
		}
		childDir, found := l.installed[prefix+b.Name]
		if source, _ := ConstantText(Expression(b.Attributes, "source")); !found && isLocal(source) {
			childDir, found = filepath.Join(dir, source), true
		}
		if !found {
			continue
		}
		if child := l.instantiate(childDir, prefix+b.Name+".", in); child != nil {
			child.Call, child.Given, in.Children[b.Name] = b, b.Attributes, child
		}
	}
	return in
}

func isLocal(source string) bool {
	return strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../")
}

// providerFilter tells this provider's address from others. A configuration that nowhere has the usual address
// has installed the provider under another, such as a private registry's, and then only the last part counts.
func (l *loader) providerFilter() func(source string) bool {
	for _, m := range l.modules {
		if m == nil {
			continue
		}
		for name := range m.providers {
			if m.sourceOf(name) == l.Source {
				return func(source string) bool { return source == l.Source }
			}
		}
	}
	return func(source string) bool { return path.Base(source) == path.Base(l.Source) }
}
