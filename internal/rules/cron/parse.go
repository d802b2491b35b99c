// Package cron says when a cron expression fires in a time zone.
package cron

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	robfig "github.com/robfig/cron/v3"
)

const (
	maxLength = 1024
	allHours  = 1<<24 - 1
	example   = `"30 2 * * MON-FRI"`
)

var shorthands = map[string]string{
	"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0",
	"@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *",
}

var fields = []struct {
	name, values string
	size         int
}{
	{"minute", "0 to 59", 60}, {"hour", "0 to 23", 24}, {"day of the month", "1 to 31", 31},
	{"month", "1 to 12 or JAN to DEC", 12}, {"day of the week", "0 to 6 or SUN to SAT", 7},
}

// term is one of a field's terms. The library also takes an empty one, and "*-5", and gives them no useful meaning.
var term = regexp.MustCompile(`^(?:[*?]|\w+(?:-\w+)?)(?:/(\d+))?$`)

// Expression is a cron expression that fires.
type Expression struct {
	// clock is asked only in UTC, about readings of a clock. In a zone, it would skip a run in spring and double one in autumn.
	clock robfig.Schedule
	// everyHour and byMinutes mark an expression that stands for a rhythm, and not for times of day.
	everyHour, byMinutes bool
}

// Parse reads the five fields of a crontab line, or a shorthand such as @daily.
func Parse(text string) (Expression, error) {
	words := strings.Fields(text)
	if line, ok := shorthands[strings.ToLower(strings.TrimSpace(text))]; ok {
		words = strings.Fields(line)
	}
	if err := checkShape(text, words); err != nil {
		return Expression{}, err
	}
	for i, word := range words {
		if err := checkField(i, word); err != nil {
			return Expression{}, err
		}
	}
	clock, err := robfig.ParseStandard(strings.Join(words, " "))
	if err != nil {
		return Expression{}, err
	}
	if clock.Next(time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return Expression{}, fmt.Errorf("%.100q never fires, since none of its months has that day. Choose another day or month", text)
	}
	return Expression{clock, clock.(*robfig.SpecSchedule).Hour&allHours == allHours, words[0][0] == '*'}, nil
}

func checkShape(text string, words []string) error {
	const five = "Give five fields: minute, hour, day of the month, month and day of the week, as in " + example
	switch {
	case len(text) > maxLength:
		return fmt.Errorf("the expression has %d bytes, and the limit is %d. Use ranges and steps in place of lists", len(text), maxLength)
	case len(words) == 0:
		return errors.New("the expression is blank. " + five)
	case strings.Contains(words[0], "TZ="):
		return fmt.Errorf("%.100q names a time zone. Give that as time_zone", text)
	case strings.EqualFold(words[0], "@every"):
		return fmt.Errorf("%.100q is an interval. Give it as recurrence_interval", text)
	case words[0][0] == '@':
		return fmt.Errorf("%.100q is not a shorthand. Use @hourly, @daily, @weekly, @monthly or @yearly", text)
	case len(words) > len(fields):
		return fmt.Errorf("%.100q has too many fields; there is none for seconds, a year or a command. %s", text, five)
	case len(words) < len(fields):
		return fmt.Errorf("%.100q has too few fields. %s", text, five)
	}
	return nil
}

// checkField parses a field by itself, since the library's errors do not say which one is wrong.
func checkField(i int, word string) error {
	field, alone := fields[i], strings.Fields("* * * * *")
	alone[i] = word
	invalid := fmt.Errorf("%.100q is not a valid %s. Use %s, in a list (a,b), a range (a-b) or with a step (*/n), or * for all",
		word, field.name, field.values)
	for part := range strings.SplitSeq(word, ",") {
		match := term.FindStringSubmatch(part)
		if match == nil {
			return invalid
		}
		if step, err := strconv.Atoi(match[1]); err == nil && step > field.size {
			return fmt.Errorf("the step in %.100q is too long, since the %s starts again after %d. For such a period, use recurrence_interval",
				word, field.name, field.size)
		}
	}
	if _, err := robfig.ParseStandard(strings.Join(alone, " ")); err != nil {
		return invalid
	}
	return nil
}
