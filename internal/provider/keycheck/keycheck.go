// Package keycheck finds the keys in a configuration that a nested attribute does not have.
//
// Terraform converts each argument to its attribute's type, and that drops such a key before the provider is called.
// So this package works on the text of the files. It follows each object literal to the places that use it, without computing
// any value, and reports a key that reaches one of the provider's attributes and that nothing reads.
package keycheck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfconfig"
)

// Finding is a key that Terraform drops.
type Finding struct {
	// File is relative to the root module.
	File         string
	Line         int
	Key, Nearest string
	// Path names the attribute that the key is given to, from the block's argument down.
	Path  []string
	Block *tfconfig.Block

	column int
}

// Summary differs for each place, since Terraform shows only the first of the warnings that share one.
func (f Finding) Summary() string {
	return fmt.Sprintf("Unknown key %.100q in %s, line %d", f.Key, f.File, f.Line)
}

// Detail gives the cause and the remedy.
func (f Finding) Detail() string {
	return fmt.Sprintf("In %s, %s has no key %.100q, so Terraform drops it. Did you mean %q? Correct the key, or remove it.",
		f.Block.Address(), dotted(f.Path), f.Key, f.Nearest)
}

// Scan checks a root module and those that it calls.
func Scan(root *tfconfig.Instance, schemas Schemas) []Finding {
	if root == nil {
		return nil
	}
	s := &scanner{schemas: schemas, notes: &notes{map[hcl.Range]*key{}, map[valueID]value{}}, checked: map[visit]bool{}}
	s.scan(root)
	findings := s.findings()
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.column, b.column))
	})
	return findings
}

func dotted(names []string) string { return strings.Join(names, ".") }
