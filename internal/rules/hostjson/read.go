// Package hostjson reads a task hub's settings from an Azure Functions host.json, and writes them as one.
package hostjson

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// File is a host.json. Its zero value holds no setting.
type File struct {
	text string
	// settings holds the members that the file sets, by the names of wire.HubSettings' JSON properties.
	settings map[string]*hujson.ObjectMember
}

// Parse finds the settings in the layout of any version of Functions. It does not check their values, since the profile may not use them.
func Parse(text string) (File, error) {
	f := File{text: strings.TrimPrefix(text, "\uFEFF")}
	if strings.TrimSpace(f.text) == "" {
		return f, errors.New("it is empty. Give the text of a host.json, or leave it out")
	}
	root, err := hujson.Parse([]byte(f.text + "\n")) // The parser wants a last comment to end its line.
	if err != nil {
		return f, fmt.Errorf("%s. It must be JSON, in which comments and trailing commas are allowed", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	top, ok := root.Value.(*hujson.Object)
	if !ok {
		return f, errors.New("a host.json is one JSON object, in braces. Give the file's text, and not its name")
	}
	section := func(parent *hujson.Object, name string) *hujson.Object {
		found := member(parent, name)
		if found == nil {
			return nil
		}
		object, ok := found.Value.Value.(*hujson.Object)
		if !ok {
			err = cmp.Or(err, fmt.Errorf("%s: it must be an object, in braces", f.position(found)))
		}
		return object
	}
	hub := cmp.Or(section(section(top, "extensions"), "durableTask"), section(top, "durableTask"))
	storage := section(hub, "storageProvider")
	f.settings = map[string]*hujson.ObjectMember{
		"profile":                            member(storage, "type"),
		"partitionCount":                     cmp.Or(member(storage, "partitionCount"), member(hub, "partitionCount")),
		"maxConcurrentActivityFunctions":     member(hub, "maxConcurrentActivityFunctions"),
		"maxConcurrentOrchestratorFunctions": member(hub, "maxConcurrentOrchestratorFunctions"),
		"maxEntityOperationBatchSize":        member(hub, "maxEntityOperationBatchSize"),
		"functionTimeout":                    member(top, "functionTimeout"),
		"cacheEnabled":                       member(hub, "extendedSessionsEnabled"),
		"cacheIdleTimeout":                   member(hub, "extendedSessionIdleTimeoutInSeconds"),
		"cacheSizeMB":                        member(storage, "instanceCacheSizeMB"),
		"cacheOrchestrationCursors":          member(storage, "cacheOrchestrationCursors"),
	}
	return f, err
}

// member finds an object's member, ignoring case, and takes the last of several. A null or blank one counts as absent.
func member(object *hujson.Object, name string) *hujson.ObjectMember {
	if object == nil {
		return nil
	}
	for _, m := range slices.Backward(object.Members) {
		if !strings.EqualFold(textOf(m.Name), name) {
			continue
		}
		if m.Value.Value.Kind() == 'n' || textOf(m.Value) == "" {
			return nil
		}
		return &m
	}
	return nil
}

// textOf returns a value as the Functions host sees it: 100 and "100" are the same.
func textOf(v hujson.Value) string {
	if literal, ok := v.Value.(hujson.Literal); ok {
		return strings.TrimSpace(literal.String())
	}
	return string(hujson.Value{Value: v.Value}.Pack())
}

func (f File) position(m *hujson.ObjectMember) string {
	return fmt.Sprintf("line %d, %s", 1+strings.Count(f.text[:m.Name.StartOffset], "\n"), textOf(m.Name))
}

// Where gives the line and the key that set a property, or "".
func (f File) Where(property string) string {
	if m := f.settings[property]; m != nil {
		return f.position(m)
	}
	return ""
}

// Settings reads the settings that a profile uses. An empty profile means the one that the file names.
// A value that cannot be read is left out, and reported as a problem with its property.
func (f File) Settings(profile wire.HubProfile) (wire.HubSettings, []*wire.Error) {
	r := &reader{File: f}
	if profile == "" {
		profile = *cmp.Or(read(r, "profile", parseProfile), new(wire.AzureStorage))
	}
	s := wire.HubSettings{
		Profile:          profile,
		MaxActivities:    read(r, "maxConcurrentActivityFunctions", parseCount),
		MaxOrchestrators: read(r, "maxConcurrentOrchestratorFunctions", parseCount),
		MaxEntityBatch:   read(r, "maxEntityOperationBatchSize", parseCount),
		FunctionTimeout:  read(r, "functionTimeout", parseTimeSpan),
	}
	switch profile {
	case wire.AzureStorage:
		s.PartitionCount = read(r, "partitionCount", parseCount)
		s.CacheEnabled = read(r, "cacheEnabled", parseBool)
		s.CacheIdleTimeout = read(r, "cacheIdleTimeout", parseSeconds)
	case wire.Netherite:
		s.PartitionCount = read(r, "partitionCount", parseCount)
		s.CacheSizeMB = read(r, "cacheSizeMB", parseCount)
		s.CacheCursors = read(r, "cacheOrchestrationCursors", parseBool)
	default:
	}
	return s, r.problems
}

type reader struct {
	File
	problems []*wire.Error
}

func read[T any](r *reader, property string, parse func(string) (T, error)) *T {
	m := r.settings[property]
	if m == nil {
		return nil
	}
	text := textOf(m.Value)
	value, err := parse(text)
	if err == nil {
		return &value
	}
	if len(text) > 2 && text[0] == '%' && text[len(text)-1] == '%' {
		err = errors.New("stands for an app setting, and a hub has none. Put its value in its place")
	}
	r.problems = append(r.problems, wire.Errorf(wire.InvalidPropertyValue, "%.100q %v.", text, err).About(property))
	return nil
}
