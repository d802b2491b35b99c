// Package mask hides secret values in what programs print.
package mask

import (
	"bytes"
	"cmp"
	"slices"
)

// Replacement stands for a secret, or for several that touch.
const Replacement = "***"

// Secrets holds the texts to hide. It is safe for concurrent use.
type Secrets [][]byte

// Text masks a whole text.
func (s Secrets) Text(text []byte) []byte {
	stream := Stream{Secrets: s}
	return stream.Flush(stream.Append(nil, text))
}

// Stream masks a text that comes in pieces, with the same result wherever it is cut.
type Stream struct {
	Secrets Secrets
	// held is the end of the input, for as long as it may be the start of a secret. done counts those of its bytes that have been dealt with.
	held []byte
	done int
	// masking is set if the output so far ends in a Replacement.
	masking bool
}

// Append takes the next piece, and appends to out what is now safe to show.
func (s *Stream) Append(out, piece []byte) []byte {
	if len(s.held) > 0 {
		piece = append(s.held, piece...)
	}
	settled := s.Secrets.firstUnsettled(piece)
	out = s.emit(out, piece, settled)
	s.held, s.done = bytes.Clone(piece[settled:]), s.done-settled
	return out
}

// Flush appends what has been held back. Should more input complete a secret after all, the rest of that is still masked.
func (s *Stream) Flush(out []byte) []byte {
	return s.emit(out, s.held, len(s.held))
}

// emit deals with the text up to limit, and with the whole of each secret that begins before that.
func (s *Stream) emit(out, text []byte, limit int) []byte {
	show := func(end int) {
		if end > s.done {
			out, s.done, s.masking = append(out, text[s.done:end]...), end, false
		}
	}
	for _, found := range s.Secrets.find(text) {
		if found.start >= limit || found.end <= s.done {
			continue
		}
		show(found.start)
		if !s.masking {
			out = append(out, Replacement...)
		}
		s.done, s.masking = found.end, true
	}
	show(limit)
	return out
}

type span struct{ start, end int }

// find gives every occurrence in order, overlapping ones too, so that masking one secret leaves no part of another.
func (s Secrets) find(text []byte) (spans []span) {
	for _, secret := range s {
		for from := 0; ; from++ {
			i := bytes.Index(text[from:], secret)
			if i < 0 {
				break
			}
			from += i
			spans = append(spans, span{from, from + len(secret)})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return spans
}

// firstUnsettled gives the first place from which the text is the start of a secret but not all of it, or else its length.
func (s Secrets) firstUnsettled(text []byte) int {
	first := len(text)
	for _, secret := range s {
		for i := max(0, len(text)-len(secret)+1); i < first; i++ {
			if text[i] == secret[0] && bytes.HasPrefix(secret, text[i:]) {
				first = i
			}
		}
	}
	return first
}
