package odata

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// The limits on a filter, which bound both its parsing and the work for each item.
const (
	MaxLength  = 8192
	MaxNesting = 32
)

type condition func(item reflect.Value) bool

// operators maps each comparison operator to a test of what cmp.Compare returns.
var operators = map[string]func(order int) bool{
	"eq": func(order int) bool { return order == 0 },
	"ne": func(order int) bool { return order != 0 },
	"gt": func(order int) bool { return order > 0 },
	"ge": func(order int) bool { return order >= 0 },
	"lt": func(order int) bool { return order < 0 },
	"le": func(order int) bool { return order <= 0 },
}

// ParseFilter turns a $filter into a predicate. Case is ignored everywhere, and an absent property
// fails every comparison but ne. An empty filter passes everything.
func ParseFilter[T any](filter string) (func(*T) bool, error) {
	if len(filter) > MaxLength {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", len(filter), MaxLength)
	}
	tokens, err := tokenize(filter)
	if err != nil {
		return nil, err
	}
	if len(tokens) == 0 {
		return func(*T) bool { return true }, nil
	}
	p := parser{item: reflect.TypeFor[T](), tokens: tokens}
	holds, err := p.disjunction(0)
	if err != nil {
		return nil, err
	}
	if extra := p.next(); extra.raw != "" {
		return nil, unexpected(extra, `"and" or "or"`)
	}
	return func(item *T) bool { return holds(reflect.ValueOf(item).Elem()) }, nil
}

type parser struct {
	item   reflect.Type
	tokens []token
}

func (p *parser) next() (first token) {
	if len(p.tokens) > 0 {
		first, p.tokens = p.tokens[0], p.tokens[1:]
	}
	return first
}

func (p *parser) skip(word string) bool {
	found := len(p.tokens) > 0 && p.tokens[0].is(word)
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(mark string) error {
	if found := p.next(); !found.is(mark) {
		return unexpected(found, strconv.Quote(mark))
	}
	return nil
}

func unexpected(found token, wanted string) error {
	return fmt.Errorf("%s is due where there is %s", wanted, found)
}

func (p *parser) disjunction(depth int) (condition, error) {
	return p.joinedBy("or", true, func() (condition, error) {
		return p.joinedBy("and", false, func() (condition, error) { return p.term(depth) })
	})
}

// joinedBy parses conditions that a keyword joins. The first that evaluates to decisive (true for "or", false for "and") decides the result.
func (p *parser) joinedBy(keyword string, decisive bool, readPart func() (condition, error)) (condition, error) {
	var parts []condition
	for more := true; more; more = p.skip(keyword) {
		part, err := readPart()
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return func(item reflect.Value) bool {
		return slices.ContainsFunc(parts, func(part condition) bool { return part(item) == decisive }) == decisive
	}, nil
}

func (p *parser) term(depth int) (condition, error) {
	switch {
	case p.skip("startswith"):
		return p.startsWith()
	case !p.skip("("):
		return p.comparison()
	case depth == MaxNesting:
		return nil, fmt.Errorf("its parentheses nest deeper than the limit of %d", MaxNesting)
	}
	inner, err := p.disjunction(depth + 1)
	return inner, cmp.Or(err, p.expect(")"))
}

func (p *parser) property(name token) (path, reflect.Type, error) {
	spelling := name.raw
	if name.is("lastModifiedTime") { // Batch's documentation uses this name for a task's lastModified.
		spelling = "lastModified"
	}
	steps, kind, ok := resolve(p.item, spelling)
	// Statistics cannot be filtered on, since they are gathered only for the items that pass.
	if !ok || strings.HasPrefix(wire.Fold(spelling), "stats/") {
		return nil, nil, unexpected(name, "a property of the listed objects")
	}
	return steps, kind, nil
}

func (p *parser) startsWith() (condition, error) {
	openErr := p.expect("(")
	name := p.next()
	commaErr := p.expect(",")
	prefix := p.next()
	closeErr := p.expect(")")
	steps, kind, err := p.property(name)
	if err = cmp.Or(openErr, err, commaErr, closeErr); err != nil {
		return nil, err
	}
	if kind.Kind() != reflect.String || !prefix.quoted || prefix.prefix != "" {
		return nil, fmt.Errorf("startswith takes a property that is text and a 'quoted text', not %s and %s", name, prefix)
	}
	wanted := wire.Fold(prefix.text)
	return func(item reflect.Value) bool {
		value, present := steps.valueIn(item)
		return present && strings.HasPrefix(wire.Fold(value.String()), wanted)
	}, nil
}

func (p *parser) comparison() (condition, error) {
	name, operator, literal := p.next(), p.next(), p.next()
	steps, kind, err := p.property(name)
	if err != nil {
		return nil, err
	}
	accepts := operators[wire.Fold(operator.raw)]
	if accepts == nil {
		return nil, unexpected(operator, "eq, ne, gt, ge, lt or le")
	}
	compare, wanted := comparer(kind, literal)
	if wanted == "" {
		return nil, fmt.Errorf("%s cannot be compared, as it is not a text, a whole number, a time or a flag", name)
	} else if compare == nil {
		return nil, unexpected(literal, wanted)
	}
	ifAbsent := operator.is("ne")
	return func(item reflect.Value) bool {
		if value, present := steps.valueIn(item); present {
			return accepts(compare(value))
		}
		return ifAbsent
	}, nil
}

// comparer returns a function that compares values of a type with a literal, and a description of the literals that the type takes.
// The function is nil if the literal is not one of those, and the description is "" if the type cannot be compared at all.
func comparer(kind reflect.Type, literal token) (compare func(reflect.Value) int, wanted string) {
	switch {
	case kind == timeType:
		if moment, ok := timeOf(literal); ok {
			compare = func(value reflect.Value) int { return value.Interface().(time.Time).Compare(moment) }
		}
		return compare, "a time such as datetime'2025-03-04T05:06:07Z'"
	case kind.Kind() == reflect.String:
		if text := wire.Fold(literal.text); literal.quoted && literal.prefix == "" {
			compare = func(value reflect.Value) int { return cmp.Compare(wire.Fold(value.String()), text) }
		}
		return compare, "a 'quoted text'"
	case kind.Kind() == reflect.Int:
		if number, err := strconv.ParseInt(literal.raw, 10, 64); err == nil {
			compare = func(value reflect.Value) int { return cmp.Compare(value.Int(), number) }
		}
		return compare, "a whole number"
	case kind.Kind() == reflect.Bool:
		if text := wire.Fold(literal.raw); text == "true" || text == "false" {
			compare = func(value reflect.Value) int { return cmp.Compare(strconv.FormatBool(value.Bool()), text) }
		}
		return compare, "true or false"
	}
	return nil, ""
}

// timeOf parses a time literal. One with no zone is in UTC.
func timeOf(literal token) (time.Time, bool) {
	text := literal.raw
	if literal.quoted && slices.Contains([]string{"", "datetime", "datetimeoffset"}, wire.Fold(literal.prefix)) {
		text = literal.text
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly} {
		if moment, err := time.Parse(layout, strings.ToUpper(text)); err == nil {
			return moment, true
		}
	}
	return time.Time{}, false
}
