package batch

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// subtask is the coordination command of a multi-instance task on one of its nodes. The first is the task's own node.
type subtask struct {
	placement
	wire.Execution
	// Run is 0 until it has been sent. The agent keeps it, with its background processes, until the attempt is over.
	Run int64 `json:"run,omitempty"`
}

// instances is how many nodes the task takes.
func (t *task) instances() int {
	if several := t.Spec.MultiInstanceSettings; several != nil {
		return *cmp.Or(several.NumberOfInstances, new(1))
	}
	return 1
}

// subtaskDir holds a dot, which no task's name does.
func (t *task) subtaskDir(i int) string { return t.dir() + "." + strconv.Itoa(i) }

// nodesOf lists the nodes that a running task holds.
func (s *State) nodesOf(t *task) []*node {
	nodes := []*node{s.nodes[t.Placed.Node]}
	for _, other := range t.Subtasks[min(1, len(t.Subtasks)):] {
		nodes = append(nodes, s.nodes[other.Node])
	}
	return nodes
}

// ensureCoordinated starts the coordination commands, and reports whether all have succeeded.
func (s *State) ensureCoordinated(t *task) bool {
	for i := range t.Subtasks {
		if part := &t.Subtasks[i]; part.Run == 0 {
			part.Run, part.StartTime = s.nextSerial(), s.now
			s.subtasks[part.Run] = t
			s.saveTask(t)
			s.sendSubtask(t, i)
		}
	}
	return !slices.ContainsFunc(t.Subtasks, func(part subtask) bool { return part.Result != wire.Success })
}

// finishSubtask fails, or retries, the whole task if one part fails.
func (s *State) finishSubtask(t *task, result *agentwire.RunResult) {
	part := &t.Subtasks[slices.IndexFunc(t.Subtasks, func(part subtask) bool { return part.Run == result.Run })]
	if part.Result != "" {
		return // The agent repeats a result until it is told to forget it.
	}
	if !result.Stopped {
		recordResult(&part.Execution, result, s.now)
	}
	if s.saveTask(t); part.Result == wire.Success {
		s.advanceAttempt(t)
	} else {
		s.finishAttempt(t, result, true)
	}
}

func (s *State) resumeSubtasks(n *node, t *task, held map[int64]bool) {
	for i, part := range t.Subtasks {
		if part.Node == n.ID && part.Run != 0 && part.Result == "" && !held[part.Run] {
			s.sendSubtask(t, i)
		}
	}
}

// endSubtasks kills what the coordination commands left running.
func (s *State) endSubtasks(t *task) {
	for i := range t.Subtasks {
		part := &t.Subtasks[i]
		if part.Result == "" {
			recordResult(&part.Execution, &agentwire.RunResult{Failure: terminationFailure("The rest of its task ended first.")}, s.now)
		}
		if part.Run == 0 {
			continue
		}
		n := s.nodes[part.Node]
		delete(s.subtasks, part.Run)
		s.sendToNode(n, agentwire.Command{Stop: part.Run})
		s.sendToNode(n, agentwire.Command{Forget: part.Run})
		if !t.gone {
			s.sendRetention([]string{n.ID}, t.subtaskDir(i), t.Spec.Constraints.RetentionTime.After(s.now))
		}
	}
}

// Subtasks lists the parts of a multi-instance task, but for the one on its own node.
func (s *State) Subtasks(id wire.TaskID) ([]wire.Subtask, error) {
	t, err := s.task(id)
	if err != nil {
		return nil, err
	}
	views := []wire.Subtask{}
	for i := 1; i < len(t.Subtasks); i++ {
		part := t.Subtasks[i]
		view := wire.Subtask{ID: i, Execution: part.Execution, NodeInfo: s.nodeInfo(part.placement, t.subtaskDir(i))}
		if view.Enter(wire.TaskPreparing, t.Execution.StartTime); part.Run != 0 {
			view.Enter(wire.TaskRunning, part.StartTime)
		}
		if part.Result != "" {
			view.Enter(wire.TaskComplete, part.EndTime)
		}
		views = append(views, view)
	}
	return views, nil
}
