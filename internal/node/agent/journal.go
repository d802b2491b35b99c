package agent

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
)

const journalSize = 1000

// journal is a node's own log: its latest events, in memory, so that a task costs no write. The agent's lock covers it.
type journal struct {
	events []event
	// oldest indexes the event to overwrite next, once the journal is full.
	oldest int
}

// event is about the run in dir, or about the node if dir is empty.
type event struct {
	at        time.Time
	dir, what string
}

func (j *journal) note(dir, what string) {
	if e := (event{time.Now(), dir, what}); len(j.events) < journalSize {
		j.events = append(j.events, e)
	} else {
		j.events[j.oldest] = e
		j.oldest = (j.oldest + 1) % journalSize
	}
}

// between gives the events from start to end as text. A zero end sets no limit.
func (j *journal) between(start, end time.Time) []byte {
	var text bytes.Buffer
	for _, e := range slices.Concat(j.events[j.oldest:], j.events[:j.oldest]) {
		if e.at.Before(start) || !end.IsZero() && e.at.After(end) {
			continue
		}
		subject := "the node"
		if e.dir != "" {
			subject = e.dir
		}
		fmt.Fprintln(&text, e.at.UTC().Format("2006-01-02T15:04:05.000Z"), subject, e.what)
	}
	return text.Bytes()
}

func outcome(result *agentwire.RunResult) string {
	switch {
	case result.Stopped:
		return "was stopped"
	case result.Failure != nil:
		return "did not start: " + result.Failure.Message
	case result.Signal != "":
		return "was killed by " + result.Signal
	case result.UploadFailure != nil:
		return "exited with code " + strconv.Itoa(result.ExitCode) + ". " + result.UploadFailure.Message
	case result.ExitCode != 0:
		return "exited with code " + strconv.Itoa(result.ExitCode)
	}
	return "succeeded"
}
