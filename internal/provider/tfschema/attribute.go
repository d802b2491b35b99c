package tfschema

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// The types of the collections in common use.
var (
	StringMap  = types.MapType{ElemType: types.StringType}
	StringList = types.ListType{ElemType: types.StringType}
	StringSet  = types.SetType{ElemType: types.StringType}
	Int64Map   = types.MapType{ElemType: types.Int64Type}
)

// Attribute declares one attribute. It is optional unless it is Required or Computed.
type Attribute struct {
	// Description is Markdown. The schema adds the choices, the default and RequiresReplace to it.
	Description string

	// Type is a primitive, or a list, set or map of a Type. An attribute has either this or one of the nested kinds.
	Type attr.Type
	// SingleNested makes it an object, ListNested a list of objects and MapNested a map of them.
	SingleNested, ListNested, MapNested Attributes

	Required bool
	// RequiredWithout names an attribute of the same object, and makes this one required where that is left out.
	RequiredWithout string
	// RequiredWith makes it required where that one is given.
	RequiredWith string
	// Computed alone makes it read-only. With Optional, the provider sets it unless the user does.
	Computed, Optional bool
	// Default is a string, an int, a float64, a bool, a []string or a map[string]string, as the Type calls for.
	// For SingleNested it is true, which makes an object of its attributes' defaults.
	Default any
	// RequiresReplace has a change of its meaning replace the resource. Only a top-level attribute can have it.
	RequiresReplace bool
	// InPlaceAt is the path of an attribute inside it whose change replaces nothing, despite RequiresReplace.
	InPlaceAt string
	Sensitive bool
	// WriteOnly keeps it out of the plan and the state. It needs NAME_version beside it. Attributes.WithWriteOnly makes both.
	WriteOnly bool

	// Spelling applies to a string, or to each string of a collection.
	Spelling Spelling
	// KeepEmpty says that an empty string or collection means something other than null.
	KeepEmpty bool
	// NullIsFalse says that a bool without a Default means the same when it is false as when it is left out.
	NullIsFalse bool
	// NullIsZero says the same of a whole number that is 0, and of an object whose attributes all mean the same as null.
	NullIsZero bool
	// AlwaysEqual says that a new value is no change, as with the path of a file whose hash is in another attribute.
	AlwaysEqual bool
	// LocalFiles marks a ListNested whose objects have a "source", from which the plan computes their "sha256".
	LocalFiles bool
	// APIProperty is the API's name for it, so that an error about that property can point at the attribute.
	APIProperty string

	// wasWriteOnly marks a data source's copy of a write-only attribute, which must stay out of the state too.
	wasWriteOnly bool
}

// Attributes is a table of attributes, by name.
type Attributes map[string]Attribute

// ReadOnly reports whether only the provider sets the attribute.
func (a Attribute) ReadOnly() bool { return a.Computed && !a.Optional }

// IsComputed is Computed as Terraform sees it, which is also true of an attribute with a Default.
func (a Attribute) IsComputed() bool { return a.Computed || a.Default != nil }

// WithRequiresReplace gives a copy that has RequiresReplace.
func (a Attribute) WithRequiresReplace() Attribute {
	a.RequiresReplace = true
	return a
}

// Element describes what a collection holds.
func (a Attribute) Element() Attribute {
	element := Attribute{Spelling: a.Spelling, SingleNested: a.nested(), Required: true}
	if collection, ok := a.Type.(attr.TypeWithElementType); ok {
		element.Type = collection.ElementType()
	}
	return element
}

func (a Attribute) nested() Attributes {
	switch {
	case a.ListNested != nil:
		return a.ListNested
	case a.MapNested != nil:
		return a.MapNested
	default:
		return a.SingleNested
	}
}

func (a Attribute) valueType() attr.Type {
	switch {
	case a.ListNested != nil:
		return types.ListType{ElemType: a.ListNested.ObjectType()}
	case a.MapNested != nil:
		return types.MapType{ElemType: a.MapNested.ObjectType()}
	case a.SingleNested != nil:
		return a.SingleNested.ObjectType()
	default:
		return a.Type
	}
}

// Names lists the attributes in alphabetical order.
func (as Attributes) Names() []string { return slices.Sorted(maps.Keys(as)) }

// With gives a copy with more attributes, which win over those of the same name.
func (as Attributes) With(more Attributes) Attributes {
	all := maps.Clone(as)
	maps.Copy(all, more)
	return all
}

// WithRequiresReplace gives a copy in which every attribute has RequiresReplace.
func (as Attributes) WithRequiresReplace() Attributes {
	all := Attributes{}
	for name, a := range as {
		all[name] = a.WithRequiresReplace()
	}
	return all
}

// AsReadOnly turns a resource's attributes into a data source's.
func (as Attributes) AsReadOnly() Attributes {
	if as == nil {
		return nil
	}
	readOnly := Attributes{}
	for name, a := range as {
		if a.WriteOnly {
			a.Description = "Always null, since a write-only value is never in the state."
		}
		readOnly[name] = Attribute{
			Description: a.Description, Type: a.Type,
			SingleNested: a.SingleNested.AsReadOnly(), ListNested: a.ListNested.AsReadOnly(), MapNested: a.MapNested.AsReadOnly(),
			Computed: true, Sensitive: a.Sensitive, Spelling: a.Spelling, KeepEmpty: a.KeepEmpty, wasWriteOnly: a.WriteOnly,
		}
	}
	return readOnly
}

// ObjectType is the type of an object that has these attributes.
func (as Attributes) ObjectType() types.ObjectType {
	fields := make(map[string]attr.Type, len(as))
	for name, a := range as {
		fields[name] = a.valueType()
	}
	return types.ObjectType{AttrTypes: fields}
}

// PathOf gives the path of the attribute that the API calls property, or "". A property may also be an argument's own path.
func (as Attributes) PathOf(property string) string {
	root, _, _ := strings.Cut(property, ".")
	if as.has(property) && !as[root].ReadOnly() {
		return property // Otherwise a nested attribute with the same name as the root might be found first.
	}
	for _, name := range as.Names() {
		a := as[name]
		if a.APIProperty == property && property != "" {
			return name
		}
		if inner := a.SingleNested.PathOf(property); inner != "" {
			return name + "." + inner
		}
	}
	if a, ok := as[root]; ok && !a.ReadOnly() {
		return property
	}
	return ""
}

// has reports whether a path leads to an attribute.
func (as Attributes) has(path string) bool {
	name, rest, deeper := strings.Cut(path, ".")
	a, found := as[name]
	return found && (!deeper || a.SingleNested.has(rest))
}

func joinPath(parent, name string) string { return strings.TrimPrefix(parent+"."+name, ".") }
