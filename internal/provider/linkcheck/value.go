package linkcheck

import (
	"maps"
	"slices"
	"strconv"
)

// value is what the text proves of an expression: a string, an int, a bool, null, a *list, an *object, a *resource, a *module or a reference.
// It is nil if nothing is proved. Two values that are equal and not nil are sure to be the same to Terraform.
type value any

type null struct{}

// reference is a member whose value the text does not show, such as a job's id or a variable of the root module.
type reference struct {
	of   value
	name string
}

type list struct {
	items []value
	// partial is true if there may be more items, or another order.
	partial bool
}

// object is also a map, or a set of strings, in which each is its own key.
type object struct {
	fields map[string]value
	isSet  bool
}

// text converts a value as Terraform does for a string argument.
func text(v value) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case int:
		return strconv.Itoa(v), true
	}
	return "", false
}

// member reads an attribute, a key or an index.
func member(v value, name string) value {
	switch v := v.(type) {
	case *object:
		return v.fields[name]
	case *list:
		if i, err := strconv.Atoi(name); err == nil && !v.partial && i >= 0 && i < len(v.items) {
			return v.items[i]
		}
	case *module:
		return v.output(name)
	case *resource, reference:
		return reference{v, name}
	}
	return nil
}

// members gives those that are sure to be there, with their keys as a for expression has them.
func (b *budget) members(v value) (keys, items []value, partial bool) {
	switch v := v.(type) {
	case *list:
		if b.spend(len(v.items)) {
			keys = make([]value, len(v.items))
			for i := 0; i < len(keys) && !v.partial; i++ {
				keys[i] = i
			}
			return keys, v.items, v.partial
		}
	case *object:
		if b.spend(len(v.fields)) {
			for _, key := range slices.Sorted(maps.Keys(v.fields)) {
				keys, items = append(keys, key), append(items, v.fields[key])
			}
			return keys, items, false
		}
	}
	return nil, nil, true
}

func (b *budget) toSet(v value) value {
	_, items, partial := b.members(v)
	set := &object{map[string]value{}, true}
	for _, item := range items {
		key, isString := item.(string)
		if partial || !isString {
			return &list{items, true}
		}
		set.fields[key] = key
	}
	if partial {
		return nil
	}
	return set
}

func (b *budget) flatten(v value, flat *list) {
	_, items, partial := b.members(v)
	flat.partial = flat.partial || partial
	for _, item := range items {
		switch item := item.(type) {
		case *list:
			b.flatten(item, flat)
		case *object:
			if item.isSet {
				b.flatten(item, flat)
			} else {
				flat.items = append(flat.items, item)
			}
		case nil, reference: // It may be a list itself.
			flat.items, flat.partial = append(flat.items, item), true
		default:
			flat.items = append(flat.items, item)
		}
	}
}

// common is what holds of both arms of a conditional.
func (b *budget) common(x, y value) value {
	if x == y {
		return x
	}
	_, xs, _ := b.members(x)
	_, ys, _ := b.members(y)
	if _, isList := x.(*list); !isList || !b.spend(len(xs)*len(ys)) {
		return nil
	}
	return &list{slices.DeleteFunc(slices.Clone(xs), func(item value) bool { return !slices.Contains(ys, item) }), true}
}

// budget counts the steps that a scan may still take, since a few lines can describe a vast value. Once it is spent, nothing more is proved.
type budget int

func (b *budget) spend(steps int) bool {
	*b = max(*b-budget(steps), -1)
	return *b >= 0
}
