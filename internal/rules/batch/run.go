package batch

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// mpiPort is the port that Batch gives with the primary's address in AZ_BATCH_MASTER_NODE.
const mpiPort = "6000"

// runRequest describes a run of any kind.
type runRequest struct {
	id   int64
	node *node
	// job is nil for a start task.
	job *job
	// spec is what to run. Every kind of run is given as a task, so that sendRun is the one place that reads a task's fields.
	spec *wire.TaskSpec
	// checkpoint is the blob for spec's checkpoint, if it has one.
	checkpoint wire.BlobID
	// fed is true of a task that gets its producers' outputs.
	fed bool
	// commonFiles is the directory that holds a multi-instance task's common files, if it has any.
	commonFiles string
	// resources are the attempt's, since those of spec may have changed since it began. Only a task's own program has any.
	resources wire.Resources
	// defaults are variables that the user's own override.
	defaults  []wire.NameValue
	dir       string
	retention wire.Duration
	// variables and dirs are added to those that every run has. The values of dirs are relative to the node's root.
	variables, dirs []wire.NameValue

	shape                                    agentwire.Shape
	ahead                                    bool
	grace, killGrace                         wire.Duration
	keepChildren, keepChildrenUntilForgotten bool
}

// sendRun builds every run that an agent is sent, both at first and after a reconnect.
func (s *State) sendRun(r runRequest) {
	args, _ := validate.SplitCommand(r.spec.CommandLine) // It was checked when it was set.
	container, refusal := s.containerFor(r.node, r.spec.ContainerSettings)
	run := &agentwire.Run{
		ID:                         r.id,
		Node:                       r.node.ID,
		Dir:                        r.dir,
		Args:                       args,
		Environment:                s.environment(r),
		Secrets:                    r.node.secrets(r.job),
		Dirs:                       r.dirs,
		Staging:                    stagingFor(&r),
		Resources:                  r.resources,
		Container:                  container,
		Shape:                      r.shape,
		Ahead:                      r.ahead,
		Retention:                  r.retention,
		Grace:                      r.grace,
		KillGrace:                  r.killGrace,
		KeepChildren:               r.keepChildren,
		KeepChildrenUntilForgotten: r.keepChildrenUntilForgotten,
	}
	if refusal = cmp.Or(refusal, r.node.refusalIfTooOld(run)); refusal != nil {
		// An agent of any version fails a run that has an obstacle, before it starts anything.
		run.Staging = cmp.Or(run.Staging, &agentwire.Staging{Account: r.node.pool.account.Spec.ID()})
		run.Staging.Obstacle, run.Container, run.Args = refusal, nil, []string{"false"}
	}
	s.sendToNode(r.node, agentwire.Command{Run: run})
}

// environment lists a run's variables. Of two with one name, the later wins.
func (s *State) environment(r runRequest) []wire.NameValue {
	settings := r.spec.EnvironmentSettings
	if r.job != nil {
		settings = slices.Concat(r.defaults, r.job.Spec.CommonEnvironmentSettings, settings, []wire.NameValue{
			{Name: "AZ_BATCH_JOB_ID", Value: r.job.Spec.ID},
			{Name: "AZ_BATCH_TASK_ID", Value: r.spec.ID},
		})
	}
	n, account := r.node, r.node.pool.account.Spec
	return slices.Concat(settings, []wire.NameValue{
		{Name: "AZ_BATCH_ACCOUNT_NAME", Value: account.Name},
		{Name: "AZ_BATCH_ACCOUNT_URL", Value: s.config.Endpoint + "/"},
		{Name: "AZ_BATCH_POOL_ID", Value: n.pool.Spec.ID},
		{Name: "AZ_BATCH_NODE_ID", Value: n.ID},
		{Name: "AZ_BATCH_NODE_IS_DEDICATED", Value: strconv.FormatBool(n.Dedicated)},
		{Name: "BATCHHUB_LOCATION", Value: account.Location},
		{Name: "BATCHHUB_ZONE", Value: n.Zone},
		{Name: "BATCHHUB_IMAGE_VERSION", Value: n.ImageVersion},
	}, r.variables)
}

