package provider

import (
	"fmt"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// spelling says which texts mean the same. The zero value tells all apart.
type spelling struct {
	// parse gives a text's usual form, or says what is wrong with it.
	parse    func(string) (string, error)
	foldCase bool
	choices  []string
}

var (
	anyCase  = spelling{foldCase: true}
	location = spelling{parse: func(text string) (string, error) { return wire.FoldLocation(text), nil }}
	anyLines = spelling{parse: func(text string) (string, error) { return wire.UnixLines(text), nil }}
	duration = parsedBy(wire.ParseDuration)
	// timeLimit takes Batch's endless duration to mean the same as no limit.
	timeLimit = spelling{parse: func(text string) (string, error) {
		if limit, err := wire.ParseDuration(text); err != nil || limit != wire.Unlimited {
			return limit.String(), err
		}
		return "", nil
	}}

	accountID, poolID, jobID         = parsedBy(wire.ParseAccountID), parsedBy(wire.ParsePoolID), parsedBy(wire.ParseJobID)
	taskID, arrayID                  = parsedBy(wire.ParseTaskID), parsedBy(wire.ParseArrayID)
	scheduleID, storageID, packageID = parsedBy(wire.ParseScheduleID), parsedBy(wire.ParseStorageID), parsedBy(wire.ParsePackageID)
)

func parsedBy[T fmt.Stringer](parse func(string) (T, error)) spelling {
	return spelling{foldCase: true, parse: func(text string) (string, error) {
		value, err := parse(text)
		return value.String(), err
	}}
}

func oneOf(choices ...string) spelling {
	return spelling{choices: choices, parse: func(text string) (string, error) {
		i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) })
		if i < 0 {
			return "", fmt.Errorf("%.100q is not one of: %s", text, strings.Join(choices, ", "))
		}
		return choices[i], nil
	}}
}

// usual leaves a text that does not parse as it is.
func (s spelling) usual(text string) string {
	if s.parse != nil {
		if parsed, err := s.parse(text); err == nil {
			return parsed
		}
	}
	return text
}

func (s spelling) meaning(text string) string {
	if text = s.usual(text); s.foldCase {
		return wire.Fold(text)
	}
	return text
}

// valid drops the error of parsing a text that validation has passed, or that is not known yet.
func valid[T any](value T, _ error) T {
	return value
}

// durationOf reads a duration that may be absent.
func durationOf(text string) *wire.Duration {
	if text == "" {
		return nil
	}
	return new(valid(wire.ParseDuration(text)))
}

// durationText is the inverse of durationOf.
func durationText(span *wire.Duration) string {
	if span == nil {
		return ""
	}
	return span.String()
}

// limitOf reads a time limit, which is absent where there is none.
func limitOf(text string) wire.Duration {
	if text == "" {
		return wire.Unlimited
	}
	return valid(wire.ParseDuration(text))
}
