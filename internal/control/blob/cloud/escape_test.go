package cloud

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestEveryKeyComesBackFromItsEscapedForm(t *testing.T) {
	t.Parallel()
	pieces := rapid.SampledFrom([]string{"_", "__", "__0x", "2f", "5f", "-", "z", "..", "/", "#", `\`, "\n", "é"})
	rapid.Check(t, func(t *rapid.T) {
		key := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		for _, reserved := range []string{"", azureReserved} {
			stored := escape(key, reserved)
			if unescape(stored) != key || strings.ContainsAny(stored, reserved+"\n") || strings.Contains(stored, "../") {
				t.Fatalf("%q is stored as %q, which reads as %q", key, stored, unescape(stored))
			}
		}
	})
}
