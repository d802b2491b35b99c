package autoscale

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenClass int

const (
	endToken tokenClass = iota
	nameToken
	numberToken
	stringToken
	symbolToken
)

type token struct {
	position
	class tokenClass
	// text is as written, so a string keeps its quotes and cannot be taken for a symbol.
	text string
}

func (t token) String() string {
	switch t.class {
	case endToken:
		return "the end of the formula"
	case stringToken:
		return "a string"
	default:
		return fmt.Sprintf("%.100q", t.text)
	}
}

const (
	byteOrderMark = "\ufeff"
	curlyQuotes   = "“”„‘’"
	curlyAdvice   = `Curly quotes, which word processors put in, do not mark a string. Retype them as straight double quotes (").`
)

var (
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

	// Cf holds the invisible characters that come along with text copied from a web page.
	blankPattern  = regexp.MustCompile(`^(?:[\s\v\pZ\p{Cf}]+|//.*)+`)
	tokenPatterns = []struct {
		class   tokenClass
		pattern *regexp.Regexp
	}{
		{nameToken, regexp.MustCompile(`^\$?[\pL_][\pL\d_]*`)},
		{numberToken, regexp.MustCompile(`^(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`)},
		{stringToken, regexp.MustCompile(`^"[^"\n]*"`)},
		{symbolToken, regexp.MustCompile(`^(?:&&|\|\||[<>=!]=?|[-+*/?:;,.()])`)},
	}
)

// tokenize splits a formula into tokens, of which the last is an endToken.
func tokenize(text string) ([]token, *Error) {
	s := scanner{rest: lineEnds.Replace(strings.TrimPrefix(text, byteOrderMark)), position: position{1, 1}}
	if length := utf8.RuneCountInString(s.rest); length > MaxLength {
		for range MaxLength {
			s.step()
		}
		return nil, s.tooLong("The formula has %d characters, and the limit is %d. Remove comments or shorten names.", length, MaxLength)
	}
	var tokens []token
	for {
		// The end sits right after the last token, which is where something is missing.
		end := token{position: s.position}
		s.take(blankPattern)
		if s.rest == "" {
			return append(tokens, end), nil
		}
		next, err := s.token()
		if err != nil {
			return nil, err
		}
		tokens = append(tokens, next)
	}
}

type scanner struct {
	position
	rest string
}

func (s *scanner) step() {
	char, size := utf8.DecodeRuneInString(s.rest)
	s.rest = s.rest[size:]
	s.column++
	if char == '\n' {
		s.position = position{s.line + 1, 1}
	}
}

func (s *scanner) take(pattern *regexp.Regexp) string {
	text := pattern.FindString(s.rest)
	for range text {
		s.step()
	}
	return text
}

func (s *scanner) token() (token, *Error) {
	start := s.position
	if strings.HasPrefix(s.rest, "/*") {
		return token{}, start.syntaxErrorf("There are no block comments. Start each line of a comment with //.")
	}
	for _, candidate := range tokenPatterns {
		if text := s.take(candidate.pattern); text != "" {
			return token{position: start, class: candidate.class, text: text}, nil
		}
	}
	line, _, _ := strings.Cut(s.rest, "\n")
	return token{}, start.syntaxErrorf("%s", explainStray(line))
}

// explainStray says why no token starts the rest of a line.
func explainStray(line string) string {
	char, _ := utf8.DecodeRuneInString(line)
	switch {
	case strings.ContainsRune(curlyQuotes, char), char == '"' && strings.ContainsAny(line, curlyQuotes):
		return curlyAdvice
	case char == '"':
		return `The string is not closed. End it with " on the same line.`
	case char == '\'':
		return `Single quotes do not mark a string. Use double quotes (").`
	case char == '#':
		return "A comment starts with //, not with #."
	case char == '$':
		return "A name must follow $ at once, and start with a letter."
	case char == '&', char == '|':
		return fmt.Sprintf("%c is not an operator. Write %[1]c%[1]c.", char)
	case char == '%':
		return "% is not an operator. Write a percentage as a plain number, and a remainder as a - b * floor(a / b)."
	case char == '−', unicode.Is(unicode.Pd, char):
		return fmt.Sprintf("%c is a typographic dash. Retype it as a plain minus sign (-).", char)
	case char == utf8.RuneError, char == 0:
		return "The formula is not UTF-8 text. Save it as UTF-8."
	default:
		return fmt.Sprintf("%q has no meaning in a formula. Remove it.", char)
	}
}
