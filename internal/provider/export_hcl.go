package provider

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/zclconf/go-cty/cty"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

// hclWriter writes the resources of an export, from their attribute tables.
type hclWriter struct {
	*references
	note func(string)
	// variables gets the declarations, and secrets the values.
	variables, secrets *hclwrite.File
	variableNames      nameSet
	// variableOf lets the same secret share one variable.
	variableOf map[string]string
}

func (x *exporter) write(ctx context.Context) *Configuration {
	w := &hclWriter{
		references: newReferences(x.resources), note: x.Note,
		variables: hclwrite.NewEmptyFile(), secrets: hclwrite.NewEmptyFile(), variableNames: nameSet{}, variableOf: map[string]string{},
	}
	head, resources := hclwrite.NewEmptyFile(), hclwrite.NewEmptyFile()
	head.Body().AppendNewBlock("terraform", nil).Body().AppendNewBlock("required_providers", nil).Body().
		SetAttributeValue("batchhub", cty.ObjectVal(map[string]cty.Value{"source": cty.StringVal(version.Source)}))
	if x.DataDir != "" {
		newBlock(head, "provider", "batchhub").SetAttributeRaw("data_dir", quote(x.DataDir))
	}
	for _, r := range x.resources {
		body := newBlock(resources, "resource", "batchhub_"+r.typeName, r.label)
		for _, argument := range w.arguments(ctx, r, "", r.attributes, r.value) {
			body.SetAttributeRaw(string(argument.Name.Bytes()), argument.Value)
		}
		if !r.moved && !x.NoImport {
			block := newBlock(resources, "import")
			block.SetAttributeRaw("to", r.address())
			block.SetAttributeRaw("id", quote(r.id))
		} else if blobs := w.inputs(r); blobs != nil {
			body.SetAttributeRaw("depends_on", hclwrite.TokensForTuple(mapSlice(blobs, func(blob *exportedResource) hclwrite.Tokens {
				return blob.address()
			})))
		}
	}
	return &Configuration{
		HCL:       slices.Concat(head.Bytes(), w.variables.Bytes(), resources.Bytes()),
		Variables: slices.Sorted(maps.Keys(w.secrets.Body().Attributes())), Secrets: w.secrets.Bytes(),
	}
}

func newBlock(file *hclwrite.File, kind string, labels ...string) *hclwrite.Body {
	file.Body().AppendNewline()
	return file.Body().AppendNewBlock(kind, labels).Body()
}

func traversal(root string, names ...string) hclwrite.Tokens {
	steps := hcl.Traversal{hcl.TraverseRoot{Name: root}}
	for _, name := range names {
		steps = append(steps, hcl.TraverseAttr{Name: name})
	}
	return hclwrite.TokensForTraversal(steps)
}

func (r *exportedResource) address(attribute ...string) hclwrite.Tokens {
	return traversal("batchhub_"+r.typeName, append([]string{r.label}, attribute...)...)
}

// arguments writes those of an object that are not as their defaults: its name, then what it needs, then the rest.
func (w *hclWriter) arguments(ctx context.Context, r *exportedResource, prefix string, as tfschema.Attributes,
	v tftypes.Value) (written []hclwrite.ObjectAttrTokens) {
	rank := func(name string) int {
		required := as[name].Required || as[name].RequiredWithout != ""
		return slices.Index([]bool{name == "name" || name == "name_prefix", holdsID(name, as[name]), required, true}, true)
	}
	for _, name := range slices.SortedFunc(maps.Keys(as), func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) }) {
		a, field := as[name], tfschema.ValueAt(v, name)
		if a.ReadOnly() || field.IsNull() || a.Default != nil && a.SemanticEquals(field, ignoreError(a.DefaultValue().ToTerraformValue(ctx))) {
			continue
		}
		written = append(written,
			hclwrite.ObjectAttrTokens{Name: hclwrite.TokensForIdentifier(name), Value: w.expression(ctx, r, prefix+name, a, v, field)})
	}
	return written
}

// expression writes v, which is the argument at a dotted path in the object holder, or an element of it.
func (w *hclWriter) expression(ctx context.Context, r *exportedResource, at string, a tfschema.Attribute, holder, v tftypes.Value) hclwrite.Tokens {
	switch {
	case a.Sensitive || !v.IsKnown():
		return w.variable(r, at, a, holder, v)
	case v.Type().Is(tftypes.Map{}) && !v.IsFullyKnown(): // The variable of each hidden value is named after its key.
		entries := tfschema.Fields(v)
		return hclwrite.TokensForObject(mapSlice(slices.Sorted(maps.Keys(entries)), func(key string) hclwrite.ObjectAttrTokens {
			return hclwrite.ObjectAttrTokens{Name: mapKey(key), Value: w.expression(ctx, r, at+"."+key, a.Element(), holder, entries[key])}
		}))
	case v.Type().Is(tftypes.Object{}):
		return hclwrite.TokensForObject(w.arguments(ctx, r, at+".", a.SingleNested, v))
	case v.Type().Is(tftypes.String):
		text := tfschema.As[string](v)
		if to, attribute := w.target(r, at, a, holder, text); to != nil {
			return to.address(attribute)
		} else if r.moved && (holdsID(at, a) || holdsResults(at)) {
			w.note(fmt.Sprintf("the copy %q refers to %q, which is not in the export", r.id, text))
		}
	}
	return literal(v, func(element tftypes.Value) hclwrite.Tokens {
		return w.expression(ctx, r, at, a.Element(), holder, element)
	})
}

