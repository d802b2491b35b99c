// Package linkcheck finds the links of inputs_from and items_from that cannot work.
//
// On a first plan all results and job ids are unknown, so only the configuration's text shows what feeds what. A finding is an error,
// which also stops a destroy. So this package reports only what holds whatever the variables are, and leaves the rest to the engine.
package linkcheck

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfconfig"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// Finding is an argument that has a link that cannot work.
type Finding struct {
	Block    *tfconfig.Block
	Argument string
	// Summary has the file and the line, and Detail the cause and the remedy.
	Summary, Detail string
}

// link is an attribute of a task or an array, as it is given to a consumer's argument.
type link struct {
	consumer, producer  *resource
	argument, attribute string
}

// maxSteps is enough for some 20,000 tasks and arrays.
const maxSteps = 1_000_000

// Scan checks the root module that was loaded from a configuration, and those that it calls.
func Scan(root *tfconfig.Instance, c tfconfig.Configuration) []Finding {
	findings := scan(root)
	if len(findings) == 0 || !c.Tofu {
		return findings
	}
	c.Tofu = false // It may be a guess, so a finding must hold without the .tofu files too.
	confirmed := scan(tfconfig.Load(c))
	return slices.DeleteFunc(findings, func(f Finding) bool {
		return !slices.ContainsFunc(confirmed, func(other Finding) bool { return other.Summary == f.Summary })
	})
}

func scan(root *tfconfig.Instance) (findings []Finding) {
	if root == nil || !hasLinks(root) {
		return nil
	}
	b := budget(maxSteps)
	all := b.collect(&module{Instance: root, budget: &b, values: map[tfconfig.BlockID]value{}}, nil)
	links, failovers := b.linksOf(all), failoversOf(all)
	reported := map[string]bool{}
	report := func(l link, title, detail string) {
		at := l.consumer.block.Attributes[l.argument].Expr.Range()
		summary := fmt.Sprintf("%s in %s, line %d", title, filepath.ToSlash(at.Filename), at.Start.Line)
		if title != "" && !reported[summary] {
			reported[summary], findings = true, append(findings, Finding{l.consumer.block, l.argument, summary, detail})
		}
	}
	for _, l := range links {
		title, detail := b.check(l, failovers)
		report(l, title, detail)
	}
	g := b.graphOf(all, links)
	for _, l := range links {
		if cycle := b.cycle(g, l); cycle != "" {
			report(l, "Cycle of tasks", cycle+". None of them could ever start. Remove one link of that cycle.")
		}
	}
	return findings
}

func hasLinks(in *tfconfig.Instance) bool {
	for _, child := range in.Children {
		if hasLinks(child) {
			return true
		}
	}
	return slices.ContainsFunc(in.Blocks, func(b *tfconfig.Block) bool {
		return b.Attributes["inputs_from"] != nil || b.Attributes["items_from"] != nil
	})
}

// linkAttributes are results, and those that may be mistaken for it. Some others, such as items_from, can hold results.
var linkAttributes = []string{"results", "id", "name", "revision", "job_id"}

func (b *budget) linksOf(all []*resource) (links []link) {
	add := func(consumer *resource, argument string, v value) {
		ref, _ := v.(reference)
		producer, _ := ref.of.(*resource)
		if producer != nil && producer.block.Kind == "resource" && producer.is("task", "task_array") && slices.Contains(linkAttributes, ref.name) {
			links = append(links, link{consumer, producer, argument, ref.name})
		}
	}
	for _, r := range all {
		if r.is("task_array") {
			add(r, "items_from", r.argument("items_from"))
		}
		if r.is("task", "task_array", "download") {
			_, items, _ := b.members(r.argument("inputs_from"))
			for _, item := range items {
				add(r, "inputs_from", item)
			}
		}
	}
	return links
}

// failoversOf gives the failover of each job that has one.
func failoversOf(all []*resource) map[jobKey]*resource {
	failovers := map[jobKey]*resource{}
	for _, r := range all {
		if r.is("failover") {
			failovers[r.job("standby_job_id").key] = r
			if r.argument("primary_endpoint") == (null{}) {
				failovers[r.job("primary_job_id").key] = r
			}
		}
	}
	return failovers
}

// check gives an empty title for a link that may work.
func (b *budget) check(l link, failovers map[jobKey]*resource) (title, detail string) {
	producer, consumer, from := l.producer.address, l.consumer.address, l.producer.job("job_id")
	switch {
	case l.attribute != "results":
		return "Not the results of a task", fmt.Sprintf("%s of %s is given the %s of %s, and takes only results. Write .results in place of .%[3]s.",
			l.argument, consumer, l.attribute, producer)
	case l.argument == "items_from" && l.producer.is("task"):
		return "Items from a single task", validate.ErrNoItems(producer).Message.Value
	case b.uploadsOnlyToURLs(l.producer):
		return "Results without files", validate.ErrUnrecordedOutputs(producer).Message.Value
	case l.consumer.is("download"):
		return "", ""
	}
	to := l.consumer.job("job_id")
	if accountsDiffer(from.id.Account, to.id.Account) {
		return "Results from another account", validate.ErrFeedAcrossAccounts(producer, consumer).Message.Value
	}
	if failover := cmp.Or(failovers[from.key], failovers[to.key]); failover != nil && differ(from.id.Name, to.id.Name) {
		return "Results across a failover", validate.ErrFeedAcrossFailover(producer, from.id.Name, to.id.Name, failover.address).Message.Value
	}
	return "", ""
}

func (b *budget) uploadsOnlyToURLs(r *resource) bool {
	_, files, partial := b.members(r.argument("output_files"))
	return len(files) > 0 && !partial && !slices.ContainsFunc(files, func(v value) bool {
		file, isObject := v.(*object)
		if !isObject {
			return true
		}
		container, hasContainer := file.fields["container"]
		url, hasURL := file.fields["container_url"]
		return hasContainer && container != (null{}) || !hasURL || url == (null{})
	})
}
