package batch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// A page of changes ends at whichever limit it reaches first. The bytes count only declarations, which can be far larger than results.
const (
	mirrorPageSize  = 200
	mirrorPageBytes = 8 << 20
)

// changeLog lists the changes that the other job has yet to merge. It is not stored: if it is lost, everything is sent again.
type changeLog struct {
	epoch   int64
	entries []change
	// latest gives the serial of each key's last entry, as earlier ones need not be sent.
	latest map[string]int64
	// withheld gives the end time of each task whose result waits for its uploads to be copied.
	withheld map[string]time.Time
}

type change struct {
	serial int64
	key    string
}

func (s *State) logChange(j *job, key string) {
	if j.Pair == nil || j.Pair.log == nil || s.merging {
		return
	}
	log, serial := j.Pair.log, s.nextSerial()
	log.entries = append(log.entries, change{serial, key})
	log.latest[key] = serial
	if len(log.entries) > 8*j.counts.Total()+10_000 {
		j.Pair.log = nil // Nobody has read it for long.
	}
}

// logArray logs an array with all its tasks, since the other job skips any task that its own copy of the array does not list.
// The array has no block: see needsRecords.
func (s *State) logArray(a *array) {
	if a.job.Pair == nil {
		return
	}
	s.logChange(a.job, a.key())
	mustRead(0, a.eachRecorded(func(_ listedItem, key string) { s.logChange(a.job, key) }))
}

func (s *State) pairedJob(id wire.JobID) (*job, error) {
	j, err := s.job(id)
	if err == nil && j.Pair == nil {
		err = wire.Errorf(wire.OperationInvalidForCurrentState, "Job %s is not paired by a failover.", id)
	}
	return j, err
}

// MirrorPage gives a page of a paired job's changes, and for each outcome that has output, the serial under which that is stored.
// A task whose uploads ended after the time copied is sent as still running, so that no result reaches
// the other side ahead of its data. If copied is zero, no result is withheld.
func (s *State) MirrorPage(id wire.JobID, cursor wire.Cursor, copied time.Time) (*wire.Mirror, map[*wire.Outcome]int64, error) {
	j, err := s.pairedJob(id)
	if err != nil {
		return nil, nil, err
	}
	log, err := s.advanceLog(j, cursor)
	if err != nil {
		return nil, nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(log.withheld)) {
		if copied.IsZero() || !log.withheld[key].After(copied) || !j.hasTask(key) {
			delete(log.withheld, key)
			s.logChange(j, key)
		}
	}
	page := &mirrorPage{outputs: map[*wire.Outcome]int64{}, templates: map[*template]int{}}
	mirror := &page.Mirror
	mirror.Cursor = wire.Cursor{Epoch: log.epoch, Serial: s.serial}
	mirror.Deleted = map[string]time.Time{}
	for key, deleted := range j.deletions {
		mirror.Deleted[key] = deleted.Origin
	}
	for i, entry := range log.entries {
		if i == mirrorPageSize || page.bytes > mirrorPageBytes {
			mirror.More, mirror.Cursor.Serial = true, log.entries[i-1].serial
			break
		}
		if a := j.arrays[entry.key]; a != nil {
			if err := page.addArray(a); err != nil {
				return nil, nil, err
			}
		}
		if log.latest[entry.key] != entry.serial || !j.hasTask(entry.key) {
			continue
		}
		t, err := s.taskOf(j, entry.key)
		if err != nil {
			return nil, nil, err
		}
		mirrored := t.mirrored()
		if mirrored.Outcome != nil && wire.UsesStorage(&t.Spec) && len(t.Spec.OutputFiles) > 0 && !copied.IsZero() && t.Execution.EndTime.After(copied) {
			mirrored.State, mirrored.Outcome = wire.TaskRunning, nil
			log.withheld[entry.key] = t.Execution.EndTime
		}
		page.addTask(t, mirrored)
	}
	if !mirror.More && len(log.withheld) == 0 && (j.Pair.released || j.Pair.EndedActive) && j.State != wire.JobDeleting {
		mirror.Ended = j.TerminateReason
	}
	return mirror, page.outputs, nil
}

type mirrorPage struct {
	wire.Mirror
	outputs map[*wire.Outcome]int64
	// templates gives each template's index in Mirror.Templates.
	templates map[*template]int
	bytes     int
}

