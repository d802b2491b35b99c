package batch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// runOf is what all the runs of a job have in common.
func (s *State) runOf(n *node, j *job, name string, program *wire.Program) *agentwire.Run {
	args, _ := validate.SplitCommand(program.CommandLine) // It was checked when it was added.
	run := &agentwire.Run{
		Node: n.ID, Dir: j.taskDir(name), Args: args,
		Environment: s.environment(n, j.Spec.CommonEnvironmentSettings, program.EnvironmentSettings, []wire.NameValue{
			{Name: "AZ_BATCH_JOB_ID", Value: j.Spec.ID},
			{Name: "AZ_BATCH_TASK_ID", Value: name},
		}),
	}
	if preparation := j.Spec.JobPreparationTask; preparation != nil {
		dir := j.taskDir(preparation.ID)
		run.Dirs = []wire.NameValue{{Name: "AZ_BATCH_JOB_PREP_DIR", Value: dir}, {Name: "AZ_BATCH_JOB_PREP_WORKING_DIR", Value: dir + "/wd"}}
	}
	return run
}

// environment lists a run's variables. Of two with one name, the later wins.
func (s *State) environment(n *node, settings ...[]wire.NameValue) []wire.NameValue {
	account := n.pool.account.Spec
	return append(slices.Concat(settings...),
		wire.NameValue{Name: "AZ_BATCH_ACCOUNT_NAME", Value: account.Name},
		wire.NameValue{Name: "AZ_BATCH_ACCOUNT_URL", Value: s.config.Endpoint + "/"},
		wire.NameValue{Name: "AZ_BATCH_POOL_ID", Value: n.pool.Spec.ID},
		wire.NameValue{Name: "AZ_BATCH_NODE_ID", Value: n.ID},
		wire.NameValue{Name: "AZ_BATCH_NODE_IS_DEDICATED", Value: strconv.FormatBool(n.Dedicated)},
		wire.NameValue{Name: "BATCHHUB_LOCATION", Value: account.Location},
		wire.NameValue{Name: "BATCHHUB_ZONE", Value: n.Zone},
		wire.NameValue{Name: "BATCHHUB_IMAGE_VERSION", Value: n.ImageVersion},
	)
}

func (s *State) sendAttempt(n *node, t *task) {
	run := s.runOf(n, t.job, t.Spec.ID, &t.definition().Program)
	run.ID, run.Retention, run.Staging = t.Attempt.Run, t.Attempt.Retention, s.stagingOf(n, t)
	if len(t.Spec.AuthenticationTokenSettings.Access) > 0 {
		run.Environment = append(run.Environment, wire.NameValue{Name: "AZ_BATCH_AUTHENTICATION_TOKEN", Value: t.token()})
	}
	if h := t.job.hub; h != nil {
		run.Environment, run.Grace = append(run.Environment, s.workerEnvironment(h, run.ID)...), workerGrace
	}
	if len(t.Subtasks) > 0 {
		s.addInstanceVariables(run, t, 0)
	}
	s.sendToNode(n, agentwire.Command{Run: run})
}

func (s *State) sendStartTask(n *node) {
	args, _ := validate.SplitCommand(n.StartTask.CommandLine) // It was checked when it was set.
	s.sendToNode(n, agentwire.Command{Run: &agentwire.Run{
		ID: n.StartRun, Node: n.ID, Dir: startTaskDir, Args: args, Retention: wire.Unlimited, KeepChildren: true,
		Environment: s.environment(n, n.StartTask.EnvironmentSettings), Staging: s.stagingFor(n, n.StartTask.ResourceFiles, nil, nil),
	}})
}

func (s *State) sendPrepOrRelease(v *preparation) {
	duty := v.spec()
	run := s.runOf(v.node, v.job, duty.id, duty.program)
	run.ID, run.Retention, run.Staging = v.current().Run, duty.limits.RetentionTime, s.stagingFor(v.node, duty.program.ResourceFiles, nil, nil)
	if v.Release == nil {
		// Tasks read its directory for as long as the job lasts. Its retention begins when that ends.
		run.Retention, run.Dirs, run.KeepChildren = wire.Unlimited, nil, true
	}
	s.sendToNode(v.node, agentwire.Command{Run: run})
}

func (s *State) sendSubtask(t *task, i int) {
	n, several := s.nodes[t.Subtasks[i].Node], t.Spec.MultiInstanceSettings
	run := s.runOf(n, t.job, t.Spec.ID, &wire.Program{CommandLine: several.CoordinationCommandLine, EnvironmentSettings: t.definition().EnvironmentSettings})
	run.ID, run.Dir, run.Retention, run.KeepChildrenUntilForgotten = t.Subtasks[i].Run, t.subtaskDir(i), wire.Unlimited, true
	run.Staging = s.stagingFor(n, several.CommonResourceFiles, nil, t.Spec.ApplicationPackageReferences)
	s.addInstanceVariables(run, t, i)
	s.sendToNode(n, agentwire.Command{Run: run})
}

func (s *State) addInstanceVariables(run *agentwire.Run, t *task, i int) {
	var hosts []string
	widths := strconv.Itoa(len(t.Subtasks))
	for _, n := range s.nodesOf(t) {
		hosts, widths = append(hosts, n.address()), fmt.Sprint(widths, " ", n.address(), " ", s.sizeOf(n.pool).Cores)
	}
	run.Dirs = append(run.Dirs, wire.NameValue{Name: "AZ_BATCH_TASK_SHARED_DIR", Value: t.subtaskDir(i) + "/wd"})
	run.Environment = append(run.Environment,
		wire.NameValue{Name: "AZ_BATCH_IS_CURRENT_NODE_MASTER", Value: strconv.FormatBool(i == 0)},
		wire.NameValue{Name: "AZ_BATCH_MASTER_NODE", Value: hosts[0] + ":" + mpiPort},
		wire.NameValue{Name: "AZ_BATCH_HOST_LIST", Value: strings.Join(hosts, ",")},
		wire.NameValue{Name: "AZ_BATCH_NODE_LIST", Value: strings.Join(hosts, ";")},
		wire.NameValue{Name: "CCP_NODES", Value: widths},
		wire.NameValue{Name: "BATCHHUB_INSTANCE", Value: strconv.Itoa(i)},
	)
}

const (
	mpiPort = "6000"
)
