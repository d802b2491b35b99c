package cron

import (
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // For a machine that has no zone database, or an old one that lacks a zone.

	"github.com/agext/levenshtein"
)

// zoneNames lists the zones in Go's lib/time/zoneinfo.zip. Only these are taken, so that a name that passes a plan also loads
// on the engine. time.LoadLocation would also take "Local", any file in a machine's database, and on some machines any letter case.
//
//go:embed zones.txt
var zoneNames string

// zones keeps each zone from being read again under the engine's lock.
var zones sync.Map

// Zone finds a time zone by its IANA name. "" is UTC.
func Zone(name string) (*time.Location, error) {
	if name == "" {
		return time.UTC, nil
	}
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	if names := strings.Fields(zoneNames); !slices.Contains(names, name) {
		return nil, fmt.Errorf("%.100q is not a time zone. %s", name, suggestZone(name, names))
	}
	zone, err := time.LoadLocation(name)
	if err == nil {
		zones.Store(name, zone)
	}
	return zone, err
}

// suggestZone also compares the cities alone, for a name that lacks its continent or has the wrong one.
func suggestZone(name string, names []string) string {
	const longestCompared, leastSimilarity = 64, 0.7
	name = strings.ToLower(strings.ReplaceAll(name[:min(len(name), longestCompared)], " ", "_"))
	nearest, best := "", 2*leastSimilarity
	for _, candidate := range names {
		lower := strings.ToLower(candidate)
		whole, city := levenshtein.Similarity(name, lower, nil), levenshtein.Similarity(path.Base(name), path.Base(lower), nil)
		if similarity := city + max(whole, city*0.9); similarity > best {
			nearest, best = candidate, similarity
		}
	}
	// An abbreviation or an offset is a letter away from zones that are hours away.
	if nearest == "" || !strings.EqualFold(name, nearest) && (len(name) <= len("CEST") || strings.ContainsAny(name, "+0123456789")) {
		return `Give an IANA name, such as "Europe/Berlin", "America/New_York" or "UTC"`
	}
	return fmt.Sprintf("Did you mean %q?", nearest)
}