func (p *mirrorPage) addArray(a *array) error {
	spec, err := a.wholeSpec(nil)
	p.Arrays = append(p.Arrays, wire.MirroredArray{ArraySpec: spec, Origin: a.Origin, Modified: a.Modified, Provisional: a.Provisional})
	p.bytes += len(encode(&spec))
	return err
}

func (p *mirrorPage) addTask(t *task, mirrored wire.MirroredTask) {
	if mirrored.Outcome != nil && t.HasOutput {
		p.outputs[mirrored.Outcome] = t.Serial
	}
	if t.template != nil {
		if _, added := p.templates[t.template]; !added {
			p.templates[t.template] = len(p.Templates)
			p.Templates = append(p.Templates, t.template.Spec)
		}
		mirrored.Spec = wire.TaskSpec{ID: t.Spec.ID, Constraints: t.Spec.Constraints}
		mirrored.Template = p.templates[t.template]
		mirrored.Item = new(t.Item)
	}
	p.Tasks = append(p.Tasks, mirrored)
	p.bytes += len(encode(&mirrored.Spec)) + len(t.Item.Value)
}

// advanceLog drops the entries that the cursor shows to be merged. For a cursor of another epoch, it starts a new log of everything.
func (s *State) advanceLog(j *job, cursor wire.Cursor) (*changeLog, error) {
	log := j.Pair.log
	if log == nil || log.epoch != cursor.Epoch {
		taskKeys, err := j.taskKeys()
		if err != nil {
			return nil, err
		}
		log = &changeLog{epoch: s.nextSerial(), latest: map[string]int64{}, withheld: map[string]time.Time{}}
		j.Pair.log = log
		for _, key := range append(slices.Sorted(maps.Keys(j.arrays)), taskKeys...) {
			s.logChange(j, key)
		}
		return log, nil
	}
	for len(log.entries) > 0 && log.entries[0].serial <= cursor.Serial {
		if merged := log.entries[0]; log.latest[merged.key] == merged.serial {
			delete(log.latest, merged.key)
		}
		log.entries = log.entries[1:]
	}
	for _, deleted := range inOrder(j.deletions) {
		if deleted.Serial <= cursor.Serial {
			delete(j.deletions, deleted.Key)
			s.erase(deleted)
		}
	}
	return log, nil
}

func (t *task) mirrored() wire.MirroredTask {
	mirrored := wire.MirroredTask{
		Spec: t.Spec, Origin: t.CreationTime, Home: t.home(), Modified: t.LastModified,
		Generation: t.Peer.Generation, KeptMet: slices.Clone(t.KeptMet), State: t.State, Started: t.startedHere(), Earlier: t.Earlier,
	}
	if a := t.array(); a != nil {
		mirrored.Array = a.Spec.Template.ID
	}
	mirrored.Spec.Declared.Claimed = false // An engine of release 0.1.0 would refuse it.
	mirrored.Pause = t.mirroredPause()
	if t.State == wire.TaskComplete {
		mirrored.Outcome = &wire.Outcome{
			Execution: t.Execution, Satisfies: t.Satisfies, Usage: t.Usage, Uploaded: t.Uploaded, Lineage: t.Lineage,
			Pool: t.Placed.Pool, Node: t.Placed.Node, Zone: t.Placed.Zone,
		}
	}
	return mirrored
}

// MirrorContents lists the uploaded files that the other account needs before it merges a page.
func MirrorContents(mirror *wire.Mirror) []string {
	var contents []string
	for _, a := range mirror.Arrays {
		contents = slices.AppendSeq(append(contents, contentsOf(wire.TaskInputs(&a.Template))...), maps.Values(a.Inputs))
	}
	for _, shared := range mirror.Templates {
		contents = append(contents, contentsOf(wire.TaskInputs(&shared))...)
	}
	for _, t := range mirror.Tasks {
		contents = append(contents, contentsOf(wire.TaskInputs(&t.Spec))...)
		if t.Item != nil && t.Item.Input != "" {
			contents = append(contents, t.Item.Input)
		}
	}
	slices.SortFunc(contents, cmp.Compare)
	return slices.Compact(contents)
}
