package keycheck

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
	modules   map[string]*module
}

// instance is a module as one module block calls it, or the root module.
type instance struct {
	*module
	dir    string
	parent *instance
	// call is the parent's module block.
	call *block
	// given are the values of its variables, from the call or from tfvars files.
	given hclsyntax.Attributes
	// children lacks the modules that could not be read.
	children map[string]*instance
	// values remembers its locals, variables and outputs, and each block's each.value.
	values map[blockID]value
}

func newLoader(c Configuration) *loader {
	return &loader{Configuration: c, installed: c.installedModules(), modules: map[string]*module{}}
}

// instantiate gives nil for a module that cannot be read, or that calls itself. The prefix is like "outer.inner.".
func (l *loader) instantiate(dir, prefix string, parent *instance) *instance {
	for caller := parent; caller != nil; caller = caller.parent {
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
	in := &instance{module: m, dir: dir, parent: parent, children: map[string]*instance{}, values: map[blockID]value{}}
	for _, b := range m.blocks {
		if b.kind != "module" {
			continue
		}
		childDir, found := l.installed[prefix+b.name]
		if source, _ := constantText(expression(b.attributes, "source")); !found && isLocal(source) {
			childDir, found = filepath.Join(dir, source), true
		}
		if !found {
			continue
		}
		if child := l.instantiate(childDir, prefix+b.name+".", in); child != nil {
			child.call, child.given, in.children[b.name] = b, b.attributes, child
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
