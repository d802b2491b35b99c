package batch

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// block stands for the tasks that one put added to an array, for as long as they have neither started nor changed.
// Those have no record and take no memory. One is made from its item to be read, and leaves the block when it is
// changed: see unindexTask. The task of the item with index i has the serial, and the order, Serial+1+i.
type block struct {
	entity
	wire.Stamp
	Array       int64                `json:"array"`
	Template    int64                `json:"template"`
	Items       int64                `json:"items"`
	Constraints wire.TaskConstraints `json:"constraints"`
	KeptMet     []string             `json:"keptMet,omitempty"`
	// Unstarted holds the indexes of its tasks. The record is not written when one starts, so it may also hold those of
	// tasks that have a record by now, which a restart takes out.
	Unstarted spans `json:"unstarted"`

	array *array
	items *itemList
	// count is the size of Unstarted.
	count int
	// standIn waits in the ready queue, and for dependencies, on behalf of all the tasks. It has the name and the serial of the first.
	standIn *task
	// first and last are the block's ends. The ready queue has them both.
	first, last blockEnd
}

type blockEnd struct {
	index int
	// name is the task's, and key the same folded.
	name, key string
}

func (b *block) serialOf(index int) int64 { return b.Serial + 1 + int64(index) }

// indexOf gives the index of a task that is in the block, or once was.
func (b *block) indexOf(serial int64) (int, bool) {
	return int(serial - b.Serial - 1), serial > b.Serial && serial < b.serialOf(b.items.Size)
}

func (b *block) taskName(itemKey string) string { return b.standIn.template.Spec.ID + "-" + itemKey }

// standsIn reports whether the task is the stand-in of a block.
func (t *task) standsIn() bool { return t.block != nil && t.block.standIn == t }

// count is how many tasks it stands for.
func (t *task) count() int {
	if t.standsIn() {
		return t.block.count
	}
	return 1
}

// addBlock adds a task for each item of a list.
func (s *State) addBlock(a *array, items *itemList) {
	j := a.job
	shared := s.storedTemplate(j, a.currentTemplate())
	s.useItems(j, items)
	b := &block{
		Stamp: s.newStamp(), Array: a.Serial, Template: shared.Serial, Items: items.Serial, Constraints: a.Spec.Template.Constraints,
		Unstarted: spans{{0, items.Size}}, array: a, items: items,
	}
	b.Serial = s.reserveSerials(items.Size)
	s.trackClaims(j.account, b.Serial)
	a.blocks = append(a.blocks, b)
	s.save(b)
	b.makeStandIn(shared)
	mustRead(0, s.indexBlock(b))
}

func (b *block) makeStandIn(shared *template) {
	b.standIn = &task{
		Stamp: b.Stamp, Spec: shared.taskSpec("", b.Constraints), Template: shared.Serial, Array: b.Array, KeptMet: b.KeptMet,
		job: b.array.job, template: shared, block: b,
	}
	b.standIn.Enter(wire.TaskActive, b.CreationTime)
}

// indexBlock queues the tasks of a block that is new, or has just been restored.
func (s *State) indexBlock(b *block) error {
	t := b.standIn
	b.count = b.Unstarted.count()
	if err := b.findEnds(); err != nil {
		return err
	}
	b.addToCounts(+1)
	b.array.noteQueued(b.last.key, b.serialOf(b.last.index))
	t.template.tasks += b.count
	t.job.followDependencies(t)
	s.updateReadiness(t)
	s.staleJobs.add(t.job)
	return nil
}

func (b *block) addToCounts(sign int) {
	j := b.array.job
	j.addToCounts(b.array, wire.TaskCounts{Active: b.count}, b.standIn.Spec.RequiredSlots, sign)
	j.unstarted += sign * b.count
	b.array.unstarted += sign * b.count
}

