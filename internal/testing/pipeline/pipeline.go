// Package pipeline models pipelines for tests: it makes random ones, edits them at random, and says what a run from nothing
// would give and which runs were needless. One test drives the scheduler's rules with it, and another Terraform.
package pipeline

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// SingleKey stands in for the key of a task that is in no array.
const SingleKey = "all"

// Stage is a task or an array. Each of its tasks uploads one blob, NAME/KEY.
type Stage struct {
	Name, Job string
	// Items is nil unless it is an array with items of its own. A task's output depends on the first letter of its item only.
	Items      map[string]string
	ItemsFrom  string
	InputsFrom []string
	// Script is new with each edit of its program. Salt is new with those that change what the program makes.
	Script, Salt int
	// Constant has its program ignore its inputs.
	Constant             bool
	Wait, KeepLastOutput bool
}

// IsArray is false for a single task.
func (s *Stage) IsArray() bool { return s.Items != nil || s.ItemsFrom != "" }

// Producers names the stages that feed it.
func (s *Stage) Producers() []string {
	return slices.DeleteFunc(append(slices.Clone(s.InputsFrom), s.ItemsFrom), func(name string) bool { return name == "" })
}

// Pipeline lists stages, each after those that feed it.
type Pipeline []*Stage

// Stage gives nil if there is none of that name.
func (p Pipeline) Stage(name string) *Stage {
	if i := slices.IndexFunc(p, func(s *Stage) bool { return s.Name == name }); i >= 0 {
		return p[i]
	}
	return nil
}

func (p Pipeline) items(s *Stage) map[string]string {
	switch {
	case s.ItemsFrom != "":
		return p.items(p.Stage(s.ItemsFrom))
	case s.Items != nil:
		return s.Items
	}
	return map[string]string{SingleKey: ""}
}

// Files holds contents by name.
type Files map[string]string

// Hash is the start of a text's SHA-256, as a shell's sha256sum and cut give it.
func Hash(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }

// Digest covers the files' names and contents.
func (f Files) Digest() string {
	var listing strings.Builder
	for _, name := range slices.Sorted(maps.Keys(f)) {
		fmt.Fprintf(&listing, "%s %s\n", name, f[name])
	}
	return Hash(listing.String())
}

// Output is what a task makes.
func Output(salt int, constant bool, item string, inputs Files) string {
	digest := inputs.Digest()
	if constant {
		digest = ""
	}
	return Hash(fmt.Sprintf("%d %.1s %s", salt, item, digest))
}

// Signature covers all that a run of a task is given.
func Signature(script int, item string, inputs Files) string {
	return fmt.Sprintf("%d:%s:%s", script, item, inputs.Digest())
}

// Outcome is what a run from nothing gives. A task goes by the name of its blob.
type Outcome struct {
	Outputs    Files
	Signatures map[string]string
	Inputs     map[string]Files
}

// FromNothing runs the pipeline.
func (p Pipeline) FromNothing() Outcome {
	o := Outcome{Files{}, map[string]string{}, map[string]Files{}}
	for _, s := range p {
		for key, item := range p.items(s) {
			inputs := maps.Clone(o.Outputs)
			maps.DeleteFunc(inputs, func(name, _ string) bool {
				stage, _, _ := strings.Cut(name, "/")
				return !slices.Contains(s.InputsFrom, stage) && name != s.ItemsFrom+"/"+key
			})
			task := s.Name + "/" + key
			o.Outputs[task], o.Signatures[task], o.Inputs[task] = Output(s.Salt, s.Constant, item, inputs), Signature(s.Script, item, inputs), inputs
		}
	}
	return o
}