// sendAttempt runs the program of a task, which may be a job manager, a hub's worker or a multi-instance primary.
func (s *State) sendAttempt(n *node, t *task) {
	placed, _ := t.placedAttempt()
	r := runRequest{
		id: placed.Run, node: n, job: t.job, spec: t.withLatestPassword(t.runSpec()), checkpoint: t.checkpoint(), fed: t.fed(),
		resources: placed.Resources, defaults: t.keyVariable(), variables: placed.gpuVariable(n),
		dir: t.dir(), retention: placed.Retention, dirs: t.job.preparationDirs(), killGrace: t.killGrace(), ahead: t.Assigned != nil,
	}
	if len(t.Spec.AuthenticationTokenSettings.Access) > 0 {
		r.variables = append(r.variables, wire.NameValue{Name: "AZ_BATCH_AUTHENTICATION_TOKEN", Value: t.token()})
	}
	if h := t.job.hub; h != nil {
		r.variables = append(r.variables, s.workerEnvironment(h, r.id)...)
		r.grace = workerGrace
	}
	if len(t.Subtasks) > 0 {
		s.addInstanceVariables(&r, t, 0)
		r.commonFiles = t.commonFilesIn(t.subtaskDir(0))
	}
	if t.interchangeable() {
		r.shape = agentwire.Shape{Job: t.job.Serial, Slots: placed.Slots}
	}
	s.sendRun(r)
}

// sendSubtask runs a multi-instance task's coordination command on its i-th node.
func (s *State) sendSubtask(t *task, i int) {
	spec := *t.withLatestPassword(t.definition())
	spec.CommandLine = spec.MultiInstanceSettings.CoordinationCommandLine
	spec.ResourceFiles = spec.MultiInstanceSettings.CommonResourceFiles
	spec.OutputFiles, spec.Declared.Checkpoint = nil, nil // They are the primary's.
	r := runRequest{
		id: t.Subtasks[i].Run, node: s.nodes[t.Subtasks[i].Node], job: t.job, spec: &spec,
		dir: t.subtaskDir(i), retention: wire.Unlimited, dirs: t.job.preparationDirs(), keepChildrenUntilForgotten: true,
		commonFiles: t.commonFilesIn(t.subtaskDir(i) + "/wd"),
	}
	r.variables = t.Attempt.gpuVariable(r.node) // What it leaves running does the task's work on this node.
	s.addInstanceVariables(&r, t, i)
	s.sendRun(r)
}

func (s *State) sendStartTask(n *node) {
	s.sendRun(runRequest{
		id: n.StartRun, node: n, spec: &wire.TaskSpec{Program: n.StartTask.Program},
		dir: startTaskDir, retention: wire.Unlimited, keepChildren: true,
	})
}

func (s *State) sendPrepOrRelease(prep *preparation) {
	spec := prep.spec()
	r := runRequest{id: prep.current().Run, node: prep.node, job: prep.job, spec: &spec, dir: prep.job.taskDir(spec.ID)}
	if prep.Release == nil {
		// Tasks read the preparation's directory for as long as the job lasts, so its retention time begins only when the job ends.
		r.retention = wire.Unlimited
		r.keepChildren = true
	} else {
		r.retention = spec.Constraints.RetentionTime
		r.dirs = prep.job.preparationDirs()
	}
	s.sendRun(r)
}

// preparationDirs gives the variables that lead to the directories of the job's preparation task, if it has one.
func (j *job) preparationDirs() []wire.NameValue {
	if j.Spec.JobPreparationTask == nil {
		return nil
	}
	dir := j.taskDir(j.Spec.JobPreparationTask.ID)
	return []wire.NameValue{{Name: "AZ_BATCH_JOB_PREP_DIR", Value: dir}, {Name: "AZ_BATCH_JOB_PREP_WORKING_DIR", Value: dir + "/wd"}}
}

// addInstanceVariables tells the run on a multi-instance task's i-th node about all its nodes.
func (s *State) addInstanceVariables(r *runRequest, t *task, i int) {
	var hosts []string
	coresByHost := strconv.Itoa(len(t.Subtasks))
	for _, n := range s.nodesOf(t) {
		hosts = append(hosts, n.address())
		coresByHost += fmt.Sprintf(" %s %d", n.address(), s.sizeOf(n.pool).Cores)
	}
	r.dirs = append(r.dirs, wire.NameValue{Name: "AZ_BATCH_TASK_SHARED_DIR", Value: t.subtaskDir(i) + "/wd"})
	r.variables = append(r.variables,
		wire.NameValue{Name: "AZ_BATCH_IS_CURRENT_NODE_MASTER", Value: strconv.FormatBool(i == 0)},
		wire.NameValue{Name: "AZ_BATCH_MASTER_NODE", Value: hosts[0] + ":" + mpiPort},
		wire.NameValue{Name: "AZ_BATCH_HOST_LIST", Value: strings.Join(hosts, ",")},
		wire.NameValue{Name: "AZ_BATCH_NODE_LIST", Value: strings.Join(hosts, ";")},
		wire.NameValue{Name: "CCP_NODES", Value: coresByHost},
		wire.NameValue{Name: "BATCHHUB_INSTANCE", Value: strconv.Itoa(i)},
	)
}
