package provider

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

const (
	stderrLinesShown = 20
	stderrBytesShown = 2 << 10
)

var workTimeouts = timeouts{"create": workTimeout, "read": callTimeout, "update": workTimeout, "delete": workTimeout}

var taskResource = &resourceType[taskModel]{
	name: "task",
	description: "A task is one run of a program on a node of its job's pool. " +
		"Once it has succeeded it stays as a record, and runs again only if it is replaced or its `inputs_from` bring other files.",
	attributes:  taskAttributes,
	role:        wire.Submitter,
	timeouts:    workTimeouts,
	listing:     taskListing,
	check:       checkTask,
	planOffline: planTaskResult,
	plan:        planTask,
	create:      createTask,
	read:        readTask,
	update:      updateTask,
	delete:      deleteTask,
}

func checkTask(m *taskModel) validate.Problems {
	return slices.Concat(validate.NormalizeTask(new(m.spec())), m.checkAccounts("inputs_from", m.InputsFrom...), m.Resources.check(""))
}

func planTaskResult(_ context.Context, p offlinePlan[taskModel]) {
	if p.replaces() {
		return
	}
	p.keepNull("keep_last_output")
	outcome := []string{"succeeded", "exit_code", "stdout", "stderr"}
	mayWait := p.next.WaitForCompletion || !p.known("wait_for_completion")
	mayRun := p.changes("inputs_from") || mayWait && !orZero(p.prior.Succeeded)
	if mayRun {
		p.setUnknown(append(outcome, "results")...) // An unknown plans an update, which does the waiting.
	}
	if !mayWait {
		p.setNull(outcome...)
	}
}

func planTask(ctx context.Context, p *resourcePlan[taskModel]) error {
	if p.destroys() {
		return nil
	}
	p.next.ID = orZero(p.prior).ID
	if err := cmp.Or(planTaskFit(ctx, p, &p.next.commonTaskModel), planFedTask(ctx, p)); err != nil {
		return err
	}
	if p.replaces() {
		if edited := editedSources(p.prior.program().ResourceFiles, p.next.program().ResourceFiles); edited != "" && !p.fed() {
			p.warn("Task "+p.prior.ID+" will run again", edited)
		}
		return nil
	}
	p.noteAwaitedWork(&p.next.commonTaskModel)
	if !p.creates() {
		return cmp.Or(p.warnOfStorage(ctx, "Task", &p.prior.commonTaskModel, p.prior.InputsFrom),
			warnOfFailedLeftAlone(ctx, p, "Task", &p.next.commonTaskModel))
	}
	if err := planNewTask(ctx, p, &p.knownModel().commonTaskModel); err != nil || !p.known("job_id", "name") {
		return err
	}
	side, err := p.ActiveSide(ctx, p.next.job())
	if err != nil {
		return err
	}
	job, err := p.Job(ctx, side)
	if err != nil || !job.State.Ended() {
		return err
	}
	existing, err := p.Task(ctx, wire.TaskID{Job: side, Name: p.next.Name})
	if err != nil || existing.Extra.CreationID != takeoverID(&p.next.commonTaskModel) || !isDone(existing) {
		p.refuse(jobHasEnded(p.next.job()))
	}
	return nil
}

// noteAwaitedWork records where work that the apply waits for uploads to.
func (p *resourcePlan[M]) noteAwaitedWork(m *commonTaskModel) {
	if !p.known("succeeded") {
		p.planned.noteUploads(mapSlice(m.OutputFiles, func(file outputFileModel) string { return file.Container }))
	}
}

func jobHasEnded(job wire.JobID) *wire.Error {
	return invalid("job_id",
		"Job %s has ended, so it runs no more tasks. Give it a new name, or plan with -replace on it; either runs all its tasks again.", job.Name)
}

// planNewTask refuses what the job's account or pool cannot give a task.
func planNewTask[M any](ctx context.Context, p *resourcePlan[M], m *commonTaskModel) error {
	if err := p.checkRequirements(ctx, p.accountsOf(m.JobID), requirements{task: m.spec()}); err != nil || m.RequiredSlots <= 1 {
		return err
	}
	most, err := p.mostSlots(ctx, m.JobID)
	if err == nil && m.RequiredSlots > most {
		p.refuse(invalid("required_slots", "A task that needs %d slots cannot fit in the %d that a node of its job's pool has. "+
			"Ask for fewer, or raise the pool's max_tasks_per_node.", m.RequiredSlots, most))
	}
	return err
}

// takeoverID lets an apply that follows a killed one recognise the task that it was waiting for.
func takeoverID(m *commonTaskModel) string {
	if !m.WaitForCompletion {
		return ""
	}
	return "awaited-" + new(m.spec()).Digest()
}

func createTask(ctx context.Context, c *change, m *taskModel) error {
	m.ID = wire.TaskID{Job: m.job(), Name: m.Name}.String()
	m.renewResults()
	spec := m.spec()
	spec.Declared.CreationID = cmp.Or(takeoverID(&m.commonTaskModel), rand.Text())
	accepted := false
	// After a switch the task is added again, since the old side may have been lost before it was copied.
	return unlessLeftRunning(c, m, c.OnActiveSide(ctx, m.job(), func(ctx context.Context, job wire.JobID) error {
		if err := c.restoreProducers(ctx, job, m.InputsFrom); err != nil {
			return err
		}
		if err := c.upload(ctx, job.Account, sourcesOf(spec.ResourceFiles)); err != nil {
			return err
		}
		add := c.AddTask
		if accepted {
			add = c.redeclareTask
		}
		if err := add(ctx, job, spec); err != nil {
			return err
		}
		accepted = true
		c.noteTask(m, spec)
		if !m.WaitForCompletion {
			awaitPurge(ctx, c, job)
			return nil
		}
		id := wire.TaskID{Job: job, Name: m.Name}
		if err := c.SetStage(ctx, id, spec.Declared.Stage); err != nil { // It may have been taken over from an apply that was killed.
			return err
		}
		return awaitTask(ctx, c, m, id)
	}))
}

