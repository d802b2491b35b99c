package tfschema

import (
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
)

// Reporter adds diagnostics about an object that has these attributes.
type Reporter struct {
	*diag.Diagnostics
	Attributes Attributes
}

// AddErrorAt adds an error about the attribute at a path, or about the whole object if that is "".
// It points at the top-level attribute, since Terraform finds no source line for a nested one.
func (r Reporter) AddErrorAt(at, summary, detail string) {
	if root, _, _ := strings.Cut(at, "."); root == "" {
		r.AddError(summary, detail)
	} else {
		r.AddAttributeError(path.Root(root), summary, detail)
	}
}

// AddInvalid says what is wrong with the attribute at a path.
func (r Reporter) AddInvalid(at, detail string) { r.AddErrorAt(at, "Invalid "+at, detail) }

// Sentence gives an error's text a capital and a full stop. A first word that looks like an argument or a file name keeps its case.
func Sentence(text string) string {
	if first, _, _ := strings.Cut(text, " "); !strings.ContainsAny(first, "_.") && text != "" {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	if strings.HasSuffix(text, ".") || strings.HasSuffix(text, "?") || strings.Contains(text, "\n") {
		return text
	}
	return text + "."
}

// FirstError turns diagnostics into an error, for a caller that has no Terraform to show them.
func FirstError(diags diag.Diagnostics) error {
	if errs := diags.Errors(); len(errs) > 0 {
		return fmt.Errorf("%s: %s", errs[0].Summary(), errs[0].Detail())
	}
	return nil
}
