package provider

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// reporter turns errors into diagnostics that point at an attribute where they can.
type reporter struct {
	*diag.Diagnostics
	attributes attributes
}

// invalid is a problem that only the provider can see, in the attribute at a dotted path.
func invalid(attribute, format string, args ...any) *wire.Error {
	return wire.Errorf(wire.InvalidPropertyValue, format, args...).About(attribute)
}

// locate gives the dotted path of the attribute that the API calls property, or "".
func (as attributes) locate(property string) string {
	for _, name := range slices.Sorted(maps.Keys(as)) {
		a := as[name]
		if a.property == property && property != "" {
			return name
		}
		if inner := a.object.locate(property); inner != "" {
			return name + "." + inner
		}
	}
	if root, _, _ := strings.Cut(property, "."); as[root].doc != "" && !as[root].output {
		return property
	}
	return ""
}

// addError points at the outermost attribute: Terraform finds no line for a nested one.
func (r reporter) addError(attribute, summary, detail string) {
	if root, _, _ := strings.Cut(attribute, "."); root == "" {
		r.AddError(summary, detail)
	} else {
		r.AddAttributeError(path.Root(root), summary, detail)
	}
}

// failure reports an error, if there is one, with all that the engine said about it.
func (r reporter) failure(summary string, err error) bool {
	if err == nil {
		return false
	}
	refusal, refused := errors.AsType[*wire.Error](err)
	if _, other := errors.AsType[otherEngine](err); other {
		summary = "The state belongs to another batchhub engine"
	}
	if !refused {
		r.AddError(summary, sentence(err.Error()))
		return true
	}
	detail := strings.Replace(err.Error(), refusal.Error(), refusal.Message.Value, 1)
	if wire.HasKind(err, wire.KindExists) && refusal.Code != wire.InstanceExists {
		detail += " Import it, or choose another name. Under create_before_destroy a replacement needs a new name, which name_prefix gives a pool."
	}
	if refusal.Code == wire.RegionUnavailable {
		detail += " Try again once it is back. If the outage is staged, \"batchhub fault list\" shows it."
	}
	detail += "\n\n  Code: " + string(refusal.Code)
	for _, value := range refusal.Values {
		detail += fmt.Sprintf("\n  %s: %s", value.Key, value.Value)
	}
	r.addError(r.attributes.locate(refusal.Property()), summary, sentence(detail))
	return true
}

func sentence(text string) string {
	if first, _, _ := strings.Cut(text, " "); !strings.ContainsAny(first, "_.") && text != "" {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	if strings.HasSuffix(text, ".") || strings.HasSuffix(text, "?") || strings.Contains(text, "\n") {
		return text
	}
	return text + "."
}

// problems reports what a check found. One about an attribute that is absent
// or unknown in v is an artefact of that, and the check runs again once it is known.
func (r reporter) problems(v tftypes.Value, found validate.Problems) {
	for _, problem := range found {
		at := r.attributes.locate(problem.Property())
		if at != "" && !present(valueAt(v, at)) && present(valueAt(v, at+writeOnlySuffix)) {
			at += writeOnlySuffix
		}
		if at == "" {
			r.AddError("Invalid configuration", problem.Message.Value)
		} else if present(valueAt(v, at)) {
			r.addError(at, "Invalid "+at, strings.Replace(problem.Message.Value, "for "+problem.Property(), "for "+at, 1))
		}
	}
}

// exactlyOne checks a choice between attributes. One that is unknown may turn out either way.
func (r reporter) exactlyOne(v tftypes.Value, names []string) {
	choice := strings.Join(names, " or ")
	given := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return valueAt(v, name).IsNull() })
	if len(names) > 0 && len(given) == 0 {
		r.AddError("Missing "+choice, "Give either "+choice+".")
	}
	if given = slices.DeleteFunc(given, func(name string) bool { return !valueAt(v, name).IsKnown() }); len(given) > 1 {
		r.addError(given[1], "Invalid "+given[1], "Give either "+given[0]+" or "+given[1]+", not both.")
	}
}

// misspellings reports each text or number in an object that its attribute cannot take, and whether there was one.
func (r reporter) misspellings(v tftypes.Value) bool {
	before := r.ErrorsCount()
	r.spellCheck("", attribute{object: r.attributes}, v)
	r.checkNumbers("", r.attributes.objectType(), v)
	return r.ErrorsCount() > before
}

func (r reporter) spellCheck(at string, a attribute, v tftypes.Value) {
	switch {
	case !present(v):
	case v.Type().Is(tftypes.Object{}):
		for _, name := range slices.Sorted(maps.Keys(a.object)) {
			r.spellCheck(strings.TrimPrefix(at+"."+name, "."), a.object[name], valueAt(v, name))
		}
	case a.list != nil:
		for _, element := range contents[[]tftypes.Value](v) {
			r.spellCheck(at, a.element(), element)
		}
	case a.spelling.parse == nil:
	case v.Type().Is(tftypes.String):
		if _, err := a.spelling.parse(contents[string](v)); err != nil {
			r.addError(at, "Invalid "+at, sentence(err.Error()))
		}
	default:
		for _, element := range contents[[]tftypes.Value](v) {
			r.spellCheck(at, a, element)
		}
	}
}

// firstError is for a caller that has no Terraform to show diagnostics.
func firstError(diags diag.Diagnostics) error {
	if errs := diags.Errors(); len(errs) > 0 {
		return fmt.Errorf("%s: %s", errs[0].Summary(), errs[0].Detail())
	}
	return nil
}
