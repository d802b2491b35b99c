// Package keycheck finds the keys in a configuration that a nested attribute does not have.
//
// Terraform converts each argument to its attribute's type, and that drops such a key before the provider is called.
// So this package reads the files itself. It follows each object literal to the places that use it, without computing
// any value, and reports a key that reaches one of the provider's attributes and that nothing reads.
package keycheck

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// Configuration says where a root module is, and how to read it.
type Configuration struct {
	Dir string
	// DataDir is the value of TF_DATA_DIR, if it has one.
	DataDir string
	// Tofu has .tofu files read, each in place of the .tf file of the same name.
	Tofu bool
	// Source is the provider's address.
	Source string
}

// BlockType is like {"resource", "batchhub_pool"}. The provider's own block has no Name.
type BlockType struct{ Kind, Name string }

// Schemas gives the type of each of the provider's blocks.
type Schemas map[BlockType]tftypes.Object

// Finding is a key that Terraform drops.
type Finding struct {
	// File is relative to the root module.
	File         string
	Line         int
	Key, Nearest string
	// Path names the attribute that the key is given to, from the block's argument down.
	Path []string

	column int
	block  *block
}

// Summary differs for each place, since Terraform shows only the first of the warnings that share one.
func (f Finding) Summary() string {
	return fmt.Sprintf("Unknown key %.100q in %s, line %d", f.Key, f.File, f.Line)
}

// Detail gives the cause and the remedy.
func (f Finding) Detail() string {
	return fmt.Sprintf("In %s, %s has no key %.100q, so Terraform drops it. Did you mean %q? Correct the key, or remove it.",
		f.block.address(), dotted(f.Path), f.Key, f.Nearest)
}

// Scan reads the root module and those that it calls. It passes over a module that has a file that it cannot read or parse.
func Scan(c Configuration, schemas Schemas) []Finding {
	l := newLoader(c)
	root := l.instantiate(".", "", nil)
	if root == nil {
		return nil
	}
	root.given = l.variableFiles()
	s := &scanner{schemas: schemas, isOurs: l.providerFilter(), keys: map[hcl.Range]*key{}, checked: map[visit]bool{}}
	s.scan(root)
	findings := s.findings()
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.column, b.column))
	})
	return findings
}
