package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const onlyIfDifferent = "A task runs again only if the files that it gets have other names or bytes."

// subject names a task or an array in a warning. A new one may have no id yet.
func (m *commonTaskModel) subject(kind string) string { return kind + " " + cmp.Or(m.ID, m.Name) }

// resultsID is the id by which the state of the work's consumers knows it, or "" if that is not known.
// The second round of a replacement has no id, and takes the one that the work will get.
func (m *commonTaskModel) resultsID(array bool) string {
	if m.ID != "" || m.JobID == "" {
		return m.ID
	}
	return wire.Results{StageID: wire.StageID{Job: m.job(), Name: m.Name}, Array: array}.ID()
}

// checkFeeds has the engine check the producers that the plan leaves alone. The apply checks the others.
func (p *resourcePlan[M]) checkFeeds(ctx context.Context, m *commonTaskModel, feeds plannedFeeds) error {
	spec := wire.TaskSpec{ID: m.Name, DependsOn: wire.DependsOn{TaskIDs: m.DependsOnTasks}}
	spec.Declared.Stage = feeds.stage(m.job(), func(from plannedProducer) bool { return from.forecast == nil })
	if !spec.Declared.Stage.Fed() || !p.known("job_id", "name") {
		return nil
	}
	job, err := p.ActiveSide(ctx, m.job())
	if err == nil {
		err = p.CheckStage(ctx, job, spec)
	}
	if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal.Code == wire.InvalidPropertyValue {
		p.AddInvalid(p.Attributes.PathOf(refusal.Property()), refusal.Message.Value)
		return nil
	}
	return unlessNotFound(err)
}

// producerNames names the producers that pass a test, as far as the plan can tell them.
func producerNames(producers []plannedProducer, include func(plannedProducer) bool) string {
	var names []string
	for _, from := range producers {
		if include(from) {
			names = append(names, cmp.Or(from.Name, "an earlier stage"))
		}
	}
	return abbreviate(slices.Compact(names))
}

func anyProducer(plannedProducer) bool { return true }

// whyInputsChange explains why tasks may run.
func (f plannedFeeds) whyInputsChange() string {
	names := producerNames(f.all(), func(from plannedProducer) bool { return from.forecast != nil && from.changesOutputs() })
	if names == "" {
		return "What feeds it has yet to finish. " + onlyIfDifferent
	}
	return "This plan may change the outputs of " + names + ". " + onlyIfDifferent
}

// describeUpstream says what else runs on a consumer's behalf.
func (c *connection) describeUpstream(ctx context.Context, producers []plannedProducer, waits bool) (string, error) {
	var failed, unrecorded int
	var staying []string
	for _, from := range producers {
		if !from.identified() || from.forecast != nil && from.everything {
			continue
		}
		job, err := c.ActiveSide(ctx, from.Job)
		if err != nil {
			return "", err
		}
		status, err := c.Stage(ctx, wire.StageID{Job: job, Name: from.Name})
		if err != nil {
			return "", unlessNotFound(err)
		}
		if status.EndedJob == "" {
			failed += status.TaskCounts.Failed - status.Tolerated + status.FailedUpstream
		}
		staying = append(staying, from.String())
		unrecorded += status.Unrecorded
	}
	var sentences []string
	if failed > 0 && waits {
		sentences = append(sentences, fmt.Sprintf("First, up to %s that it needs will run again.", wire.Count(failed, "failed task")))
	}
	if unrecorded > 0 {
		sentences = append(sentences, fmt.Sprintf("%s that it needs will run once more, having run before the hashes of outputs were recorded.",
			wire.Count(unrecorded, "task")))
	}
	return strings.TrimSpace(strings.Join(append(sentences, c.planned.describeLosses(staying)), " ")), nil
}

// planFedTask says whether a single task will or may run, and why, if it is part of a pipeline.
func planFedTask(ctx context.Context, p *resourcePlan[taskModel]) error {
	m, feeds := &p.next.commonTaskModel, p.plannedFeeds()
	if p.known("results") && !p.replaces() {
		return nil
	}
	p.planned.noteForecast(m.resultsID(false), false, &forecast{everything: true})
	if len(feeds.inputs) == 0 && (p.creates() || !p.changes("inputs_from")) {
		return nil
	}
	if err := p.checkFeeds(ctx, m, feeds); err != nil || p.HasError() {
		return err
	}
	upstream, err := p.describeUpstream(ctx, feeds.inputs, m.WaitForCompletion)
	if err != nil {
		return err
	}
	subject := m.subject("Task")
	if p.creates() {
		p.warn(subject+" will run", "It is new, and waits for "+producerNames(feeds.inputs, anyProducer)+".", upstream)
		return nil
	} else if p.replaces() {
		p.warn(subject+" will run again", "Its "+strings.Join(p.requiresReplace, " and ")+" changed.",
			editedSources(p.prior.program().ResourceFiles, m.program().ResourceFiles), upstream)
		return nil
	}
	itself := map[string]wire.Item{"": {}}
	f, counts, err := p.foresee(ctx, m, feeds, itself, itself)
	if err != nil {
		return err
	}
	p.planned.noteForecast(m.resultsID(false), false, f)
	switch {
	case counts.failed > 0:
		p.warn(subject+" will run again", "It failed before.", upstream)
	case counts.outdated > 0:
		p.warn(subject+" will run again", "The files that it gets are not those that it last ran with.", upstream)
	case counts.undecided > 0:
		p.warn(subject+" may run again", feeds.whyInputsChange(), upstream)
	case counts.unfinished > 0:
		p.warn(subject+" will run", "It has yet to finish.", upstream)
	}
	return nil
}

