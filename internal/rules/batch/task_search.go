package batch

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Candidate is a task that a listing has read, or that a search has yet to match.
type Candidate struct {
	Key      string
	Template int64
	// Data is its record. A task that has none has its item's value instead.
	Data []byte
	item string
}

// SearchScope is what a listing or a search needs of a job, so that it can find and match tasks without holding the State.
type SearchScope struct {
	Job    int64
	Counts wire.TaskCounts
	// displayNames is keyed by template, since a task that has a template does not store its display name.
	displayNames map[int64]string
	replacements int
	unstored
}

// SearchScope prepares a search of a job's tasks.
func (s *State) SearchScope(id wire.JobID) (SearchScope, error) {
	j, err := s.job(id)
	if err != nil {
		return SearchScope{}, err
	}
	scope := SearchScope{Job: j.Serial, Counts: j.counts, displayNames: map[int64]string{}, replacements: j.replacements, unstored: j.unstored()}
	for serial, shared := range j.templates {
		if shared.Spec.DisplayName != "" {
			scope.displayNames[serial] = shared.Spec.DisplayName
		}
	}
	return scope, nil
}

// Matcher returns a function that reports whether a task's name, display name or item has the text.
func (scope SearchScope) Matcher(match wire.Match) func(Candidate) bool {
	quoted := encode(match.String())
	asStored := quoted[1 : len(quoted)-1]
	return func(c Candidate) bool {
		if strings.Contains(c.Key, match.String()) || match.In(scope.displayNames[c.Template]) {
			return true
		}
		if c.Data == nil {
			return match.In(c.item)
		}
		if !bytes.Contains(bytes.ToLower(c.Data), asStored) { // This rules out most tasks, at a fraction of the cost of decoding them.
			return false
		}
		var t searchedFields
		if json.Unmarshal(c.Data, &t) != nil {
			return true // DecodeTasks then reports the damaged record.
		}
		return match.In(t.Spec.DisplayName, itemValue(t.Item, t.Array, t.Spec.EnvironmentSettings))
	}
}

// searchedFields is the part of a task's record that a search decodes.
type searchedFields struct {
	Spec struct {
		DisplayName         string           `json:"displayName"`
		EnvironmentSettings []wire.NameValue `json:"environmentSettings"`
	} `json:"spec"`
	Item  wire.Item `json:"item"`
	Array int64     `json:"array"`
}

// itemValue gives the item of an array's task. One that version 0.1.0 stored whole has it only as a variable.
func itemValue(item wire.Item, array int64, variables []wire.NameValue) string {
	i := slices.IndexFunc(variables, func(v wire.NameValue) bool { return v.Name == wire.ItemVariable })
	if item.Value == "" && array != 0 && i >= 0 {
		return variables[i].Value
	}
	return item.Value
}
