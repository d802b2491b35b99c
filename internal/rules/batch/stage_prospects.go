package batch

import (
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Prospects says, for a page of a stage's tasks, which would run again if it were fed as given. It also gives the next page's token.
func (s *State) Prospects(id wire.StageID, proposed wire.Stage, token string) (prospects []wire.TaskProspect, next string, _ error) {
	st, err := s.stage(id)
	if err != nil {
		return nil, "", err
	}
	// A stage that is connected to nothing stands in, so that the same rules decide. Versions do not matter: the apply brings them into step.
	fed, counted := &stage{}, map[*stage]bool{}
	for i, p := range proposed.Producers() {
		switch from, err := s.producer(st.job, p); {
		case err != nil:
			fed.blockedFeeds++
		case i == len(proposed.InputsFrom):
			fed.itemFeed, fed.itemsShared = &feed{from: from}, counted[from]
		case !from.settled || from.countUnrecorded() > 0:
			fed.blockedFeeds++
		case !counted[from]:
			counted[from] = true
			fed.sharedInputs = fed.sharedInputs.Plus(from.outputs(), +1)
		}
	}
	items, next, err := st.page(token, itemsPerPage)
	if err != nil {
		return nil, "", err
	}
	for _, item := range items {
		if prospect := st.prospect(item, fed); prospect != "" {
			prospects = append(prospects, wire.TaskProspect{Key: item, Prospect: prospect})
		}
	}
	return prospects, next, nil
}

func (st *stage) prospect(item string, fed *stage) wire.Prospect {
	key := st.taskKey(item)
	done, completed := st.job.completed[key]
	switch inputs, final := fed.inputsOf(item); {
	case !st.has(item):
		return ""
	case !completed:
		return wire.Unfinished
	case final && st.job.ranWithOtherInputs(key, inputs):
		return wire.Outdated
	case !done.succeeded && !done.satisfies:
		return wire.Failed
	case !final:
		return wire.Undecided
	}
	return ""
}