// planFedArray says how many tasks of an array will or may run, and why. It reports whether it has: one that nothing feeds has other warnings.
func planFedArray(ctx context.Context, p *resourcePlan[taskArrayModel], spec *wire.ArraySpec) (fed bool, err error) {
	m, feeds := &p.next.commonTaskModel, p.plannedFeeds()
	fed = len(feeds.all()) > 0 || !p.creates() && p.changes("inputs_from")
	if p.known("results") && !p.replaces() {
		return fed, nil
	}
	f := &forecast{everything: true}
	defer func() { p.planned.noteForecast(m.resultsID(true), true, f) }()
	if err := p.checkFeeds(ctx, m, feeds); err != nil || p.HasError() {
		return fed, err
	}
	if feeds.items != nil {
		f.items, err = p.plannedItems(ctx, feeds.items)
	} else if p.known(itemArguments...) {
		f.items = itemsOf(spec)
	}
	upstream, upstreamErr := p.describeUpstream(ctx, feeds.all(), m.WaitForCompletion)
	if err = cmp.Or(err, upstreamErr); err != nil {
		return fed, err
	}
	if p.creates() || p.replaces() || f.items == nil {
		if fed {
			warnOfWholeArray(p, feeds, f, spec, upstream)
		}
		return fed, nil
	}
	prior, err := p.activeArray(ctx, p.prior.id(), p.Array)
	if err != nil {
		return fed, err
	}
	exact, counts, err := p.foresee(ctx, m, feeds, itemsOf(&prior.ArraySpec), f.items)
	if err != nil {
		return fed, err
	}
	f = exact
	if fed {
		warnOfRuns(p, feeds, counts, upstream)
	}
	return fed, nil
}

// warnOfWholeArray is for an array that is new or replaced, or whose items are not known.
func warnOfWholeArray(p *resourcePlan[taskArrayModel], feeds plannedFeeds, f *forecast, spec *wire.ArraySpec, upstream string) {
	subject, tasks := p.next.subject("Task array"), wire.Count(len(f.items), "task")
	if f.items == nil {
		tasks = "a task for each item"
	}
	var awaited []string
	if feeds.items != nil {
		awaited = append(awaited, "its own item of "+producerNames([]plannedProducer{*feeds.items}, anyProducer))
	}
	if len(feeds.inputs) > 0 {
		awaited = append(awaited, producerNames(feeds.inputs, anyProducer))
	}
	switch {
	case p.creates():
		p.warn(subject+" will run "+tasks, "It is new. Each task waits for "+strings.Join(awaited, ", and for ")+".", upstream)
	case p.replaces():
		p.warn(subject+" will run "+tasks+" again", "Its "+strings.Join(p.requiresReplace, " and ")+" changed, which every task shares.",
			editedSources(p.prior.program().ResourceFiles, spec.Template.ResourceFiles), upstream)
	default:
		p.warn(subject+" may run "+tasks, "Its items are not known until apply. "+feeds.whyInputsChange(), upstream)
	}
}

func warnOfRuns(p *resourcePlan[taskArrayModel], feeds plannedFeeds, counts runCounts, upstream string) {
	will, may := wire.Count(counts.certain(), "task"), wire.Count(counts.undecided, "task")
	outlook, why := "will run "+will, ""
	switch {
	case counts.undecided > 0 && counts.certain() > 0:
		outlook, why = fmt.Sprintf("will run %s, and may run %d more", will, counts.undecided), feeds.whyInputsChange()
	case counts.undecided > 0:
		outlook, why = "may run "+may, feeds.whyInputsChange()
	case counts.certain()+counts.removed == 0 && upstream == "":
		return
	}
	detail := fmt.Sprintf("Of its items, %d %s new, %d changed, %d failed before and %d removed.",
		counts.added, wire.Agree(counts.added, "is", "are"), counts.changed, counts.failed, counts.removed)
	if counts.outdated > 0 {
		detail += fmt.Sprintf(" The inputs of %s have changed already.", wire.Count(counts.outdated, "task"))
	}
	if counts.unfinished > 0 {
		detail += fmt.Sprintf(" An earlier apply left %s unfinished.", wire.Count(counts.unfinished, "task"))
	}
	detail += " It leaves " + wire.Count(counts.kept, "task") + " alone."
	p.warn(p.next.subject("Task array")+" "+outlook, detail, why, upstream)
}