// variable stands for a secret. That of a write-only argument is ephemeral, so that no saved plan holds it either.
// A registry's password and a hidden value are unknown, and get no value. The logins of one user at one server share a variable.
func (w *hclWriter) variable(r *exportedResource, at string, a tfschema.Attribute, holder, v tftypes.Value) hclwrite.Tokens {
	isPassword := !v.IsKnown() && strings.HasSuffix(at, ".password") && a.WriteOnly
	if !v.IsFullyKnown() && !isPassword {
		name := w.declareVariable(r, at, a, v)
		w.note(fmt.Sprintf("reading %s of %q needs the role %s: set variable %s to its value", at, r.id, r.readsAll, name))
		return traversal("var", name)
	}
	value := constant(v)
	if isPassword {
		value = quote(tfschema.StringAt(holder, "user_name") + " at " + tfschema.StringAt(holder, "registry_server"))
	}
	key := fmt.Sprintf("%t %s", a.WriteOnly, value.Bytes())
	if w.variableOf[key] == "" {
		name := w.declareVariable(r, at, a, v)
		w.variableOf[key] = name
		if isPassword {
			w.note(fmt.Sprintf("the engine gives out no registry's password: set variable %s to that of user %q",
				name, tfschema.StringAt(holder, "user_name")))
		} else {
			w.secrets.Body().SetAttributeRaw(name, value)
		}
	}
	return traversal("var", w.variableOf[key])
}

func (w *hclWriter) declareVariable(r *exportedResource, at string, a tfschema.Attribute, v tftypes.Value) (name string) {
	name = w.variableNames.unique(identifier(r.typeName, r.label) + "_" + identifier(at))
	body := newBlock(w.variables, "variable", name)
	body.SetAttributeRaw("type", typeConstraint(v.Type()))
	body.SetAttributeValue("sensitive", cty.True)
	if a.WriteOnly {
		body.SetAttributeValue("ephemeral", cty.True)
	}
	return name
}

// typeConstraint gives the type of a variable. For an object it is "any", which the argument then converts.
func typeConstraint(t tftypes.Type) hclwrite.Tokens {
	switch t := t.(type) {
	case tftypes.Map:
		return hclwrite.TokensForFunctionCall("map", typeConstraint(t.ElementType))
	case tftypes.List:
		return hclwrite.TokensForFunctionCall("list", typeConstraint(t.ElementType))
	case tftypes.Set:
		return hclwrite.TokensForFunctionCall("set", typeConstraint(t.ElementType))
	case tftypes.Object:
		return hclwrite.TokensForIdentifier("any")
	default:
		return hclwrite.TokensForIdentifier(strings.ToLower(strings.TrimPrefix(t.String(), "tftypes.")))
	}
}

func constant(v tftypes.Value) hclwrite.Tokens { return literal(v, constant) }

// literal writes a value, and leaves the parts of a collection or an object to element.
func literal(v tftypes.Value, element func(tftypes.Value) hclwrite.Tokens) hclwrite.Tokens {
	switch kind := v.Type(); {
	case kind.Is(tftypes.String):
		return quote(tfschema.As[string](v))
	case kind.Is(tftypes.Bool):
		return hclwrite.TokensForValue(cty.BoolVal(tfschema.As[bool](v)))
	case kind.Is(tftypes.Number):
		return hclwrite.TokensForValue(cty.NumberVal(new(tfschema.As[big.Float](v))))
	case kind.Is(tftypes.Map{}) || kind.Is(tftypes.Object{}):
		entries := tfschema.Fields(v)
		maps.DeleteFunc(entries, func(_ string, entry tftypes.Value) bool { return entry.IsNull() })
		return hclwrite.TokensForObject(mapSlice(slices.Sorted(maps.Keys(entries)), func(key string) hclwrite.ObjectAttrTokens {
			return hclwrite.ObjectAttrTokens{Name: mapKey(key), Value: element(entries[key])}
		}))
	default:
		return hclwrite.TokensForTuple(mapSlice(tfschema.As[[]tftypes.Value](v), element))
	}
}

var bareKey = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// mapKey quotes "for" too, with which a map would begin like a for expression.
func mapKey(key string) hclwrite.Tokens {
	if bareKey.MatchString(key) && key != "for" {
		return hclwrite.TokensForIdentifier(key)
	}
	return quote(key)
}

func quote(text string) hclwrite.Tokens { return hclwrite.TokensForValue(cty.StringVal(text)) }
