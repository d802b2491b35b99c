package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hub"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

type orchestrationModel struct {
	ID                string  `tfsdk:"id"`
	HubID             string  `tfsdk:"task_hub_id"`
	Name              string  `tfsdk:"name"`
	InstanceID        string  `tfsdk:"instance_id"`
	Input             string  `tfsdk:"input"`
	WaitForCompletion bool    `tfsdk:"wait_for_completion"`
	CreationID        *string `tfsdk:"creation_id"`
	Output            *string `tfsdk:"output"`
	RuntimeStatus     *string `tfsdk:"runtime_status"`
}

var orchestrationResource = &resourceType[orchestrationModel]{
	name: "orchestration",
	description: "An orchestration is one run of an orchestrator in a task hub. " +
		"Once it has ended it stays as a record, and runs again only if it is replaced or purged. " +
		"Destroying it terminates and purges it, with its sub-orchestrations.",
	attributes: tfschema.Attributes{
		"id": {Type: types.StringType, Computed: true, Spelling: tfschema.Spelling{Parse: tfschema.ParsedBy(wire.ParseInstanceID).Parse},
			Description: "`LOCATION/ACCOUNT/hubs/HUB/instances/INSTANCE_ID`."},
		"task_hub_id": {Type: types.StringType, Required: true, RequiresReplace: true, Spelling: hubID, Description: "The id of the task hub."},
		"name": {Type: types.StringType, Required: true, RequiresReplace: true,
			Description: "The name that workers know the orchestrator by, in the same letter case."},
		"instance_id": {Type: types.StringType, Optional: true, Computed: true, RequiresReplace: true,
			Description: "An id that no instance in the hub has, of up to 256 bytes. " +
				"With one of your own, not even a killed apply can lead to a second run. Default: a random one."},
		"input": {Type: types.StringType, RequiresReplace: true, Spelling: tfschema.AnyJSON,
			Description: "The orchestrator's input, as JSON. Only its meaning counts, and not its spacing or the order of its keys."},
		"wait_for_completion": {Type: types.BoolType, Default: false,
			Description: "Whether the apply waits for it. " +
				"That fails if it fails or is terminated, or if the hub's managed workers keep crashing or cannot start. " +
				"The next apply then runs it again."},
		"creation_id": {Type: types.StringType, Computed: true,
			Description: "Tells it from an instance that someone else starts later under the same id, which this resource leaves alone."},
		"output": {Type: types.StringType, Computed: true, Description: "The orchestrator's result as JSON, once it has been waited for."},
		"runtime_status": {Type: types.StringType, Computed: true,
			Description: "With `wait_for_completion`: " +
				"`completed`, or after a wait that failed or was interrupted, `pending`, `running`, `suspended`, `failed` or `terminated`."},
	},
	role:        wire.Submitter,
	timeouts:    timeouts{"create": workTimeout, "read": callTimeout, "update": workTimeout, "delete": callTimeout},
	listing:     orchestrationListing,
	check:       checkOrchestration,
	planOffline: planOrchestrationResult,
	plan:        planOrchestration,
	create:      createOrchestration,
	read:        readOrchestration,
	update:      awaitOrchestration,
	delete:      deleteOrchestration,
}

func (m *orchestrationModel) id() wire.InstanceID { return ignoreError(wire.ParseInstanceID(m.ID)) }

func statusName(status dt.Status) string { return wire.Fold(status.String()) }

func checkOrchestration(m *orchestrationModel) (problems validate.Problems) {
	if strings.TrimSpace(m.Name) == "" {
		problems = append(problems, invalid("name", "It cannot be blank. Give the name of an orchestrator."))
	}
	if mistake := hub.CheckID(m.InstanceID); mistake != "" {
		problems = append(problems, invalid("instance_id", "%s", mistake))
	}
	if mistake := hub.CheckInput(m.Input); mistake != "" {
		problems = append(problems, invalid("input", "%s", mistake))
	}
	return problems
}

func planOrchestration(ctx context.Context, p *resourcePlan[orchestrationModel]) error {
	if p.deletion() == "" {
		return nil
	}
	return p.withOwnInstance(ctx, p.prior, func(_ *client.Instances, instance *dt.Orchestration) error {
		if !instance.Status.Final() {
			p.warn("Orchestration "+p.prior.ID+" will be terminated",
				"It is "+statusName(instance.Status)+", and its resource will be "+p.deletion()+". Activities that have begun run to their end.")
		}
		return nil
	})
}

func planOrchestrationResult(_ context.Context, p offlinePlan[orchestrationModel]) {
	switch status := orZero(orZero(p.prior).RuntimeStatus); {
	case p.replaces():
	case p.known("wait_for_completion") && !p.next.WaitForCompletion:
		p.setNull("output", "runtime_status")
	case status == statusName(dt.Status_FAILED) || status == statusName(dt.Status_TERMINATED):
		p.forceReplacement()
	case status != statusName(dt.Status_COMPLETED):
		p.setUnknown("output", "runtime_status") // An unknown plans an update, which does the waiting.
	}
}

