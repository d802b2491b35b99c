package provider

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

var jobResource = &resourceType[jobModel]{
	name:         "job",
	description:  "A job is a queue of tasks that run on one pool. It outlives that pool: a new `pool_id` moves it.",
	attributes:   jobAttributes,
	role:         wire.Submitter,
	timeouts:     timeouts{"create": callTimeout, "read": callTimeout, "update": workTimeout, "delete": workTimeout},
	listing:      jobListing,
	check:        checkJob,
	plan:         planJob,
	create:       createJob,
	read:         readJob,
	update:       updateJob,
	delete:       deleteJob,
	adaptForMove: moveJob,
}

// moveJob keeps the copy of a job from ending before its tasks are added.
func moveJob(ctx context.Context, c *connection, m *jobModel, _ wire.LocationMoves) (string, error) {
	if !m.endsWhileEmpty() {
		return "", nil
	}
	job, err := c.Job(ctx, m.id())
	if err != nil {
		return "", err
	}
	m.ExpectedTaskCount = new(max(1, job.Extra.TaskCounts.Total()))
	return fmt.Sprintf("its copy has expected_task_count = %d, so that it does not end before its tasks are added", *m.ExpectedTaskCount), nil
}

func createJob(ctx context.Context, c *change, m *jobModel) error {
	m.ID = wire.JobID{Account: m.account(), Name: m.Name}.String()
	spec := m.spec()
	if err := c.upload(ctx, m.account(), sourcesOf(wire.JobInputs(&spec))); err != nil {
		return err
	}
	spec.Declared.Disabled = !m.enabled()
	return c.AddJob(ctx, m.account(), spec)
}

func readJob(ctx context.Context, c *connection, m *jobModel) error {
	job, err := c.Job(ctx, m.id())
	if err != nil {
		return err
	}
	if job.Extra.OnDestroy == "" && !job.Extra.Claimed {
		c.claimImport(ctx, m.id(), "")
	}
	m.fill(job)
	return nil
}

// updateJob leaves the job enabled or disabled as declared, however the rest ends.
func updateJob(ctx context.Context, c *change, m *jobModel) error {
	err := leaveOldPool(ctx, c, m)
	if err == nil {
		err = c.PatchJob(ctx, m.id(), m.patch())
	}
	if outageCause(err) != "" {
		return err
	}
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = cleanupContext(ctx)
		defer cancel()
	}
	return cmp.Or(err, setEnabled(ctx, c, m))
}

func setEnabled(ctx context.Context, c *change, m *jobModel) error {
	if m.enabled() {
		return unlessEnded(c.EnableJob(context.WithoutCancel(ctx), m.id()))
	}
	return unlessEnded(c.DisableJob(ctx, m.id(), wire.Wait))
}

// unlessEnded drops the refusal of a job that has ended, and so has no tasks to hold back or let go.
func unlessEnded(err error) error {
	if wire.HasCode(err, wire.JobCompleted, wire.JobBeingTerminated) {
		return nil
	}
	return err
}

// leaveOldPool deals with a job's running tasks, so that its pool can be changed.
func leaveOldPool(ctx context.Context, c *change, m *jobModel) error {
	id, running := m.id(), 0
	err := poll(ctx, "job "+id.Name+" to be ready for pool "+m.pool().Name, func(ctx context.Context) (bool, error) {
		job, err := c.Job(ctx, id)
		switch {
		case err != nil:
			return false, err
		case strings.EqualFold(job.PoolInfo.PoolID, m.pool().Name) || job.State == wire.JobDisabled || job.State.Ended():
			return true, nil
		case m.OnPoolChange == wire.Overlap:
			return true, unlessEnded(c.MoveJob(ctx, id, m.pool().Name))
		}
		running = job.Extra.TaskCounts.Running
		client.ReportProgress(ctx, "%s, %d running", job.State, running)
		if job.State == wire.JobDisabling && m.OnPoolChange == wire.Wait {
			return false, nil
		}
		return false, unlessEnded(c.DisableJobToMove(ctx, id, m.OnPoolChange, m.pool().Name))
	})
	return explainWait(ctx, err, "%s of job %s to finish. The job goes on with its old pool, and the next apply finishes the move",
		wire.Count(running, "running task"), id.Name)
}

func deleteJob(ctx context.Context, c *change, m *jobModel) error {
	c.predecessors.forget(m.id())
	id := m.id()
	if m.OnDestroy == wire.Wait && !c.wasPassive(id) {
		err := awaitBeforeDestroy(ctx, "job "+id.Name, func() (wire.Progress, error) {
			job, err := c.Job(ctx, id)
			if err != nil || job.State.Ended() {
				return wire.Progress{}, err
			}
			return job.Extra.Progress, nil
		})
		if err != nil {
			return err
		}
	}
	if err := c.DeleteJob(ctx, id); err != nil {
		return err
	}
	return awaitGone(ctx, "job "+id.Name+" to go", id, c.Job)
}

func awaitBeforeDestroy(ctx context.Context, what string, read func() (wire.Progress, error)) error {
	err := explainWait(ctx, awaitTasks(ctx, what+" to finish", read), "%s to finish", what)
	if err == nil || wire.IsNotFound(err) {
		return err
	}
	return fmt.Errorf("%w\n\nThe job has on_destroy = \"wait\", so nothing was deleted. "+
		"To drop the unfinished tasks, apply on_destroy = \"terminate\" first", err)
}
