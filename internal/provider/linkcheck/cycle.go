package linkcheck

import (
	"maps"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// wait is an edge from a task or an array to one that must succeed first.
type wait struct {
	from, to *resource
	// named is true for a name in depends_on_tasks, and false for a link.
	named bool
}

// graph has the waits of each task and array.
type graph map[*resource][]wait

func (b *budget) graphOf(all []*resource, links []link) graph {
	type taskKey struct {
		job  jobKey
		name string
	}
	g, byName := graph{}, map[taskKey]*resource{}
	work := slices.DeleteFunc(slices.Clone(all), func(r *resource) bool { return !r.is("task", "task_array") })
	for _, r := range work {
		byName[taskKey{r.job("job_id").key, wire.Fold(r.literal("name"))}] = r
	}
	for _, r := range work {
		_, names, _ := b.members(r.argument("depends_on_tasks"))
		for _, v := range names {
			name, _ := text(resolve(v))
			if to := byName[taskKey{r.job("job_id").key, wire.Fold(name)}]; to != nil && name != "" {
				g[r] = append(g[r], wait{r, to, true})
			}
		}
	}
	if len(g) == 0 {
		return nil // Terraform finds a cycle of links alone.
	}
	for _, l := range links {
		if l.attribute == "results" && l.consumer.provider() == l.producer.provider() {
			g[l.consumer] = append(g[l.consumer], wait{l.consumer, l.producer, false})
		}
	}
	g.trim()
	return g
}

// trim removes the work that no cycle waits for, which in a sound configuration is all of it.
func (g graph) trim() {
	waiters := map[*resource]int{}
	for _, waits := range g {
		for _, w := range waits {
			waiters[w.to]++
		}
	}
	for queue := slices.Collect(maps.Keys(g)); len(queue) > 0; queue = queue[1:] {
		if r := queue[0]; waiters[r] == 0 {
			for _, w := range g[r] {
				waiters[w.to]--
				queue = append(queue, w.to)
			}
			delete(g, r)
		}
	}
}

// cycle describes a shortest one that begins with a link, or gives "".
func (b *budget) cycle(g graph, l link) string {
	first := wait{l.consumer, l.producer, false}
	if !slices.Contains(g[l.consumer], first) {
		return ""
	}
	reachedBy := map[*resource]wait{l.producer: first}
	for queue := []*resource{l.producer}; len(queue) > 0 && b.spend(len(g[queue[0]])); queue = queue[1:] {
		for _, w := range g[queue[0]] {
			if _, seen := reachedBy[w.to]; !seen {
				reachedBy[w.to], queue = w, append(queue, w.to)
			}
		}
	}
	if _, closed := reachedBy[l.consumer]; !closed {
		return ""
	}
	var steps []string
	for w := reachedBy[l.consumer]; ; w = reachedBy[w.from] {
		if w.named {
			steps = append(steps, "names "+w.to.address+" in depends_on_tasks")
		} else {
			steps = append(steps, "takes results from "+w.to.address)
		}
		if w == first {
			break
		}
	}
	slices.Reverse(steps)
	return l.consumer.address + " " + strings.Join(steps, ", which ")
}
