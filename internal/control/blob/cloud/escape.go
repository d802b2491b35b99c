package cloud

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Keys are stored with their troublesome characters spelled out in hexadecimal, as __0x23__ for #.
// This is a stored format: a change to it would hide the objects that are in users' buckets.

// azureReserved are the characters that Azure mishandles in a blob's name, but S3 does not.
const azureReserved = "\"#%?\\\x7f"

var escapeSequence = regexp.MustCompile(`^__0x([^_]*)__`)

// escape spells out control characters, the reserved ones, and the slash of "../".
// It also spells out an underscore that would otherwise begin an escape sequence, so that no two keys collide.
// That depends on how the rest of the key is stored, which is why it works from the end.
func escape(key, reserved string) (stored string) {
	for i := len(key) - 1; i >= 0; i-- {
		plain := key[i:i+1] + stored
		_, _, ambiguous := cutEscape(plain)
		if c := key[i]; ambiguous || c < ' ' || strings.IndexByte(reserved, c) >= 0 || strings.HasSuffix(key[:i+1], "../") {
			stored = fmt.Sprintf("__%#x__%s", c, stored)
		} else {
			stored = plain
		}
	}
	return stored
}

func unescape(stored string) string {
	var key strings.Builder
	for stored != "" {
		if character, rest, found := cutEscape(stored); found {
			key.WriteRune(character)
			stored = rest
		} else {
			key.WriteByte(stored[0])
			stored = stored[1:]
		}
	}
	return key.String()
}

// cutEscape decodes the escape sequence that text begins with, if there is one.
func cutEscape(text string) (character rune, rest string, found bool) {
	if !strings.HasPrefix(text, "__") { // This spares most characters the regular expression.
		return 0, text, false
	}
	match := escapeSequence.FindStringSubmatch(text)
	if match == nil {
		return 0, text, false
	}
	code, err := strconv.ParseInt(match[1], 16, 32)
	return rune(code), text[len(match[0]):], err == nil
}