// findEnds names the first and the last task, and has the stand-in take the place of the first.
func (b *block) findEnds() error {
	ends, indexes := [...]*blockEnd{&b.first, &b.last}, [...]int{b.Unstarted[0][0], b.Unstarted[len(b.Unstarted)-1][1] - 1}
	for i, end := range ends {
		if end.name != "" && end.index == indexes[i] {
			continue
		}
		itemKey, err := b.items.keyAt(indexes[i])
		if err != nil {
			return err
		}
		name := b.taskName(itemKey)
		*end = blockEnd{indexes[i], name, wire.Fold(name)}
	}
	t, serial := b.standIn, b.serialOf(b.first.index)
	if p := t.prerequisites; p != nil {
		delete(p.tasks, t.Serial)
		p.tasks[serial], p.first = t, nil
	}
	t.Serial, t.Order, t.Spec.ID = serial, serial, b.first.name
	return nil
}

// changeBlock is the one way to alter a block, as changeTask is for a task. It erases a block that is left empty.
func (s *State) changeBlock(b *block, change func()) {
	t := b.standIn
	t.job.ready.remove(t)
	b.addToCounts(-1)
	change()
	b.addToCounts(+1)
	s.staleJobs.add(t.job)
	if b.count == 0 {
		s.unfollowDependencies(t)
		s.eraseBlock(b)
		return
	}
	mustRead(0, b.findEnds())
	s.updateReadiness(t)
}

func (s *State) eraseBlock(b *block) {
	b.array.blocks = slices.DeleteFunc(slices.Clone(b.array.blocks), func(other *block) bool { return other == b })
	s.releaseItems(b.items)
	s.erase(b)
}

// takeFromBlock is unindexTask for a task that was made from a block. It is an ordinary task from then on.
func (s *State) takeFromBlock(t *task) {
	b, standIn := t.block, t.block.standIn
	t.KeptMet, t.heldBack, t.Released = standIn.KeptMet, standIn.heldBack, standIn.Released
	if p := standIn.prerequisites; p != nil && s.staleKeptMet.listed[p] {
		t.KeptMet = slices.Sorted(maps.Keys(p.keptMet))
	}
	t.block, t.prerequisites = nil, nil
	if !t.gone {
		t.job.leftBlocks[t.key()] = t
	}
	index, _ := b.indexOf(t.Serial)
	s.changeBlock(b, func() {
		b.Unstarted = b.Unstarted.without(index)
		b.count--
	})
}

// keepOnly deletes those of a block's tasks that are not in a subset of them.
func (s *State) keepOnly(b *block, kept spans) {
	deleted := b.count - kept.count()
	if deleted == 0 {
		return
	}
	s.save(b)
	s.changeBlock(b, func() { b.Unstarted, b.count = kept, b.count-deleted })
	s.releaseTemplate(b.array.job, b.standIn.template, deleted)
}

func (s *State) setBlockConstraints(b *block, constraints wire.TaskConstraints) {
	s.changeBlock(b, func() {
		s.updateStamp(&b.Stamp)
		b.Constraints = constraints
		b.standIn.Stamp, b.standIn.Spec.Constraints = b.Stamp, constraints
	})
	s.save(b)
}

// saveStandIn is saveTask for a stand-in, whose KeptMet has changed.
func (s *State) saveStandIn(t *task) {
	b := t.block
	b.KeptMet = t.KeptMet
	s.save(b)
	if t.job.Pair != nil {
		for _, key := range mustRead(b.taskKeys()) {
			s.logChange(t.job, key)
		}
	}
}

// saveBlockOf is for a task that is being deleted. Without its record, a restart would find it in the block that it came from.
func (s *State) saveBlockOf(t *task) {
	if a := t.array(); a != nil {
		if b, _ := a.blockOf(t.Serial); b != nil {
			s.save(b)
		}
	}
}

// blockOf gives the block that a task is in or has left, if that still exists, and the task's index there.
func (a *array) blockOf(serial int64) (*block, int) {
	for _, b := range a.blocks {
		if index, within := b.indexOf(serial); within {
			return b, index
		}
	}
	return nil, 0
}

// dissolveBlocks gives each of an array's tasks a record.
func (s *State) dissolveBlocks(a *array) {
	for _, b := range a.blocks {
		for b.count > 0 {
			s.changeTask(mustRead(b.task(b.first.index)), func() {})
		}
	}
}

// peek makes one of the block's tasks without its item, which is enough to say why it waits.
func (b *block) peek(index int, name string) *task {
	t := *b.standIn
	t.Serial, t.Order, t.Spec.ID = b.serialOf(index), b.serialOf(index), name
	return &t
}