func createOrchestration(ctx context.Context, c *change, m *orchestrationModel) error {
	id := wire.InstanceID{Hub: ignoreError(wire.ParseHubID(m.HubID))}
	err := c.WithInstances(ctx, id.Hub, func(instances *client.Instances) (err error) {
		m.CreationID = new(string)
		// The orchestrator gets the text as it was written, since some programs go by the order of keys.
		id.ID, *m.CreationID, err = instances.Start(ctx, m.InstanceID, m.Name, tfschema.StringAt(c.next, "input"))
		// A start that went unanswered may have taken effect. Kept in state, it is found or forgotten by the next plan.
		_, refused := errors.AsType[*wire.Error](err)
		c.saveOnError = !refused
		return err
	})
	m.ID, m.InstanceID = id.String(), id.ID
	if wire.HasCode(err, wire.InstanceExists) {
		return fmt.Errorf("%w To manage it here, import %s", err, id)
	} else if err != nil {
		return err
	}
	return awaitOrchestration(ctx, c, m)
}

func awaitOrchestration(ctx context.Context, c *change, m *orchestrationModel) error {
	if !m.WaitForCompletion {
		return nil
	}
	id := m.id()
	c.saveOnError = true
	err := c.WithInstances(ctx, id.Hub, func(instances *client.Instances) error {
		return logWait(ctx, "instance "+id.ID+" to end", func(ctx context.Context) error { return instances.Await(ctx, id.ID, stallTimeout) })
	})
	switch {
	case err == nil:
		return nil
	case interrupted(err):
		// An error would taint the orchestration, and the next apply would terminate it.
		c.AddWarning(fmt.Sprintf("Orchestration %s has not ended", id), "It goes on, and the next apply waits for it again.")
		return nil
	case ctx.Err() != nil:
		return explainWait(ctx, err, "instance %s to end%s", id.ID, hubObstacle(ctx, c, id.Hub))
	default:
		return err
	}
}

// hubObstacle is what to add to the message of a wait that ran out of time, where the hub knows of a cause.
func hubObstacle(ctx context.Context, c *change, id wire.HubID) string {
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	switch now, err := c.Hub(ctx, id); {
	case err != nil:
	case now.Workers == nil && len(now.Load.Workers) == 0:
		return ". No worker is connected to task hub " + id.Name + ". Start one, or give the hub workers"
	case len(now.Problems()) > 0:
		return ". " + strings.TrimSuffix(strings.Join(now.Problems(), " "), ".")
	}
	return ""
}

// withOwnInstance takes an instance that another has replaced under its id to be gone.
func (c *connection) withOwnInstance(ctx context.Context, m *orchestrationModel, use func(*client.Instances, *dt.Orchestration) error) error {
	id := m.id()
	return c.WithInstances(ctx, id.Hub, func(instances *client.Instances) error {
		instance, err := instances.Get(ctx, id.ID)
		if err != nil {
			return err
		}
		if m.CreationID != nil && *m.CreationID != creationOf(instance) {
			return wire.Errorf(wire.InstanceNotFound, "Instance %s has been replaced by another with the same id.", id.ID)
		}
		return use(instances, instance)
	})
}

// creationOf goes by the time for an imported instance that has no tag.
func creationOf(instance *dt.Orchestration) string {
	return cmp.Or(instance.Tags[client.CreationTag], instance.Created.AsTime().Format(time.RFC3339Nano))
}

func readOrchestration(ctx context.Context, c *connection, m *orchestrationModel) error {
	return c.withOwnInstance(ctx, m, func(instances *client.Instances, instance *dt.Orchestration) error {
		// Continuing as new changes an instance's input, so that is read only for an import, which has no name yet.
		if m.Name == "" {
			m.HubID, m.Name, m.InstanceID, m.Input = instances.Hub.String(), instance.Name, instance.InstanceId, instance.Input.GetValue()
		}
		m.CreationID, m.Output, m.RuntimeStatus = new(creationOf(instance)), nil, nil
		if m.WaitForCompletion {
			m.RuntimeStatus = new(statusName(instance.Status))
		}
		if m.WaitForCompletion && instance.Status == dt.Status_COMPLETED {
			m.Output = new(cmp.Or(instance.Output.GetValue(), "null")) // So that jsondecode() takes it.
		}
		return nil
	})
}

func deleteOrchestration(ctx context.Context, c *change, m *orchestrationModel) error {
	return c.withOwnInstance(ctx, m, func(instances *client.Instances, instance *dt.Orchestration) error {
		if err := instances.Terminate(ctx, instance.InstanceId, ""); err != nil {
			return err
		}
		_, err := instances.Purge(ctx, instance.InstanceId)
		return err
	})
}
