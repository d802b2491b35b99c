package autoscale

import (
	"strings"
	"time"
)

const (
	day  = 24 * time.Hour
	year = 365 * day
	// longestInterval is a little short of where time.Duration overflows.
	longestInterval = 290 * year
)

var timestampMembers = map[string]func(time.Time) int{
	"year":    time.Time.Year,
	"month":   func(t time.Time) int { return int(t.Month()) },
	"day":     time.Time.Day,
	"weekday": func(t time.Time) int { return int(t.Weekday()) },
	"hour":    time.Time.Hour,
	"minute":  time.Time.Minute,
	"second":  time.Time.Second,
}

var timeLayouts = []string{
	// W3C-DTF. Fractions of a second need no layout of their own.
	"2006", "2006-01", "2006-01-02",
	"2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z07:00", "2006-01-02T15:04", "2006-01-02T15:04:05",
	// RFC 1123, after the weekday.
	"2 Jan 2006 15:04:05 -0700", "2 Jan 2006 15:04 -0700", "2 Jan 06 15:04:05 -0700", "2 Jan 06 15:04 -0700",
}

// zoneOffsets has RFC 1123's zone names. Go would take those that it does not know for UTC.
var zoneOffsets = map[string]string{
	"GMT": "+0000", "UT": "+0000", "UTC": "+0000", "Z": "+0000",
	"EST": "-0500", "EDT": "-0400", "CST": "-0600", "CDT": "-0500",
	"MST": "-0700", "MDT": "-0600", "PST": "-0800", "PDT": "-0700",
}

// parseTime reads the argument of time(). Azure documents the empty string as its default, which is now.
func parseTime(text string, now time.Time) (time.Time, *problem) {
	words := strings.Fields(strings.ToUpper(text))
	if len(words) == 0 {
		return now, nil
	}
	if offset, ok := zoneOffsets[words[len(words)-1]]; ok {
		words[len(words)-1] = offset
	}
	plain := strings.Join(words, " ")
	for _, weekday := range []string{"", "Mon, "} {
		for _, layout := range timeLayouts {
			if moment, err := time.ParseInLocation(weekday+layout, plain, time.UTC); err == nil {
				return moment, nil
			}
		}
	}
	return time.Time{}, problemf(`%.100q is not a time. Write it like "2025-03-04T14:30:00Z" or "Tue, 04 Mar 2025 14:30:00 GMT".`, text)
}

func checkIntervalLength(nanoseconds float64) *problem {
	if limit := float64(longestInterval); nanoseconds < -limit || nanoseconds > limit {
		return problemf("The interval is longer than %d years. Use a shorter one.", longestInterval/year)
	}
	return nil
}

func shiftTimestamp(moment time.Time, span time.Duration) (value, *problem) {
	shifted := timestampValue(moment.Add(span))
	if y := shifted.moment.Year(); y < 1 || y > 9999 {
		return value{}, problemf("The timestamp is outside the years 1 to 9999. Use a shorter interval.")
	}
	return shifted, nil
}
