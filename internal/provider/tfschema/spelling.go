package tfschema

import (
	"fmt"
	"slices"
	"strings"
)

// Spelling says which strings are valid, and which mean the same. The zero value takes any, and tells all apart.
type Spelling struct {
	// Parse gives a string's normal form, or says what is wrong with it.
	Parse func(string) (string, error)
	// FoldCase makes strings equal that differ only in letter case.
	FoldCase bool
	// Choices are listed in the attribute's description. OneOf sets them.
	Choices []string
}

// AnyCase ignores letter case.
var AnyCase = Spelling{FoldCase: true}

// ParsedBy takes what a parser takes, in any letter case. The normal form is the parsed value's String.
func ParsedBy[T fmt.Stringer](parse func(string) (T, error)) Spelling {
	return Spelling{FoldCase: true, Parse: func(text string) (string, error) {
		value, err := parse(text)
		return value.String(), err
	}}
}

// OneOf takes each of the choices, in any letter case.
func OneOf(choices ...string) Spelling {
	return Spelling{Choices: choices, Parse: func(text string) (string, error) {
		i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) })
		if i < 0 {
			return "", fmt.Errorf("%.100q is not one of: %s", text, strings.Join(choices, ", "))
		}
		return choices[i], nil
	}}
}

// Normalize gives a string's normal form. It leaves one that does not parse as it is.
func (s Spelling) Normalize(text string) string {
	if s.Parse != nil {
		if parsed, err := s.Parse(text); err == nil {
			return parsed
		}
	}
	return text
}

func (s Spelling) comparisonKey(text string) string {
	if s.FoldCase {
		return strings.ToLower(s.Normalize(text))
	}
	return s.Normalize(text)
}
