package provider

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

// forecast is what a plan expects of a task or an array whose results it leaves unknown. The stages that it feeds are planned after it.
type forecast struct {
	// items is nil for a single task, and while they are not known.
	items map[string]wire.Item
	// runs holds the keys of the tasks that will or may run. With everything set, any may.
	runs       map[string]bool
	everything bool
	removes    bool
}

func (f *forecast) changesOutputs() bool { return f.everything || f.removes || len(f.runs) > 0 }

// noteForecast takes "" for an id that is not known yet.
func (o *plannedObjects) noteForecast(id string, array bool, f *forecast) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if earlier := o.forecasts[wire.Fold(id)]; f.items == nil && earlier != nil && id != "" {
		f.items = earlier.items // The second round of a replacement knows less than the first.
	}
	o.forecasts[wire.Fold(id)] = f
	if array {
		o.changedArrays = append(o.changedArrays, f)
	}
}

func (o *plannedObjects) forecast(id string) *forecast {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.forecasts[wire.Fold(id)]
}

// itemsOfAnyChangedArray gives the items of the array that unknown results stand for, if all that it could be have the same.
func (o *plannedObjects) itemsOfAnyChangedArray() map[string]wire.Item {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.changedArrays) == 0 {
		return nil
	}
	items := o.changedArrays[0].items
	if slices.ContainsFunc(o.changedArrays[1:], func(f *forecast) bool { return !maps.Equal(f.items, items) }) {
		return nil
	}
	return items
}

