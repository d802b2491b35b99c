package testbed

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

// Site is a working directory with a data directory in it. Its client starts
// the engine when it is first used. The test ends with no process left.
type Site struct {
	*client.Client
	tb       testing.TB
	Dir      string
	Data     datadir.Dir
	Launcher *launcher.Launcher
	// trust is the PEM of an engine that is served with TLS.
	trust []byte
}

// NewSite makes a site in a temporary directory. It starts no engine yet.
func NewSite(tb testing.TB) *Site {
	tb.Helper()
	dir := TempDir(tb)
	s := &Site{tb: tb, Dir: dir, Data: datadir.Dir(filepath.Join(dir, datadir.Default))}
	s.Launcher = &launcher.Launcher{Dir: s.Data, Executable: Binary(tb), Version: version.Number}
	s.Client = client.New(func(ctx context.Context) (client.Target, error) {
		found, err := s.Launcher.Ensure(ctx)
		return found.Target(), err
	}, waitTimeout)
	tb.Cleanup(func() {
		if _, err := s.Launcher.Stop(context.Background()); err != nil {
			tb.Errorf("stopping the engine: %v", err)
		}
		s.AwaitNoProcess()
	})
	return s
}

// Batchhub starts the batchhub command in the site's directory.
func (s *Site) Batchhub(args ...string) *Process {
	s.tb.Helper()
	return Start(s.tb, s.Dir, nil, Binary(s.tb), args...)
}

// Processes lists the processes that run from the data directory or for its nodes: engine, agent, guard and tasks.
// Without /proc it sees the first two alone.
func (s *Site) Processes() []int {
	var pids []int
	for _, role := range []datadir.Role{datadir.Engine, datadir.Agent} {
		if pid, held := s.Data.Holder(role); held {
			pids = append(pids, pid)
		}
	}
	onNode := func(variable string) bool {
		return strings.HasPrefix(variable, "AZ_BATCH_NODE_ROOT_DIR="+string(s.Data))
	}
	for _, p := range listProcesses() {
		if strings.HasPrefix(p.args[0], string(s.Data)) || slices.ContainsFunc(p.environment, onNode) {
			pids = append(pids, p.pid)
		}
	}
	return pids
}

// AwaitNoProcess waits until Processes finds none.
func (s *Site) AwaitNoProcess() {
	s.tb.Helper()
	Eventually(s.tb, "no process is left", func() bool { return len(s.Processes()) == 0 })
}

// NewAccount adds an account in West Europe.
func (s *Site) NewAccount(name string) wire.AccountID {
	s.tb.Helper()
	spec := wire.NewAccountSpec()
	spec.Name, spec.Location = name, "westeurope"
	Must(s.tb, s.AddAccount(s.tb.Context(), spec))
	return spec.ID()
}

// PoolSpec is a pool of small nodes.
func PoolSpec(name string, nodes, slots int) wire.PoolSpec {
	spec := wire.NewPoolSpec()
	spec.ID, spec.VMSize, spec.TargetDedicatedNodes, spec.TaskSlotsPerNode = name, "Standard_D2s_v3", nodes, slots
	spec.VirtualMachineConfiguration.ImageReference = catalog.DefaultImage.Reference()
	spec.VirtualMachineConfiguration.NodeAgentSKUID = catalog.DefaultImage.NodeAgentSKU
	return spec
}

// JobSpec is a job that allows dependencies.
func JobSpec(name, pool string) wire.JobSpec {
	spec := wire.NewJobSpec()
	spec.ID, spec.PoolInfo.PoolID, spec.UsesTaskDependencies = name, pool, true
	return spec
}

// TaskSpec is a task with the default settings.
func TaskSpec(name, commandLine string, dependsOn ...string) wire.TaskSpec {
	spec := wire.NewTaskSpec()
	spec.ID, spec.CommandLine, spec.DependsOn.TaskIDs = name, commandLine, dependsOn
	return spec
}

// NewJob adds account "main" with pool "p1" and job "work" on it.
func (s *Site) NewJob(nodes, slots int) wire.JobID {
	s.tb.Helper()
	account := s.NewAccount("main")
	Must(s.tb, s.AddPool(s.tb.Context(), account, PoolSpec("p1", nodes, slots)))
	Must(s.tb, s.AddJob(s.tb.Context(), account, JobSpec("work", "p1")))
	return wire.JobID{Account: account, Name: "work"}
}

// AwaitJob waits until a job exists and meets a condition.
func (s *Site) AwaitJob(id wire.JobID, what string, holds func(*wire.Job) bool) (job *wire.Job) {
	s.tb.Helper()
	Eventually(s.tb, "job "+id.Name+" "+what, func() bool {
		var err error
		job, err = s.Job(s.tb.Context(), id)
		return err == nil && holds(job)
	})
	return job
}

// AwaitCounts waits until a job's tasks are in just these states.
func (s *Site) AwaitCounts(id wire.JobID, want wire.TaskCounts) {
	s.tb.Helper()
	want.Completed = want.Succeeded + want.Failed
	s.AwaitJob(id, "has "+want.String(), func(job *wire.Job) bool { return job.Extra.TaskCounts == want })
}

// AwaitTask waits until a task exists and is in a state, and reads it with its output.
func (s *Site) AwaitTask(job wire.JobID, name string, state wire.TaskState) (task *wire.Task) {
	s.tb.Helper()
	Eventually(s.tb, "task "+name+" is "+string(state), func() bool {
		var err error
		task, err = s.TaskWithOutput(s.tb.Context(), wire.TaskID{Job: job, Name: name})
		return err == nil && task.State == state
	})
	return task
}
