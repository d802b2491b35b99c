package mask

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Anything shorter turns up in ordinary output, where masking it would garble the text and give the secret away.
const (
	shortestLine = 4
	shortestWord = 8
)

// New lists the ways in which values get printed: whole, by the line, or split into words by a shell, each either plain or quoted.
func New(values []string) Secrets {
	var parts []string
	for _, value := range values {
		lines := strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\r' })
		for _, line := range append(lines, value) {
			if line = strings.TrimSpace(line); len(line) >= shortestLine {
				parts = append(parts, line)
			}
		}
		parts = append(parts, slices.DeleteFunc(strings.Fields(value), func(word string) bool { return len(word) < shortestWord })...)
	}
	var texts []string
	for _, part := range parts {
		texts = append(texts, spellings(part)...)
	}
	slices.Sort(texts)
	var secrets Secrets
	for _, text := range slices.Compact(texts) {
		secrets = append(secrets, []byte(text))
	}
	return secrets
}

var doubleQuoted = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")

// spellings gives a text as it appears between each kind of quotes.
func spellings(text string) []string {
	inJSON, _ := json.Marshal(text) // A string always encodes.
	return []string{
		text,
		strings.ReplaceAll(text, `'`, `'\''`),  // bash and zsh
		strings.ReplaceAll(text, `'`, `'"'"'`), // dash and BusyBox
		doubleQuoted.Replace(text),             // export -p
		dollarQuoted(text, false), dollarQuoted(text, true),
		string(inJSON[1 : len(inJSON)-1]),
	}
}

// dollarQuoted is bash's $'...', which it uses for what it cannot print. In the C locale that includes all beyond ASCII.
func dollarQuoted(text string, asciiOnly bool) string {
	const special, letters = "\a\b\x1b\f\n\r\t\v\\'", `abEfnrtv\'`
	var quoted []byte
	for _, c := range []byte(text) {
		switch i := strings.IndexByte(special, c); {
		case i >= 0:
			quoted = append(quoted, '\\', letters[i])
		case c < ' ' || c == 0x7f || c > 0x7f && asciiOnly:
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	return string(quoted)
}