// noteLosses adds a stage's own count of tasks with lost outputs to those of its producers.
func (o *plannedObjects) noteLosses(m *commonTaskModel, producers []string, own int) {
	losses := o.lossesOf(producers)
	if own > 0 {
		losses[m.Name] = own
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.losses[wire.Fold(m.ID)] = losses
}

func (o *plannedObjects) lossesOf(producers []string) map[string]int {
	o.mu.Lock()
	defer o.mu.Unlock()
	losses := map[string]int{}
	for _, results := range producers {
		maps.Copy(losses, o.losses[wire.Fold(resultsOf(results).ID())])
	}
	return losses
}

// describeLosses says what may run so that a consumer gets its inputs, or is "".
func (o *plannedObjects) describeLosses(producers []string) string {
	losses := o.lossesOf(producers)
	if len(losses) == 0 {
		return ""
	}
	counts := mapSlice(slices.Sorted(maps.Keys(losses)), func(name string) string { return wire.Count(losses[name], "task") + " of " + name })
	return "To make lost outputs again, up to " + abbreviate(counts) + " may run first."
}

// plannedProducer is one entry of inputs_from or items_from, as far as a plan can tell what it stands for.
type plannedProducer struct {
	// Results is zero if the plan cannot tell.
	wire.Results
	// forecast is nil if the plan leaves the producer alone.
	*forecast
}

func (p plannedProducer) identified() bool { return p.Name != "" }

// plannedProducers reads an argument that holds results. An unknown entry is taken to stand for a producer that
// the argument had before, and that this plan changes. That is only a guess, so it serves warnings and never errors.
func (p *resourcePlan[M]) plannedProducers(argument string) (producers []plannedProducer) {
	entries := func(v tftypes.Value) []tftypes.Value {
		if v = tfschema.ValueAt(v, argument); tfschema.Present(v) && v.Type().Is(tftypes.List{}) {
			return slices.DeleteFunc(slices.Clone(tfschema.As[[]tftypes.Value](v)), tftypes.Value.IsNull)
		} else if v.IsNull() {
			return nil
		}
		return []tftypes.Value{v}
	}
	var changing []plannedProducer
	for _, entry := range entries(p.state) {
		from := resultsOf(tfschema.As[string](entry))
		if f := p.planned.forecast(from.ID()); f != nil {
			changing = append(changing, plannedProducer{from, f})
		}
	}
	for _, entry := range entries(p.plan.Raw) {
		switch {
		case entry.IsKnown():
			producers = append(producers, plannedProducer{Results: resultsOf(tfschema.As[string](entry))})
		case len(changing) > 0 && entry.Type().Is(tftypes.String):
			producers, changing = append(producers, changing[0]), changing[1:]
		default:
			producers = append(producers, plannedProducer{forecast: &forecast{everything: true}})
		}
	}
	return producers
}

// plannedFeeds is all that feeds a task or an array.
type plannedFeeds struct {
	inputs []plannedProducer
	items  *plannedProducer
}

func (p *resourcePlan[M]) plannedFeeds() (feeds plannedFeeds) {
	feeds.inputs = p.plannedProducers("inputs_from")
	if _, isArray := p.Attributes["items_from"]; isArray {
		for _, from := range p.plannedProducers("items_from") {
			feeds.items = &from
		}
	}
	return feeds
}

func (p *resourcePlan[M]) fed() bool { return len(p.plannedFeeds().all()) > 0 }

func (f plannedFeeds) all() []plannedProducer {
	if f.items == nil {
		return f.inputs
	}
	return append(slices.Clip(f.inputs), *f.items)
}

// stage names the producers that pass a test, in no particular version.
func (f plannedFeeds) stage(job wire.JobID, include func(plannedProducer) bool) (stage wire.Stage) {
	named := func(from plannedProducer) wire.Producer {
		from.Version = ""
		return from.For(job)
	}
	for _, from := range f.inputs {
		if include(from) {
			stage.InputsFrom = append(stage.InputsFrom, named(from))
		}
	}
	if f.items != nil && include(*f.items) {
		stage.ItemsFrom = new(named(*f.items))
	}
	return stage
}

// changesAllInputs reports whether the plan may change files that every task gets.
func (f plannedFeeds) changesAllInputs() bool {
	return slices.ContainsFunc(f.inputs, func(from plannedProducer) bool { return from.forecast != nil && from.changesOutputs() }) ||
		f.items != nil && f.items.forecast != nil && f.items.everything
}

// plannedItems gives the items that an array will get from another, or nil if they are not known.
func (c *connection) plannedItems(ctx context.Context, from *plannedProducer) (map[string]wire.Item, error) {
	if !from.identified() {
		return c.planned.itemsOfAnyChangedArray(), nil
	}
	var items map[string]wire.Item
	if from.forecast != nil {
		items = maps.Clone(from.items)
	} else if array, err := c.activeArray(ctx, wire.ArrayID(from.StageID), c.Array); err != nil {
		return nil, err
	} else {
		items = itemsOf(&array.ArraySpec)
	}
	for key, item := range items {
		item.Input = "" // A local file is for the first stage only.
		items[key] = item
	}
	return items, nil
}

func itemsOf(spec *wire.ArraySpec) map[string]wire.Item {
	items := make(map[string]wire.Item, len(spec.Items))
	for key := range spec.Items {
		items[key] = spec.Item(key)
	}
	return items
}

// runCounts sorts the tasks of a stage that will or may run by the reason.
type runCounts struct {
	added, changed, failed, outdated, unfinished int
	// undecided may run, if what feeds them comes out different.
	undecided     int
	removed, kept int
}

func (c runCounts) certain() int { return c.added + c.changed + c.failed + c.outdated + c.unfinished }

// foresee works out which tasks of a stage that exists will or may run. A single task is an item with an empty key.
func (c *connection) foresee(ctx context.Context, m *commonTaskModel, feeds plannedFeeds,
	prior, next map[string]wire.Item) (*forecast, runCounts, error) {
	var counts runCounts
	job, err := c.ActiveSide(ctx, m.job())
	if err != nil {
		return nil, counts, err
	}
	listed, err := c.Prospects(ctx, wire.StageID{Job: job, Name: m.Name}, feeds.stage(m.job(), plannedProducer.identified))
	prospects := map[string]wire.Prospect{}
	for _, task := range listed {
		prospects[task.Key] = task.Prospect
	}
	f, everyInputChanges := &forecast{items: next, runs: map[string]bool{}}, feeds.changesAllInputs()
	for key, item := range next {
		old, had := prior[key]
		inputsChange := everyInputChanges || feeds.items != nil && feeds.items.forecast != nil && feeds.items.runs[key]
		switch prospect := prospects[key]; {
		case !had:
			counts.added++
		case old != item:
			counts.changed++
		case prospect == wire.Failed && m.WaitForCompletion:
			counts.failed++
		case prospect == wire.Unfinished:
			counts.unfinished++
		case inputsChange || prospect == wire.Undecided:
			counts.undecided++
		case prospect == wire.Outdated:
			counts.outdated++
		default:
			counts.kept++
			continue
		}
		f.runs[key] = true
	}
	counts.removed = len(prior) + counts.added - len(next)
	f.removes = counts.removed > 0
	return f, counts, err
}
