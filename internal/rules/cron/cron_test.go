package cron

import (
	"strings"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestRunsAcrossChangesOfTheClocks(t *testing.T) {
	const berlin, spring, autumn = "Europe/Berlin", "2027-03-28T01:20:00+01:00", "2027-10-31T02:20:00+02:00"
	for name, c := range map[string]struct{ cron, zone, after, want string }{
		"a skipped time runs at the change":    {"30 2 * * *", berlin, spring, "28 03:00+0200, 29 02:30+0200"},
		"skipped times run once between them":  {"0,30 2,3 * * *", berlin, spring, "28 03:00+0200, 28 03:30+0200, 29 02:00+0200"},
		"a repeated time runs once":            {"30 2 * * *", berlin, autumn, "31 02:30+0200, 01 02:30+0100"},
		"also when asked between the two":      {"30 2 * * *", berlin, "2027-10-31T02:10:00+01:00", "01 02:30+0100"},
		"quarters keep their rhythm in spring": {"*/15 * * * *", berlin, spring, "28 01:30+0100, 28 01:45+0100, 28 03:00+0200, 28 03:15+0200"},
		"quarters keep their rhythm in autumn": {"*/15 * * * *", berlin, autumn, "31 02:30+0200, 31 02:45+0200, 31 02:00+0100, 31 02:15+0100"},
		"so do those of some hours":            {"*/30 0-5 * * *", berlin, autumn, "31 02:30+0200, 31 02:00+0100, 31 02:30+0100, 31 03:00+0100"},
		"hours keep their rhythm in spring":    {"30 * * * *", berlin, spring, "28 01:30+0100, 28 03:30+0200"},
		"hours keep their rhythm in autumn":    {"30 * * * *", berlin, autumn, "31 02:30+0200, 31 02:30+0100, 31 03:30+0100"},
		"a skipped midnight":                   {"@daily", "America/Sao_Paulo", "2018-11-03T12:00:00Z", "04 01:00-0200, 05 00:00-0200"},
		"a change of half an hour":             {"15 2 * * *", "Australia/Lord_Howe", "2027-10-02T00:00:00Z", "03 02:30+1100, 04 02:15+1100"},
		"a skipped day":                        {"0 9 * * *", "Pacific/Apia", "2011-12-29T12:00:00-10:00", "31 00:00+1400, 31 09:00+1400"},
		"eight years between leap days":        {"0 0 29 2 *", "", "2096-03-01T00:00:00Z", "29 00:00+0000"},
		"either of two kinds of day":           {"0 0 13 * fri", "", "2027-01-07T00:00:00Z", "08 00:00+0000, 13 00:00+0000, 15 00:00+0000"},
	} {
		e, zone, at := must(Parse(c.cron)), must(Zone(c.zone)), must(time.Parse(time.RFC3339, c.after))
		var got []string
		for range strings.Split(c.want, ", ") {
			at = e.Next(at, zone)
			got = append(got, at.In(zone).Format("02 15:04-0700"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestADailyTimeRunsOnceOnEachDayOfAYearInEveryZone(t *testing.T) {
	e := must(Parse("30 2 * * *"))
	for name := range strings.FieldsSeq(zoneNames) {
		zone := must(Zone(name))
		at := time.Date(2039, time.December, 31, 12, 0, 0, 0, zone)
		if _, change := at.ZoneBounds(); change.IsZero() {
			continue
		}
		for day := 1; day <= 366; day++ {
			if at = e.Next(at, zone); at.In(zone).YearDay() != day {
				t.Fatalf("in %s, run %d is at %s", name, day, at.In(zone))
			}
		}
	}
}

func TestLatestIsTheLastRunThatNextReaches(t *testing.T) {
	zone := must(Zone("Europe/Berlin"))
	for _, text := range []string{"*/15 * * * *", "30 2 * * *", "* 2 * 10 SUN"} {
		e := must(Parse(text))
		due := e.Next(time.Date(2027, time.October, 30, 0, 0, 0, 0, time.UTC), zone)
		for now, want := due, due; now.Sub(due) < 30*time.Hour; now = now.Add(450 * time.Second) {
			for !e.Next(want, zone).After(now) {
				want = e.Next(want, zone)
			}
			if got := e.Latest(due, now, zone); !got.Equal(want) {
				t.Fatalf("%s at %s: got %s, want %s", text, now, got, want)
			}
		}
	}
}

func TestMistakesAreRefusedWithARemedy(t *testing.T) {
	wantError := func(text string, err error, want string) {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q: got %v, want %q", text, err, want)
		}
	}
	for text, want := range map[string]string{
		" ": "is blank", "0 2 * *": "too few fields", "0 0 2 * * ?": "none for seconds", "TZ=UTC": "as time_zone",
		"CRON_TZ=UTC 0 2 * * *": "as time_zone", "@every 1h": "as recurrence_interval", "@reboot": "Use @hourly",
		"60 * * * *": "not a valid minute. Use 0 to 59", "0 24 * * *": "not a valid hour", "0 0 L * *": "not a valid day of the month",
		"0 0 * * 7": "0 to 6 or SUN to SAT", ", * * * *": "not a valid minute", "*-5 * * * *": "not a valid minute",
		"*/0 * * * *": "not a valid minute", "*/90 * * * *": "use recurrence_interval", "0 0 30 2 *": "never fires",
		"0 0 31 APR,JUN *": "never fires", strings.Repeat("1,", maxLength): "the limit is",
	} {
		_, err := Parse(text)
		wantError(text, err, want)
	}
	for name, want := range map[string]string{
		"Europe/Berln": `"Europe/Berlin"?`, "europe/london": `"Europe/London"?`, "New York": `"America/New_York"?`, "utc": `"UTC"?`,
		"Europe/Tokyo": `"Asia/Tokyo"?`, "Local": "IANA name", "CEST": "IANA name", "GMT+2": "IANA name", "../etc/passwd": "IANA name",
	} {
		_, err := Zone(name)
		wantError(name, err, want)
	}
}
