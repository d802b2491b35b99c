package hostjson

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// The errors here continue a sentence that begins with the value.

const noTimeout = "-1"

var providerTypes = map[wire.HubProfile]string{wire.AzureStorage: "AzureStorage", wire.Netherite: "Netherite", wire.MSSQL: "mssql"}

func parseProfile(text string) (wire.HubProfile, error) {
	for profile, name := range providerTypes {
		if strings.EqualFold(text, name) {
			return profile, nil
		}
	}
	return "", errors.New("has no profile here. Use AzureStorage, Netherite or mssql")
}

var wholeNumber = regexp.MustCompile(`^([+-]?\d+)(\.0)?$`)

// parseCount refuses 1.000, which may mean a thousand.
func parseCount(text string) (int, error) {
	if parts := wholeNumber.FindStringSubmatch(text); parts != nil {
		if count, err := strconv.ParseInt(parts[1], 10, 32); err == nil {
			return int(count), nil
		}
		return 0, fmt.Errorf("is out of range. No setting takes more than %d", math.MaxInt32)
	}
	return 0, errors.New("is not a whole number. Write it in digits alone, such as 10")
}

func parseBool(text string) (bool, error) {
	if on := strings.EqualFold(text, "true"); on || strings.EqualFold(text, "false") {
		return on, nil
	}
	return false, errors.New("is neither true nor false. Write one of those")
}

func parseSeconds(text string) (wire.Duration, error) {
	seconds, err := parseCount(text)
	return wire.Duration(max(0, seconds)) * wire.Duration(time.Second), err
}

// timeSpan matches a .NET TimeSpan: days alone, or [d.]hh:mm[:ss[.fffffff]].
var timeSpan = regexp.MustCompile(`^(?:(\d{1,8})|(?:(\d{1,8})\.)?([01]?\d|2[0-3]):([0-5]?\d)(?::([0-5]?\d(?:\.\d{1,9})?))?)$`)

// parseTimeSpan refuses 24:00:00, which .NET reads as 24 days, though its author most likely meant 24 hours.
func parseTimeSpan(text string) (wire.Duration, error) {
	if text == noTimeout {
		return wire.Unlimited, nil
	}
	parts := timeSpan.FindStringSubmatch(text)
	if parts == nil {
		return 0, errors.New(`is not a time span. Write "00:10:00" for ten minutes, "1.00:00:00" for 24 hours, or "-1" for no limit`)
	}
	return wire.ParseDuration(fmt.Sprintf("P0%sDT0%sH0%sM0%sS", parts[1]+parts[2], parts[3], parts[4], parts[5]))
}

func formatTimeSpan(limit wire.Duration) string {
	if limit == wire.Unlimited {
		return noTimeout
	}
	const day = 24 * time.Hour
	span := time.Duration(limit)
	clock := time.Time{}.Add(span % day).Format("15:04:05.9999999")
	if span < day {
		return clock
	}
	return fmt.Sprintf("%d.%s", span/day, clock)
}
