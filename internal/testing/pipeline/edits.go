package pipeline

import (
	"fmt"
	"maps"
	"slices"
)

const mostStages = 6

// Editor makes a random pipeline, and changes it as a user might.
type Editor struct {
	Pipeline
	// Draw gives a random number from 0 up to n, which is left out.
	Draw func(n int) int
	// Jobs names those that stages may be in.
	Jobs []string
	// count makes each name, script and item new.
	count int
}

// Pick chooses one of some options.
func Pick[T any](e *Editor, options []T) T { return options[e.Draw(len(options))] }

func (e *Editor) next() int {
	e.count++
	return e.count
}

func (e *Editor) oneIn(n int) bool { return e.Draw(n) == 0 }

func (e *Editor) newItem() string { return fmt.Sprintf("%c%d", 'a'+e.Draw(3), e.next()) }

// AddStage adds a random stage at the end.
func (e *Editor) AddStage() {
	s := &Stage{Name: fmt.Sprint("s", e.next()), Job: Pick(e, e.Jobs), Script: e.next()}
	s.Constant, s.Wait, s.KeepLastOutput = e.oneIn(5), e.oneIn(4), e.oneIn(3)
	earlier := e.Pipeline
	e.Pipeline = append(e.Pipeline, s)
	switch kind := e.Draw(5); {
	case len(earlier) == 0 || kind == 0:
		s.Items = map[string]string{}
		for range 1 + e.Draw(3) {
			s.Items[fmt.Sprint("k", e.Draw(5))] = e.newItem()
		}
	case kind <= 2:
		s.ItemsFrom = e.anArray(earlier)
	}
	e.wire(s, earlier)
}

func (e *Editor) anArray(among Pipeline) string {
	return Pick(e, slices.DeleteFunc(slices.Clone(among), func(s *Stage) bool { return !s.IsArray() })).Name
}

func (e *Editor) wire(s *Stage, earlier Pipeline) {
	s.InputsFrom = nil
	for _, other := range earlier {
		if s.IsArray() && e.oneIn(4) || !s.IsArray() && e.oneIn(2) {
			s.InputsFrom = append(s.InputsFrom, other.Name)
		}
	}
}

// Edit makes one random change, and says what it was.
func (e *Editor) Edit() string {
	i := e.Draw(len(e.Pipeline))
	s := e.Pipeline[i]
	source := Pick(e, slices.DeleteFunc(slices.Clone(e.Pipeline), func(s *Stage) bool { return s.Items == nil }))
	key := fmt.Sprint("k", e.Draw(5))
	switch e.Draw(12) {
	case 0, 1, 2:
		source.Items[key] = e.newItem()
		return fmt.Sprintf("item %s of %s is %s", key, source.Name, source.Items[key])
	case 3, 4:
		for _, key := range slices.Sorted(maps.Keys(source.Items)) {
			source.Items[key] = fmt.Sprintf("%.1s%d", source.Items[key], e.next())
			return fmt.Sprintf("item %s of %s changes, and its output will not", key, source.Name)
		}
	case 5:
		delete(source.Items, key)
		return fmt.Sprintf("%s loses item %s", source.Name, key)
	case 6:
		s.Script, s.Salt = e.next(), e.next()
		return s.Name + " has a new program"
	case 7:
		s.Script = e.next()
		return s.Name + " has a new program that makes the same"
	case 8:
		e.wire(s, e.Pipeline[:i])
		if s.ItemsFrom != "" {
			s.ItemsFrom = e.anArray(e.Pipeline[:i])
		}
		return fmt.Sprintf("%s takes inputs from %v and items from %q", s.Name, s.InputsFrom, s.ItemsFrom)
	case 9:
		s.Wait, s.KeepLastOutput = e.oneIn(3), e.oneIn(2)
		return fmt.Sprintf("%s waits: %t, keeps its last output: %t", s.Name, s.Wait, s.KeepLastOutput)
	case 10:
		if len(e.Pipeline) < mostStages {
			e.AddStage()
			return fmt.Sprintf("%+v is added", *e.Pipeline[len(e.Pipeline)-1])
		}
	default:
		if last := len(e.Pipeline) - 1; last > 1 {
			e.Pipeline = e.Pipeline[:last]
			return "the last stage is removed"
		}
	}
	return "nothing changes"
}
