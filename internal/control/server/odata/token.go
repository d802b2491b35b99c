package odata

import (
	"fmt"
	"regexp"
	"strings"
)

// tokenPattern matches a quoted text with an optional prefix such as datetime, a bare word, or punctuation.
var tokenPattern = regexp.MustCompile(`^(?:([A-Za-z]*)'((?:[^']|'')*)'|[^\s(),']+|[(),])`)

// token is a piece of a filter. The zero value marks the end of the filter.
type token struct {
	// raw is the token as it was written.
	raw    string
	quoted bool
	// prefix and text are the parts of a quoted token, such as datetime'2025-03-04'.
	prefix, text string
}

func (t token) is(word string) bool { return strings.EqualFold(t.raw, word) }

func (t token) String() string {
	if t.raw == "" {
		return "the end"
	}
	return fmt.Sprintf("%.100q", t.raw)
}

func tokenize(filter string) ([]token, error) {
	var tokens []token
	for rest := strings.TrimSpace(filter); rest != ""; {
		match := tokenPattern.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf("the quote that begins %.40q is not closed", rest)
		}
		raw := match[0]
		tokens = append(tokens, token{raw, strings.HasSuffix(raw, "'"), match[1], strings.ReplaceAll(match[2], "''", "'")})
		rest = strings.TrimSpace(rest[len(raw):])
	}
	return tokens, nil
}
