package keycheck

import (
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2"
)

// value holds the collections that an expression may give. It is empty for a string, a number, and whatever cannot be followed.
type value []*collection

// collection is an object or a list, as far as the text shows it.
type collection struct {
	isList bool
	// fields has several under one name if merge may take any of them.
	fields map[string][]*field
	// partial is true if some of the fields may be absent.
	partial bool
	items   []value
	// rest are the members whose key or index is computed.
	rest value

	// These keep a collection that many expressions share from being walked for each.
	byName                              map[string]value
	allMembers                          value
	listed, keysRead, consumed, doubted bool
}

type field struct {
	*key
	value value
}

// key is a place in a file. It has a field for each time that its module is called.
type key struct {
	name string
	at   hcl.Range
	// siblings are the fields of the literal that it is written in.
	siblings map[string][]*field
	// read is true once anything may make use of the key.
	read bool
	// doubtful is true if its object may not be meant for the attribute that it seems to reach, or not wholly.
	doubtful bool
}

func listOf(members value) value { return value{{isList: true, rest: members}} }

func mapOf(members value) value { return value{{rest: members}} }

// either joins alternatives. One of which nothing is known stays as an empty object, so that merge does not count on the others.
func either(alternatives ...value) value {
	if len(alternatives) == 1 {
		return alternatives[0]
	}
	var joined value
	seen, unknown := map[*collection]bool{}, false
	for _, v := range alternatives {
		unknown = unknown || len(v) == 0
		for _, c := range v {
			if !seen[c] {
				seen[c], joined = true, append(joined, c)
			}
		}
	}
	if unknown && len(joined) > 0 {
		joined = append(joined, &collection{})
	}
	return joined
}

// condense folds alternatives into one object and one list. Many blocks may pick from one large map, and each then costs a single step.
func condense(v value) (condensed value) {
	if len(v) <= 2 {
		return v
	}
	var objects, lists value
	var items [][]value
	var rest []value
	for _, c := range v {
		if !c.isList {
			objects = append(objects, c)
			continue
		}
		lists, rest = append(lists, c), append(rest, c.rest)
		items = append(items, make([][]value, max(0, len(c.items)-len(items)))...)
		for i, item := range c.items {
			items[i] = append(items[i], item)
		}
	}
	if objects != nil {
		condensed = merge([]value{objects})
	}
	if lists != nil {
		list := &collection{isList: true, rest: either(rest...)}
		for _, alternatives := range items {
			list.items = append(list.items, either(alternatives...))
		}
		condensed = append(condensed, list)
	}
	return condensed
}

// allFields goes by name, so that each scan gives the same findings.
func (c *collection) allFields() iter.Seq[*field] {
	return func(yield func(*field) bool) {
		for _, name := range slices.Sorted(maps.Keys(c.fields)) {
			for _, f := range c.fields[name] {
				if !yield(f) {
					return
				}
			}
		}
	}
}

func (c *collection) members() value {
	if !c.listed {
		all := append([]value{c.rest}, c.items...)
		for f := range c.allFields() {
			all = append(all, f.value)
		}
		c.allMembers, c.listed = condense(either(all...)), true
	}
	return c.allMembers
}

// members are the elements of a list, or the values of an object.
func (v value) members() value {
	var all []value
	for _, c := range v {
		all = append(all, c.members())
	}
	return either(all...)
}

// readKeys notes a use of all the keys, though not of those further down.
func (v value) readKeys() value {
	for _, c := range v {
		if !c.keysRead {
			c.keysRead = true
			for f := range c.allFields() {
				f.read = true
			}
		}
	}
	return v
}

// consume notes a use of the whole value, as by jsonencode or another provider.
func (v value) consume() {
	for _, c := range v {
		if !c.consumed {
			c.consumed = true
			value{c}.readKeys().members().consume()
		}
	}
}

// doubt marks each key in the value as doubtful.
func (v value) doubt() value {
	for _, c := range v {
		if !c.doubted {
			c.doubted = true
			for f := range c.allFields() {
				f.doubtful = true
			}
			c.members().doubt()
		}
	}
	return v
}

func (c *collection) member(name string) value {
	if v, known := c.byName[name]; known {
		return v
	}
	var found []value
	for _, f := range c.fields[name] {
		f.read, found = true, append(found, f.value)
	}
	if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(c.items) {
		found = append(found, c.items[i])
	}
	if c.rest != nil {
		found = append(found, c.rest.doubt())
	}
	if c.byName == nil {
		c.byName = map[string]value{}
	}
	c.byName[name] = condense(either(found...))
	return c.byName[name]
}

// member reads a key or an index.
func (v value) member(name string) value {
	var found []value
	for _, c := range v {
		found = append(found, c.member(name))
	}
	return either(found...)
}

// anyMember reads a key or an index that is computed.
func (v value) anyMember() value { return v.readKeys().members().doubt() }

// alwaysHas is true if each alternative is known to have the key.
func (v value) alwaysHas(name string) bool {
	return len(v) > 0 && !slices.ContainsFunc(v, func(c *collection) bool { return c.partial || c.fields[name] == nil })
}

// hasKeys is true if there is an object literal with a key, at any depth.
func (v value) hasKeys() bool {
	return slices.ContainsFunc(v, func(c *collection) bool { return len(c.fields) > 0 || c.members().hasKeys() })
}
