package tfconfig

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
)

// The kinds of file, which stand beside the kinds of block in nestedBlocks.
const (
	moduleFile    = "module file"
	variablesFile = "variables file"
)

// nestedBlocks gives the blocks that matter within each kind of body, and how many labels they have.
// JSON writes blocks and objects alike, so any other block is read as an argument.
var nestedBlocks = map[string]map[string]int{
	moduleFile: {
		"terraform": 0, "locals": 0, "import": 0, "removed": 0, "provider": 1, "variable": 1, "output": 1, "module": 1, "check": 1,
		"resource": 2, "data": 2, "ephemeral": 2, "action": 2, "list": 2,
	},
	"terraform": {"required_providers": 0},
	"variable":  {"validation": 0},
	"output":    {"precondition": 0},
	"resource":  {"lifecycle": 0},
	"module":    {"lifecycle": 0},
	"check":     {"data": 2},
	"action":    {"config": 0},
	"list":      {"config": 0},
}

// parseJSON translates a file to the native syntax, which is all that the checks know.
func parseJSON(text []byte, name, kind string) *hclsyntax.Body {
	file, diags := json.Parse(text, name)
	if diags.HasErrors() {
		return nil
	}
	return nativeBody(file.Body, kind)
}

func nativeBody(body hcl.Body, kind string) *hclsyntax.Body {
	var schema hcl.BodySchema
	for name, labels := range nestedBlocks[kind] {
		schema.Blocks = append(schema.Blocks, hcl.BlockHeaderSchema{Type: name, LabelNames: make([]string, labels)})
	}
	content, remainder, diags := body.PartialContent(&schema)
	attributes, attributeDiags := remainder.JustAttributes()
	if diags.HasErrors() || attributeDiags.HasErrors() && kind != moduleFile {
		return nil
	}
	native := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}}
	for name, attribute := range attributes {
		parse := hclsyntax.ParseTemplate
		if kind == "variable" && name == "type" || nestedBlocks[moduleFile][kind] == 2 && name == "provider" {
			parse = hclsyntax.ParseExpression // These are written without "${}".
		}
		native.Attributes[name] = &hclsyntax.Attribute{Name: name, Expr: nativeExpression(attribute.Expr, parse)}
	}
	for _, b := range content.Blocks {
		nested := nativeBody(b.Body, b.Type)
		if nested == nil {
			return nil
		}
		native.Blocks = append(native.Blocks, &hclsyntax.Block{Type: b.Type, Labels: b.Labels, Body: nested})
	}
	return native
}

func nativeExpression(e hcl.Expression, parse func([]byte, string, hcl.Pos) (hclsyntax.Expression, hcl.Diagnostics)) hclsyntax.Expression {
	at := e.Range()
	if pairs, diags := hcl.ExprMap(e); !diags.HasErrors() {
		object := &hclsyntax.ObjectConsExpr{SrcRange: at}
		for _, pair := range pairs {
			object.Items = append(object.Items,
				hclsyntax.ObjectConsItem{KeyExpr: nativeExpression(pair.Key, parse), ValueExpr: nativeExpression(pair.Value, parse)})
		}
		return object
	}
	if items, diags := hcl.ExprList(e); !diags.HasErrors() {
		tuple := &hclsyntax.TupleConsExpr{SrcRange: at}
		for _, item := range items {
			tuple.Exprs = append(tuple.Exprs, nativeExpression(item, parse))
		}
		return tuple
	}
	literal, _ := e.Value(nil) // Without a context, a string is taken as it is, so this cannot fail.
	if literal.Type() == cty.String {
		if parsed, diags := parse([]byte(literal.AsString()), at.Filename, at.Start); !diags.HasErrors() {
			return parsed
		}
	}
	return &hclsyntax.LiteralValueExpr{Val: literal, SrcRange: at}
}