// awaitPurge keeps what follows in the apply from seeing the outputs of replaced and removed tasks.
// The work itself has been accepted, so a wait that is cut short must not taint it.
func awaitPurge(ctx context.Context, c *change, id wire.JobID) {
	err := poll(ctx, "the old outputs of job "+id.Name+" to be deleted", func(ctx context.Context) (bool, error) {
		job, err := c.Job(client.PastFaults(ctx), id)
		return err == nil && !job.Extra.Purging, err
	})
	if err != nil {
		c.AddWarning(fmt.Sprintf("Old outputs of job %s may still be in storage", id),
			tfschema.Sentence(err.Error())+" The job starts no task until they are deleted.")
	}
}

func readTask(ctx context.Context, c *connection, m *taskModel) error {
	read := c.Task
	if m.WaitForCompletion {
		read = c.TaskWithOutput
	}
	job, err := c.ActiveSide(ctx, m.id().Job)
	if err != nil {
		return err
	}
	task, err := read(ctx, wire.TaskID{Job: job, Name: m.id().Name})
	if err != nil {
		return err
	}
	if !task.Extra.Managed && !task.Extra.Claimed {
		c.claimImport(ctx, job, task.ID)
		if declared := m.id().Job; !job.Is(declared) { // That is where the task is read once the failover is gone.
			c.claimImport(ctx, declared, task.ID)
		}
	}
	m.fill(task)
	return nil
}

func updateTask(ctx context.Context, c *change, m *taskModel) error {
	m.renewResults()
	return unlessLeftRunning(c, m, c.OnActiveSide(ctx, m.job(), func(ctx context.Context, job wire.JobID) error {
		id, spec := wire.TaskID{Job: job, Name: m.Name}, m.spec()
		if err := c.restoreProducers(ctx, job, m.InputsFrom); err != nil {
			return err
		}
		if err := c.UpdateTask(ctx, id, spec.Constraints); err != nil {
			return err
		}
		c.noteTask(m, spec)
		if err := c.SetStage(ctx, id, spec.Declared.Stage); err != nil || !m.WaitForCompletion {
			return err
		}
		task, err := c.Task(ctx, id)
		if err == nil && !isDone(task) {
			err = c.ReactivateTask(ctx, id)
		}
		if err != nil {
			return err
		}
		return awaitTask(ctx, c, m, id)
	}))
}

// unlessLeftRunning turns an interrupted wait into a warning. An error would taint the task, and the next apply would kill it.
func unlessLeftRunning(c *change, m *taskModel, err error) error {
	if !c.saveOnError || !interrupted(err) {
		return err
	}
	c.AddWarning(fmt.Sprintf("Task %s has not completed", m.ID), "It goes on, and the next apply waits for it again.")
	return nil
}

func awaitTask(ctx context.Context, c *change, m *taskModel, id wire.TaskID) error {
	c.saveOnError = true
	ctx = withEndlessOutageWait(ctx)
	if _, err := c.awaitWork(ctx, "task "+id.Name, wire.StageID(id), len(m.InputsFrom) > 0); err != nil {
		return explainWait(ctx, err, "task %s", id.Name)
	}
	c.warnOfStorage(ctx, "Task", &m.commonTaskModel)
	task, err := c.TaskWithOutput(ctx, id)
	if err != nil || isDone(task) {
		return err
	}
	return errors.New(describeFailure(task))
}

// describeFailure says how a task failed, with the end of its stderr.
func describeFailure(task *wire.Task) string {
	stderr := task.Extra.Output.Stderr.Data
	end := strings.TrimSpace(tailText(wire.Tail{Data: stderr[max(0, len(stderr)-stderrBytesShown):]}))
	if end == "" {
		return task.Summary()
	}
	lines := strings.Split(end, "\n")
	return task.Summary() + " The end of its stderr:\n\n  " + strings.Join(lines[max(0, len(lines)-stderrLinesShown):], "\n  ")
}

func deleteTask(ctx context.Context, c *change, m *taskModel) error {
	return c.OnActiveSide(ctx, m.job(), func(ctx context.Context, job wire.JobID) error {
		id := wire.StageID{Job: job, Name: m.Name}
		if err := honourOnDestroy(ctx, c, m.job(), "task "+m.Name, id); err != nil {
			return err
		}
		return c.DeleteTask(ctx, wire.TaskID(id))
	})
}

// honourOnDestroy waits for declared work if its job says so. Queued tasks that are blocked, or
// that lack their producers, could never run, and deleting them is how they get mended.
func honourOnDestroy(ctx context.Context, c *change, declared wire.JobID, what string, id wire.StageID) error {
	job, err := c.Job(ctx, declared)
	if err != nil || job.Extra.OnDestroy != wire.Wait || c.wasPassive(id.Job) {
		return err
	}
	read := c.stageProgress(ctx, id, &wire.StageStatus{})
	return awaitBeforeDestroy(ctx, what, func() (wire.Progress, error) {
		progress, err := read()
		if obstacle := progress.Obstacle; obstacle != nil && (obstacle.Outlook == wire.Blocked || obstacle.Reason == wire.WaitInputs) {
			progress = wire.Progress{TaskCounts: wire.TaskCounts{Running: progress.TaskCounts.Running}}
		}
		return progress, err
	})
}
