package provider

import (
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"pgregory.net/rapid"
)

func TestAnyTextIsReadBackFromAnExportAsAKeyAndAsAValue(t *testing.T) {
	t.Parallel()
	pieces := rapid.SampledFrom([]string{"$", "%", "{", "}", "${", "%{", "$${", "%%{", "~", `"`, `\`, "\n", "\r",
		"\t", "\x01", "\u2028", " ", "é", "🙂", "for", "null", "true", "a", "#"})
	rapid.Check(t, func(t *rapid.T) {
		for _, parts := range rapid.SliceOfN(rapid.SliceOfN(pieces, 0, 6), 50, 50).Draw(t, "texts") {
			text := strings.Join(parts, "")
			written := hclwrite.Format(constant(tftypes.NewValue(tftypes.Map{ElementType: tftypes.String},
				map[string]tftypes.Value{text: tftypes.NewValue(tftypes.String, text)})).Bytes())
			expression, diags := hclsyntax.ParseExpression(written, "", hcl.InitialPos)
			if diags.HasErrors() {
				t.Fatalf("%s: %v", written, diags)
			}
			value, diags := expression.Value(nil)
			if diags.HasErrors() || !value.Type().HasAttribute(text) || value.GetAttr(text).AsString() != text {
				t.Fatalf("%q was written as %s, which reads as %#v %v", text, written, value, diags)
			}
		}
	})
}
