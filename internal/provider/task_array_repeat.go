package provider

import (
	"slices"
	"strings"
	"sync"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// predecessors tells a new array that it takes the place of an equal one, as under -replace. It then needs another revision,
// or the work that has that in its triggers would keep its result. Terraform plans such an array as any other create.
type predecessors struct {
	mu sync.Mutex
	// jobs gives, by revision, the jobs of the arrays that this run has read, planned from their state, or deleted.
	jobs map[string][]wire.JobID
}

// repeatOf gives what sets a revision apart from that of an equal array before it.
func repeatOf(revision string) string {
	_, repeat, _ := strings.Cut(revision, "-")
	return repeat
}

func firstRevision(revision string) string {
	first, _, _ := strings.Cut(revision, "-")
	return first
}

func (p *predecessors) note(m *taskArrayModel) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.jobs == nil {
		p.jobs = map[string][]wire.JobID{}
	}
	p.jobs[firstRevision(m.Revision)] = append(p.jobs[firstRevision(m.Revision)], m.job())
}

// has takes a job whose id is not known yet to be any.
func (p *predecessors) has(m *taskArrayModel, revision string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, job := range p.jobs[revision] {
		if m.JobID == "" || job.Is(m.job()) {
			return true
		}
	}
	return false
}

// forget is for a job that is deleted. The arrays of its successor are new work, with no earlier result beside them.
func (p *predecessors) forget(deleted wire.JobID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for revision, jobs := range p.jobs {
		p.jobs[revision] = slices.DeleteFunc(jobs, deleted.Is)
	}
}
