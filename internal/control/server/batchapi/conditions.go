package batchapi

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

var conditional = []string{"If-Match", "If-None-Match", "If-Modified-Since", "If-Unmodified-Since"}

func (c *call) hasConditions() bool {
	return slices.ContainsFunc(conditional, func(name string) bool { return c.r.Header.Get(name) != "" })
}

// checkConditions compares an object's ETag and last change with each conditional header that was sent.
func (c *call) checkConditions(stamp wire.Stamp) error {
	for _, name := range conditional {
		value := c.r.Header.Get(name)
		if value == "" {
			continue
		}
		met := matchesETag(value, stamp.ETag) == (name == "If-Match")
		if strings.HasSuffix(name, "-Since") {
			since, err := http.ParseTime(value)
			if err != nil {
				return wire.Errorf(wire.InvalidHeaderValue,
					"The header %s takes a date such as %q, not %.100q.", name, http.TimeFormat, value).With("HeaderName", name)
			}
			// A header has no fraction of a second.
			met = stamp.LastModified.Truncate(time.Second).After(since) == (name == "If-Modified-Since")
		}
		if !met {
			return wire.Errorf(wire.ConditionNotMet, "The condition %s is not met: the object has the tag %s, and last changed on %s. Read it again.",
				name, stamp.ETag, stamp.LastModified.Format(http.TimeFormat)).With("HeaderName", name)
		}
	}
	return nil
}

func matchesETag(list, tag string) bool {
	return slices.ContainsFunc(strings.Split(list, ","), func(listed string) bool {
		listed = strings.Trim(strings.TrimPrefix(strings.TrimSpace(listed), "W/"), `"`)
		return listed == "*" || listed == tag
	})
}
