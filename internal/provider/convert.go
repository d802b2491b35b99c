package provider

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// orEmpty keeps an output list from being null, which most of Terraform's functions refuse.
func orEmpty[T any](list []T) []T {
	return append([]T{}, list...)
}

func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func orZero[T any](value *T) (inside T) {
	if value != nil {
		inside = *value
	}
	return inside
}

// mapSlice converts a list, and gives nil for an empty one.
func mapSlice[From, To any](list []From, convert func(From) To) (converted []To) {
	for _, element := range list {
		converted = append(converted, convert(element))
	}
	return converted
}

// mapPointer converts a value that may be nil.
func mapPointer[From, To any](value *From, convert func(From) To) *To {
	if value == nil {
		return nil
	}
	return new(convert(*value))
}

// timestamp gives the form that Terraform's functions read.
func timestamp(moment time.Time) *string {
	if moment.IsZero() {
		return nil
	}
	return new(moment.UTC().Format(time.RFC3339))
}

// sortedSet sorts a list and drops duplicates.
func sortedSet(list []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(list)))
}

// ignoreError is for parsing a text that validation has passed. One that is not known yet is "", and gives the zero value.
func ignoreError[T any](value T, _ error) T {
	return value
}

// durationOf reads a duration that may be absent.
func durationOf(text string) *wire.Duration {
	if text == "" {
		return nil
	}
	return new(ignoreError(wire.ParseDuration(text)))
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
	return ignoreError(wire.ParseDuration(text))
}

func mapValues[From, To any](from map[string]From, convert func(From) To) map[string]To {
	to := make(map[string]To, len(from))
	for key, value := range from {
		to[key] = convert(value)
	}
	return to
}

// trueKeys lists the keys whose value is true, in order.
func trueKeys(conditions map[string]bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(conditions)), func(text string) bool { return !conditions[text] })
}

func joinTrueKeys(conditions map[string]bool) string {
	return strings.Join(trueKeys(conditions), ", and ")
}

func timeOf(text string) time.Time { return ignoreError(time.Parse(time.RFC3339, text)) }

func timeText(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return wire.ClampTime(t).Format(time.RFC3339Nano)
}
