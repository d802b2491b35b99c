package wire

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strings"
	"time"

	iso8601 "github.com/sosodev/duration"
)

// Duration is a span of time, written in ISO 8601 on the wire.
type Duration time.Duration

// Unlimited stands for Batch's "no limit", whose text overflows time.Duration.
const Unlimited = Duration(math.MaxInt64)

const (
	unlimitedText = "P10675199DT2H48M5.4775807S"
	day           = 24 * time.Hour
	// Anything longer is read as Unlimited, which keeps deadlines from overflowing.
	longestLimit = 100 * 365 * day
)

var goDuration = regexp.MustCompile(`(?i)^(\d+(\.\d+)?(ns|us|ms|s|m|h))+$`)

// ParseDuration reads Go's form (90s) or ISO 8601 (PT1M30S).
func ParseDuration(text string) (Duration, error) {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "P") { // Every task's result has several of those.
		if span, err := time.ParseDuration(strings.ToLower(text)); err == nil && span >= 0 {
			return capped(span), nil
		} else if goDuration.MatchString(text) {
			return Unlimited, nil // It is well formed, so it has overflowed.
		}
	}
	parts, err := iso8601.Parse(strings.ToUpper(text))
	if err != nil || parts.Negative || !strings.ContainsAny(text, "0123456789") {
		return 0, fmt.Errorf("%q is not a duration; write it like 90s, 1h30m, PT1M30S or P7D", text)
	}
	days := parts.Years*365 + parts.Months*31 + parts.Weeks*7 + parts.Days
	if days*24+parts.Hours+parts.Minutes/60+parts.Seconds/3600 > longestLimit.Hours() {
		return Unlimited, nil
	}
	return capped(parts.ToTimeDuration()), nil
}

var ageInDays = regexp.MustCompile(`(?i)^(\d+(?:\.\d+)?)d(.*)$`)

// ParseAge reads what ParseDuration does, and days as well: 30d, 1d12h. An age beyond 100 years is read as 100 years.
func ParseAge(text string) (time.Duration, error) {
	days, rest := "0", text
	if parts := ageInDays.FindStringSubmatch(strings.TrimSpace(text)); parts != nil {
		days, rest = parts[1], cmp.Or(parts[2], "0s")
	}
	whole, daysErr := ParseDuration("P" + days + "D")
	span, err := ParseDuration(rest)
	if daysErr != nil || err != nil {
		return 0, fmt.Errorf("%q is not a duration; write it like 30d, 12h or 1d12h", text)
	}
	return min(min(time.Duration(whole), longestLimit)+min(time.Duration(span), longestLimit), longestLimit), nil
}

func capped(span time.Duration) Duration {
	if span > longestLimit {
		return Unlimited
	}
	return Duration(span)
}

// After is the moment d after start, and at most LastTime. For Unlimited it is always LastTime.
func (d Duration) After(start time.Time) time.Time {
	if end := start.Add(time.Duration(d)); d != Unlimited && end.Before(LastTime) {
		return end
	}
	return LastTime
}

// String gives the ISO 8601 form. A negative span, which a clock that is set back can measure, is written as zero.
func (d Duration) String() string {
	// One division gives the float that prints as the exact decimal. Java refuses more than nine fraction digits.
	return d.format(func(span time.Duration) float64 { return float64(span) / float64(time.Second) })
}

// digestText is String as digests have it, which must never change. Some fractions have rounding noise, as in PT1.1179999999999999S.
func (d Duration) digestText() string { return d.format(time.Duration.Seconds) }

func (d Duration) format(inSeconds func(time.Duration) float64) string {
	if d == Unlimited {
		return unlimitedText
	}
	span := time.Duration(max(0, d))
	parts := iso8601.Duration{
		Days:    float64(span / day),
		Hours:   float64(span % day / time.Hour),
		Minutes: float64(span % time.Hour / time.Minute),
		Seconds: inSeconds(span % time.Minute),
	}
	return parts.String()
}

// InTicks cuts a measured span to Batch's unit of 100 ns, which is seven fraction digits.
func (d Duration) InTicks() Duration { return d - d%100 }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) {
	return []byte(d.String()), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := ParseDuration(string(text))
	if err != nil {
		// The JSON decoder adds the property's name to this type of error alone.
		return &json.UnmarshalTypeError{Value: fmt.Sprintf("%q", text), Type: reflect.TypeFor[Duration]()}
	}
	*d = parsed
	return nil
}