// task makes one of the block's tasks.
func (b *block) task(index int) (*task, error) {
	item, err := b.items.at(index)
	if err != nil {
		return nil, err
	}
	t := b.peek(index, b.taskName(item.key))
	t.Item = wire.Item{Value: strings.Clone(item.Value), Input: strings.Clone(item.Input), Combination: item.Combination} // It outlives the page.
	return t, nil
}

func (b *block) taskKeys() ([]string, error) {
	keys := make([]string, 0, b.count)
	for index := range b.Unstarted.all() {
		item, err := b.items.at(index)
		if err != nil {
			return nil, err
		}
		keys = append(keys, wire.Fold(b.taskName(item.key)))
	}
	return keys, nil
}

// unstartedTask is where a task is in a block. It is zero for a task that is in none.
type unstartedTask struct {
	block *block
	index int
	name  string
}

// findUnstarted looks for a folded name in the array's blocks. It reads no page for a task that the ready queue names.
func (a *array) findUnstarted(key string) (unstartedTask, error) {
	for _, b := range a.blocks {
		for _, end := range [...]*blockEnd{&b.first, &b.last} {
			if end.key == key {
				return unstartedTask{b, end.index, end.name}, nil
			}
		}
	}
	itemKey, ofArray := strings.CutPrefix(key, a.key()+"-")
	for i := 0; ofArray && i < len(a.blocks); i++ {
		b := a.blocks[i]
		item, found, err := b.items.find(itemKey)
		if err != nil {
			return unstartedTask{}, fmt.Errorf("reading the items of array %s: %w", a.Spec.Template.ID, err)
		}
		if found && b.Unstarted.has(item.index) {
			return unstartedTask{b, item.index, b.taskName(item.key)}, nil
		}
	}
	return unstartedTask{}, nil
}

// findUnstarted looks in every array whose name the folded name begins with.
func (j *job) findUnstarted(key string) (found unstartedTask, err error) {
	for end := 0; j.unstarted > 0 && end < len(key) && found.block == nil && err == nil; end++ {
		if key[end] == '-' && j.arrays[key[:end]] != nil {
			found, err = j.arrays[key[:end]].findUnstarted(key)
		}
	}
	return found, err
}

// unstartedTask makes the task with a folded name, or gives nil if no block has it.
func (j *job) unstartedTask(key string) (*task, error) {
	found, err := j.findUnstarted(key)
	if found.block == nil {
		return nil, err
	}
	return found.block.task(found.index)
}

// linkBlock is for a block that has just been read. Its tasks are queued once all that have left it are known.
func (r restorer) linkBlock(a *array, b *block) {
	b.array = a
	a.blocks = append(a.blocks, b)
}

// completeArray gives an array and its blocks their items and templates.
func (r restorer) completeArray(a *array) error {
	if a.Items == 0 {
		r.convertArray(a)
		return nil
	}
	use := func(serial int64) (*itemList, error) {
		items, found := r.records[serial].(*itemList)
		if !found {
			return nil, fmt.Errorf("reading array %s: its items, record %d, are missing", a.Spec.Template.ID, serial)
		}
		items.users++
		return items, nil
	}
	var err error
	for _, b := range a.blocks {
		shared := a.job.templates[b.Template]
		if shared == nil {
			return fmt.Errorf("reading array %s: its template, record %d, is missing", a.Spec.Template.ID, b.Template)
		}
		b.makeStandIn(shared)
		if b.items, err = use(b.Items); err != nil {
			return err
		}
	}
	a.items, err = use(a.Items)
	return err
}

func (r restorer) indexBlocks(j *job) error {
	for _, a := range inOrder(j.arraysBySerial) {
		for _, b := range a.blocks {
			if len(b.Unstarted) == 0 {
				return fmt.Errorf("reading array %s: record %d has no task left", a.Spec.Template.ID, b.Serial)
			}
			b.standIn.heldBack = b.standIn.mayHaveBeenHeldBack()
			if err := r.indexBlock(b); err != nil {
				return fmt.Errorf("reading the items of array %s: %w", a.Spec.Template.ID, err)
			}
		}
	}
	return nil
}
