package provider

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// storageWarning is something in storage that would give a reader a wrong result.
type storageWarning struct {
	summary, detail string
	// lostTasks counts the tasks whose outputs are lost.
	lostTasks int
}

// checkStorage compares storage with what a task or an array wrote there, and with what it reads from there by a prefix.
func (c *connection) checkStorage(ctx context.Context, kind string, m *commonTaskModel) (warnings []storageWarning, _ error) {
	spec := m.spec()
	if !wire.UsesStorage(&spec) {
		return nil, nil
	}
	job, err := c.ActiveSide(ctx, m.job())
	if err != nil {
		return nil, err
	}
	if wire.RecordsOutputs(&spec) {
		warnings, err = c.checkOutputs(ctx, m.subject(kind), wire.StageID{Job: job, Name: m.Name})
	}
	for _, file := range spec.ResourceFiles {
		// Without a link to earlier work, the blobs may well be those of work that was destroyed on purpose.
		readsAll := file.AutoStorageContainerName != "" && file.Extra.BlobName == "" && !strings.Contains(file.BlobPrefix, "$")
		if err == nil && readsAll && len(m.DependsOnTasks)+len(m.Triggers) > 0 {
			var leftovers []wire.Leftover
			leftovers, err = c.Leftovers(ctx, job.Account, file.AutoStorageContainerName, file.BlobPrefix)
			warnings = append(warnings, describeLeftovers(m.subject(kind), file.AutoStorageContainerName, leftovers)...)
		}
	}
	return warnings, err
}

func (c *connection) checkOutputs(ctx context.Context, subject string, id wire.StageID) ([]storageWarning, error) {
	if c.applying.Load() { // A consumer may be about to have them made again.
		if status, err := c.Stage(ctx, id); err != nil || status.Consumers > 0 {
			return nil, err
		}
	}
	lost, err := c.LostOutputs(ctx, id)
	if err != nil || len(lost) == 0 {
		return nil, err
	}
	var gone, changed []string
	tasks := map[string]bool{}
	for _, output := range lost {
		tasks[output.Task] = true
		if name := output.Container + "/" + output.Name; output.Changed {
			changed = append(changed, name)
		} else {
			gone = append(gone, name)
		}
	}
	return []storageWarning{{
		fmt.Sprintf("%s has %s that %s gone from storage or changed there", subject, wire.Count(len(lost), "output"), wire.Agree(len(lost), "has", "have")),
		strings.TrimSpace(quotedList("Gone", gone)+" "+quotedList("Changed", changed)) + "\n\n" +
			"Work that reads them by name or by prefix gets a wrong result. Work that takes them by inputs_from or items_from has them made again " +
			"when it needs them, so " + wire.Count(len(tasks), "task") + " of this one may run. If that gives other bytes, all their consumers " +
			"run again, and need another apply. To make them again now, plan with -replace on this resource.",
		len(tasks),
	}}, nil
}

func describeLeftovers(subject, container string, leftovers []wire.Leftover) []storageWarning {
	if len(leftovers) == 0 {
		return nil
	}
	names := mapSlice(leftovers, func(blob wire.Leftover) string { return container + "/" + blob.Name })
	owners := sortedSet(mapSlice(leftovers, func(blob wire.Leftover) string { return blob.LeftBy }))
	return []storageWarning{{
		fmt.Sprintf("%s reads %s left by deleted work", subject, wire.Count(len(leftovers), "blob")),
		quotedList("Left by "+abbreviate(owners), names) + "\n\nTake that work's successor by inputs_from, which gives exactly its files. " +
			"Or remove the blobs with \"batchhub storage delete\", and plan with -replace on this resource.",
		0,
	}}
}

// warnOfStorage is checkStorage for the plan of work that stays.
func (p *resourcePlan[M]) warnOfStorage(ctx context.Context, kind string, m *commonTaskModel, producers []string) error {
	if p.creates() || p.applying.Load() {
		return nil
	}
	warnings, err := p.checkStorage(ctx, kind, m)
	lostTasks := 0
	for _, w := range warnings {
		p.warn(w.summary, w.detail)
		lostTasks += w.lostTasks
	}
	p.planned.noteLosses(m, producers, lostTasks)
	if wire.HasCode(err, wire.StorageUnavailable) {
		return nil // The storage account has a warning of its own.
	}
	return unlessNotFound(err)
}

// warnOfStorage is checkStorage for the end of a change, which may have come after the storage account was replaced.
// It cannot fail work that has been accepted, and the next plan checks again.
func (c *change) warnOfStorage(ctx context.Context, kind string, m *commonTaskModel) {
	warnings, _ := c.checkStorage(ctx, kind, m)
	for _, w := range warnings {
		c.AddWarning(w.summary, w.detail)
	}
}

// warnOfOverlappingPrefixes finds an item whose blob_prefix also matches the blobs of another, as 1 does those of 10.
func warnOfOverlappingPrefixes(p *resourcePlan[taskArrayModel], spec *wire.ArraySpec) {
	for _, file := range spec.Template.ResourceFiles {
		if !strings.Contains(file.BlobPrefix, "$") {
			continue
		}
		prefixes, only := make([]string, 0, len(spec.Items)), wire.TaskSpec{Program: wire.Program{ResourceFiles: []wire.ResourceFile{file}}}
		for key := range spec.Items {
			prefixes = append(prefixes, spec.Item(key).Apply(only, wire.NameValue{Name: wire.KeyVariable, Value: key}).ResourceFiles[0].BlobPrefix)
		}
		slices.Sort(prefixes)
		for i := 1; i < len(prefixes); i++ {
			if short, long := prefixes[i-1], prefixes[i]; short != long && strings.HasPrefix(long, short) {
				p.warnAt("resource_files", p.next.subject("Task array")+" gives some tasks the blobs of other items",
					fmt.Sprintf("With blob_prefix = %q, the task that fetches %q also gets %q, which is another's. "+
						"For one blob, write blob_name in place of blob_prefix. For a folder, end the prefix with a slash.", file.BlobPrefix, short, long))
				break
			}
		}
	}
}

// warnOfRename says that a new name leaves old outputs behind: only work of the same name deletes them.
func warnOfRename(p *resourcePlan[taskArrayModel], prior, next *wire.ArraySpec) {
	kept := map[string]bool{}
	for _, item := range next.Items {
		kept[item] = true
	}
	var dropped []string
	for _, item := range prior.Items {
		if !kept[item] {
			dropped = append(dropped, item)
		}
	}
	if len(dropped) > 0 && wire.RecordsOutputs(&prior.Template) {
		p.warn(fmt.Sprintf("Task array %s will leave the outputs of %s in storage", p.prior.ID, wire.Count(len(dropped), "dropped item")),
			quotedList("Dropped", dropped), "Under its new name it is another array, which deletes nothing of this one's. "+
				"Work that reads by a prefix will still get those outputs. Drop the items in an apply of their own first, or take the files by inputs_from.")
	}
}
