package batch

import (
	"maps"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// contentUse counts the tasks of a job, outside its arrays, that name one uploaded file.
// It is a record of its own because completed tasks leave memory.
type contentUse struct {
	entity
	Job    int64  `json:"job"`
	SHA256 string `json:"sha256"`
	Tasks  int    `json:"tasks"`
}

func (j *job) linkContentUse(use *contentUse) { j.contents[use.SHA256] = use }

func (s *State) countContentsOf(t *task, sign int) {
	if t.Array == 0 {
		s.countContents(t.job, contentsOf(wire.TaskInputs(&t.Spec)), sign)
	}
}

func (s *State) countContents(j *job, contents []string, sign int) {
	for _, sha := range contents {
		use := j.contents[sha]
		if use == nil {
			use = &contentUse{entity: entity{Serial: s.nextSerial()}, Job: j.Serial, SHA256: sha}
			j.linkContentUse(use)
		}
		use.Tasks += sign
		if use.Tasks > 0 {
			s.save(use)
		} else {
			delete(j.contents, sha)
			s.erase(use)
		}
	}
}

// UsedContents holds the uploaded files that something may yet ask for. Those of arrays' items have yet to be read.
type UsedContents struct {
	byAccount map[wire.AccountID]map[string]bool
	inputs    map[wire.AccountID][]itemList
}

// ContentsInUse finds the uploaded files that must stay.
func (s *State) ContentsInUse() UsedContents {
	all, inputs := map[wire.AccountID]map[string]bool{}, map[wire.AccountID][]itemList{}
	for id, a := range s.accounts {
		all[id] = map[string]bool{}
		note := func(contents []string) {
			for _, content := range contents {
				all[id][content] = true
			}
		}
		for _, p := range a.pools {
			note(contentsOf(wire.PoolInputs(&p.Spec)))
			for _, shared := range p.startTasks {
				note(contentsOf(shared.Task.ResourceFiles))
			}
		}
		for _, h := range a.hubs {
			note(contentsOf(hubInputs(&h.Spec)))
		}
		for _, c := range a.schedules {
			note(contentsOf(wire.JobInputs(c.Spec.JobSpecification)))
		}
		for _, j := range a.jobs {
			note(contentsOf(wire.JobInputs(&j.Spec)))
			note(slices.Collect(maps.Keys(j.contents)))
			for _, shared := range j.templates {
				note(contentsOf(wire.TaskInputs(&shared.Spec)))
			}
			for _, array := range j.arrays {
				note(contentsOf(wire.TaskInputs(&array.Spec.Template)))
				if array.items.HasInputs {
					inputs[id] = append(inputs[id], *array.items)
				}
			}
		}
	}
	return UsedContents{all, inputs}
}

// Read gives the SHA-256 of each file, for every account. It does not need the State.
func (u UsedContents) Read(readItems func(serial int64) ([]byte, error)) (map[wire.AccountID]map[string]bool, error) {
	for id, lists := range u.inputs {
		used := u.byAccount[id]
		for _, items := range lists {
			items.cache = newPageCache(0, readItems)
			err := items.each(func(item listedItem) {
				if item.Input != "" && !used[item.Input] {
					used[strings.Clone(item.Input)] = true // It outlives the page.
				}
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return u.byAccount, nil
}

func contentsOf(files []wire.ResourceFile) []string {
	var contents []string
	for _, file := range files {
		if file.Extra.SHA256 != "" {
			contents = append(contents, file.Extra.SHA256)
		}
	}
	return contents
}
