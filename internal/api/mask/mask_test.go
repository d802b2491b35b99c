package mask_test

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/mask"
)

func TestWhatIsMaskedAndWhatIsNot(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ values, text, want string }{
		"each occurrence":        {"hush", "a hush, hush hus", "a ***, *** hus"},
		"values that overlap":    {"abcdef|defghi", "<abcdefghi>", "<***>"},
		"one inside another":     {"token|token-long", "token-long token-l", "*** ***-l"},
		"a very short value":     {"abc||\n", "abc\n", "abc\n"},
		"a trailing line end":    {"hush\n", "hush!", "***!"},
		"lines, apart":           {"{\r\n  first\r\n  second\r\n}", "1: first\n2: second\n}", "1: ***\n2: ***\n}"},
		"short lines, together":  {"a\nb\nc", "a\nb\nc a", "*** a"},
		"a long word by itself":  {"Bearer 0123456789", "Bearer: 0123456789", "Bearer: ***"},
		"in JSON":                {"a\"b<c", `{"k":"a\"b\u003cc"}`, `{"k":"***"}`},
		"quoted as BusyBox does": {"it's so", `'it'"'"'s so'`, "'***'"},
	} {
		if got := string(mask.New(strings.Split(c.values, "|")).Text([]byte(c.text))); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAStreamMasksExactlyTheSecretsWhereverItIsCut(t *testing.T) {
	t.Parallel()
	runs := regexp.MustCompile(`\*+`)
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.StringMatching(`[ab]{4,7}`), 1, 3).Draw(t, "values")
		pieces := rapid.SliceOf(rapid.StringMatching(`[aabbc]{0,9}`)).Draw(t, "pieces")
		text := strings.Join(pieces, "")
		covered := []byte(text)
		for i := range text {
			for _, value := range values {
				if strings.HasPrefix(text[i:], value) {
					copy(covered[i:], strings.Repeat("*", len(value)))
				}
			}
		}
		stream := mask.Stream{Secrets: mask.New(values)}
		var got []byte
		for _, piece := range pieces {
			got = stream.Append(got, []byte(piece))
		}
		if got, want := stream.Flush(got), runs.ReplaceAll(covered, []byte(mask.Replacement)); !bytes.Equal(got, want) {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestAStreamHoldsBackOnlyTheStartOfASecret(t *testing.T) {
	t.Parallel()
	stream := mask.Stream{Secrets: mask.New([]string{"hush-hush"})}
	steps := [][]byte{stream.Append(nil, []byte("50% hu")), stream.Flush(nil), stream.Append(nil, []byte("sh-hush 60%"))}
	if got := string(bytes.Join(steps, []byte("|"))); got != "50% |hu|*** 60%" {
		t.Errorf("got %q", got)
	}
}

func BenchmarkStream(b *testing.B) {
	stream := mask.Stream{Secrets: mask.New([]string{"s3cr3t-t0ken-value", "another's $ecret"})}
	piece := bytes.Repeat([]byte("2026-01-01 step 12 of 400: reading another part of the input\n"), 1000)
	b.SetBytes(int64(len(piece)))
	for b.Loop() {
		stream.Append(nil, piece)
	}
}
