package batch

import "cmp"

// vacancy is a node with free slots. A pool keeps its vacancies ordered by how many.
type vacancy struct {
	free   int
	serial int64
	node   *node
}

func (a vacancy) before(b vacancy) bool {
	return cmp.Or(cmp.Compare(a.free, b.free), cmp.Compare(b.serial, a.serial)) < 0
}

// updateVacancy lists a node among its pool's vacancies if it can take a task, and takes it off if not.
func (s *State) updateVacancy(n *node) {
	if !s.takesTasks(n) {
		s.withdrawBacklog(n)
	}
	n.listVacancy(s.takesTasks(n))
	s.staleQueues.add(n.pool) // Even a lost vacancy matters: a task that can no longer start stops holding others back.
}

func (s *State) takesTasks(n *node) bool {
	return n.usable() && s.reachable(n) && (n.backlog == nil || !n.backlog.withdrawn)
}

func (n *node) listVacancy(takesTasks bool) {
	p := n.pool
	if n.vacancy.node != nil {
		p.vacancies.Delete(n.vacancy)
		n.vacancy = vacancy{}
		if p.byLoad != nil {
			p.byLoad.remove(n.loadEntry)
		}
	}
	if free := p.Spec.TaskSlotsPerNode - n.load().slots(); free > 0 && takesTasks {
		n.vacancy = vacancy{free, n.Serial, n}
		p.vacancies.ReplaceOrInsert(n.vacancy)
		if p.byLoad != nil {
			n.listLoad()
		}
	}
}

// load is what a new task cannot have of the node.
func (n *node) load() amount { return n.used.plus(n.reserved) }

func (n *node) listLoad() {
	if n.loadEntry == nil {
		n.loadEntry = &amountEntry[*node]{order: n.Serial, value: n}
	}
	n.loadEntry.amount = n.load()
	n.pool.byLoad.insert(n.loadEntry)
}

// loads has the pool's vacancies by their load. It is kept from the first call on, so a pool whose tasks reserve no resources does without.
func (p *pool) loads() *amountTree[*node] {
	if p.byLoad == nil {
		p.byLoad = &amountTree[*node]{}
		p.vacancies.Ascend(func(v vacancy) bool {
			v.node.listLoad()
			return true
		})
	}
	return p.byLoad
}
