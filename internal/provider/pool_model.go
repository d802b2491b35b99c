package provider

import (
	"cmp"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

type poolModel struct {
	ID                     string                  `tfsdk:"id"`
	Name                   string                  `tfsdk:"name"`
	NamePrefix             string                  `tfsdk:"name_prefix"`
	AccountID              string                  `tfsdk:"account_id"`
	VMSize                 string                  `tfsdk:"vm_size"`
	Image                  imageModel              `tfsdk:"storage_image_reference"`
	NodeAgentSKUID         string                  `tfsdk:"node_agent_sku_id"`
	MaxTasksPerNode        int                     `tfsdk:"max_tasks_per_node"`
	NodePlacement          placementModel          `tfsdk:"node_placement"`
	InterNodeCommunication string                  `tfsdk:"inter_node_communication"`
	TaskSchedulingPolicy   schedulingModel         `tfsdk:"task_scheduling_policy"`
	FixedScale             *fixedScaleModel        `tfsdk:"fixed_scale"`
	AutoScale              *autoScaleModel         `tfsdk:"auto_scale"`
	AutomaticOSUpgrade     bool                    `tfsdk:"automatic_os_upgrade"`
	NodeDeallocationMethod string                  `tfsdk:"node_deallocation_method"`
	MinUsableNodes         *int                    `tfsdk:"min_usable_nodes"`
	StartTask              *startTaskModel         `tfsdk:"start_task"`
	Packages               []packageReferenceModel `tfsdk:"application_packages"`
	DisplayName            string                  `tfsdk:"display_name"`
	Metadata               map[string]string       `tfsdk:"metadata"`
}

type imageModel struct {
	Publisher string `tfsdk:"publisher"`
	Offer     string `tfsdk:"offer"`
	SKU       string `tfsdk:"sku"`
	Version   string `tfsdk:"version"`
}

type placementModel struct {
	Policy string `tfsdk:"policy"`
}

type schedulingModel struct {
	NodeFillType string `tfsdk:"node_fill_type"`
}

type fixedScaleModel struct {
	TargetDedicatedNodes   int    `tfsdk:"target_dedicated_nodes"`
	TargetLowPriorityNodes int    `tfsdk:"target_low_priority_nodes"`
	ResizeTimeout          string `tfsdk:"resize_timeout"`
}

type autoScaleModel struct {
	Formula            string `tfsdk:"formula"`
	EvaluationInterval string `tfsdk:"evaluation_interval"`
}

type startTaskModel struct {
	commonEnvironmentModel
	CommandLine      string              `tfsdk:"command_line"`
	WaitForSuccess   bool                `tfsdk:"wait_for_success"`
	TaskRetryMaximum int                 `tfsdk:"task_retry_maximum"`
	ResourceFiles    []resourceFileModel `tfsdk:"resource_files"`
}

const imageProperty = "virtualMachineConfiguration.imageReference"

var poolAttributes = attributes{
	"id": {of: types.StringType, output: true, spelling: poolID,
		doc: "`LOCATION/ACCOUNT/pools/NAME`."},
	"name": {of: types.StringType, derived: true, replaces: true, spelling: anyCase, property: "id",
		doc: "Up to 64 letters, digits, hyphens and underscores. Give this or `name_prefix`."},
	"name_prefix": {of: types.StringType, replaces: true, spelling: anyCase,
		doc: "Names the pool with this and 8 random characters, so that `create_before_destroy` can hold the old and the new pool at once."},
	"account_id": ownedByAccount,
	"vm_size": {of: types.StringType, required: true, replaces: true, spelling: anyCase, property: "vmSize",
		doc: "A size of the catalog, such as `Standard_D2s_v3`. It sets quota use, placement and the most slots; it limits no process."},
	"storage_image_reference": {preset: true, replaces: true, property: imageProperty,
		doc: "An image of the catalog. It is recorded, not booted. Default: Ubuntu 22.04.",
		object: attributes{
			"publisher": {of: types.StringType, preset: catalog.DefaultImage.Publisher, spelling: anyCase, property: imageProperty + ".publisher", doc: "Who publishes it."},
			"offer":     {of: types.StringType, preset: catalog.DefaultImage.Offer, spelling: anyCase, property: imageProperty + ".offer", doc: "Its product line."},
			"sku":       {of: types.StringType, preset: catalog.DefaultImage.SKU, spelling: anyCase, property: imageProperty + ".sku", doc: "Its edition."},
			"version":   {of: types.StringType, preset: "latest", spelling: imageVersion, doc: "Its version."},
		}},
	"node_agent_sku_id": {of: types.StringType, derived: true, replaces: true, spelling: anyCase, property: "virtualMachineConfiguration.nodeAgentSKUId",
		doc: "The node agent, which must be the image's. Default: the image's."},
	"max_tasks_per_node": {of: types.Int64Type, preset: 1, replaces: true, property: "taskSlotsPerNode",
		doc: "The slots of each node: at most 4 for each core, and 256."},
	"node_placement": {preset: true, replaces: true,
		doc: "How nodes lie over the region's zones.",
		object: attributes{
			"policy": {of: types.StringType, preset: "Regional", spelling: oneOf("Regional", "Zonal"),
				property: "virtualMachineConfiguration.nodePlacementConfiguration.policy",
				doc:      "A regional pool stays in one zone. A zonal one spreads evenly over those that offer its size."},
		}},
	"inter_node_communication": {of: types.StringType, preset: "Disabled", replaces: true, spelling: oneOf("Disabled", "Enabled"), property: "enableInterNodeCommunication",
		doc: "Enabling it limits the pool to 100 nodes, and keeps an InfiniBand size from being zonal."},
	"task_scheduling_policy": {preset: true, replaces: true,
		doc: "How tasks lie over nodes.",
		object: attributes{
			"node_fill_type": {of: types.StringType, preset: "Spread", spelling: oneOf("Spread", "Pack"), property: "taskSchedulingPolicy.nodeFillType",
				doc: "Whether a task goes to the emptiest node, or to the fullest that has room."},
		}},
	"fixed_scale": {
		doc: "The pool's size. Give this or `auto_scale`. Either changes in place, also into the other.",
		object: attributes{
			"target_dedicated_nodes":    {of: types.Int64Type, preset: 1, property: "targetDedicatedNodes", doc: "How many dedicated nodes to have, up to 10,000."},
			"target_low_priority_nodes": {of: types.Int64Type, preset: 0, property: "targetLowPriorityNodes", doc: "How many spot nodes to have, up to 10,000."},
			"resize_timeout": {of: types.StringType, preset: wire.DefaultResizeTimeout.String(), spelling: duration, property: "resizeTimeout",
				doc: "How long nodes may take to be allocated before the pool reports a resize error."},
		}},
	"auto_scale": {
		doc: "Has a formula set the pool's size. Its targets are in the `batchhub_pool` data source, and never show as a change.",
		object: attributes{
			"formula": {of: types.StringType, required: true, spelling: formulaText, property: "autoScaleFormula",
				doc: "An [autoscale formula](../guides/autoscale-formulas.md). It runs as soon as it is set, and then at each interval."},
			"evaluation_interval": {of: types.StringType, preset: wire.DefaultEvaluationInterval.String(), spelling: duration, property: "autoScaleEvaluationInterval",
				doc: "The time between two runs, from 1 second to 168 hours."},
		}},
	"automatic_os_upgrade": {of: types.BoolType, preset: false,
		doc: "Whether nodes are reimaged, one at a time and each when it is idle, once the image has a new latest version."},
	"node_deallocation_method": {of: types.StringType, preset: "TaskCompletion", spelling: deallocationMethod,
		property: "batchhub.nodeDeallocationOption",
		doc:      "What a shrink or a delete does to running tasks: let them finish, queue them again, fail them, or also wait until their files expire. A formula's `$NodeDeallocationOption` starts as this."},
	"min_usable_nodes": {of: types.Int64Type,
		doc: "Creating the pool waits for this many usable nodes. If it cannot get them, the pool is removed again and the apply fails. Default: 1 where a fixed target is above 0, else 0."},
	"start_task": {
		doc: "Runs on each node as it starts. A change reaches new nodes, and those on which the last one failed.",
		object: attributes{
			"command_line":                  {of: types.StringType, required: true, spelling: anyLines, property: "startTask.commandLine", doc: commandLineDoc},
			"wait_for_success":              {of: types.BoolType, preset: true, doc: "Whether a node takes tasks only after this has succeeded."},
			"task_retry_maximum":            {of: types.Int64Type, preset: 0, property: "startTask.maxTaskRetryCount", doc: retryDoc},
			"common_environment_properties": {of: stringMap, property: "startTask.environmentSettings", doc: "Environment variables for the start task."},
			"resource_files":                resourceFiles("startTask."),
		}.withWriteOnly("common_environment_properties")},
	"application_packages": packageReferences("", "Packages that every node unpacks before it takes tasks."),
	"display_name":         displayName,
	"metadata":             metadata,
}

var (
	deallocationMethod = oneOf("TaskCompletion", "Requeue", "Terminate", "RetainedData")
	imageVersion       = spelling{foldCase: true, parse: func(text string) (string, error) { return cmp.Or(text, "latest"), nil }}
	formulaText        = spelling{parse: func(text string) (string, error) {
		// White space at the start stays, since errors count lines and columns.
		return strings.TrimRight(strings.TrimPrefix(wire.UnixLines(text), "\ufeff"), " \t\n"), nil
	}}
	displayName = attribute{of: types.StringType, property: "displayName", doc: "A name for people to read. It is recorded only."}
	metadata    = attribute{of: stringMap, doc: "Labels of your own. They are recorded only."}
)

func (m *poolModel) id() wire.PoolID         { return valid(wire.ParsePoolID(m.ID)) }
func (m *poolModel) account() wire.AccountID { return valid(wire.ParseAccountID(m.AccountID)) }

func (m *poolModel) deallocation() wire.Deallocation {
	return wire.Deallocation(wire.Fold(m.NodeDeallocationMethod))
}

func (m *poolModel) nodesAwaited() int {
	return *cmp.Or(m.MinUsableNodes, new(min(1, new(m.spec()).TargetNodes())))
}

func (m *poolModel) spec() wire.PoolSpec {
	spec := wire.PoolSpec{
		ID: m.Name, DisplayName: m.DisplayName, VMSize: m.VMSize,
		VirtualMachineConfiguration: wire.VirtualMachineConfiguration{
			ImageReference: wire.ImageReference(m.Image), NodeAgentSKUID: m.NodeAgentSKUID,
			NodePlacement: wire.NodePlacement{Policy: wire.Placement(wire.Fold(m.NodePlacement.Policy))},
		},
		ResizeTimeout: wire.DefaultResizeTimeout, TaskSlotsPerNode: m.MaxTasksPerNode,
		TaskSchedulingPolicy:         wire.TaskSchedulingPolicy{NodeFillType: wire.FillType(wire.Fold(m.TaskSchedulingPolicy.NodeFillType))},
		EnableInterNodeCommunication: m.InterNodeCommunication == "Enabled",
		Metadata:                     wire.NameValues(m.Metadata),
		ApplicationPackageReferences: each(m.Packages, packageReferenceModel.spec),
		Declared: wire.PoolDeclaration{
			NamePrefix: m.NamePrefix, NodeDeallocation: m.deallocation(), MinUsableNodes: m.MinUsableNodes, AutomaticOSUpgrade: m.AutomaticOSUpgrade,
		},
	}
	if fixed := m.FixedScale; fixed != nil {
		spec.TargetDedicatedNodes, spec.TargetLowPriorityNodes = fixed.TargetDedicatedNodes, fixed.TargetLowPriorityNodes
		spec.ResizeTimeout = limitOf(fixed.ResizeTimeout)
	}
	if auto := m.AutoScale; auto != nil {
		spec.EnableAutoScale = true
		spec.AutoScale = wire.AutoScale{AutoScaleFormula: auto.Formula, AutoScaleEvaluationInterval: durationOf(auto.EvaluationInterval)}
	}
	if start := m.StartTask; start != nil {
		spec.StartTask = &wire.StartTask{
			Program:           programModel{CommandLine: start.CommandLine, ResourceFiles: start.ResourceFiles}.program(),
			MaxTaskRetryCount: start.TaskRetryMaximum, WaitForSuccess: &start.WaitForSuccess,
		}
		spec.StartTask.EnvironmentSettings, spec.Declared.WriteOnly = environmentModel(start.commonEnvironmentModel).join()
	}
	return spec
}

// specIn gives the pool its image's node agent, unless it names one.
func (m *poolModel) specIn(region *catalog.Region) wire.PoolSpec {
	spec := m.spec()
	machine := &spec.VirtualMachineConfiguration
	if image, err := region.Image(machine.ImageReference); err == nil {
		machine.NodeAgentSKUID = cmp.Or(machine.NodeAgentSKUID, image.NodeAgentSKU)
	}
	return spec
}

func (m *poolModel) fill(pool *wire.Pool) {
	account, machine := m.id().Account, pool.VirtualMachineConfiguration
	*m = poolModel{
		ID: wire.PoolID{Account: account, Name: pool.ID}.String(), Name: pool.ID, NamePrefix: pool.Extra.NamePrefix, AccountID: account.String(),
		VMSize: pool.VMSize, Image: imageModel(machine.ImageReference), NodeAgentSKUID: machine.NodeAgentSKUID,
		MaxTasksPerNode: pool.TaskSlotsPerNode, NodePlacement: placementModel{string(machine.NodePlacement.Policy)},
		InterNodeCommunication: "Disabled", TaskSchedulingPolicy: schedulingModel{string(pool.TaskSchedulingPolicy.NodeFillType)},
		NodeDeallocationMethod: string(cmp.Or(pool.Extra.NodeDeallocation, wire.DeallocateTaskCompletion)), MinUsableNodes: pool.Extra.MinUsableNodes,
		DisplayName: pool.DisplayName, Metadata: wire.ValuesByName(pool.Metadata), AutomaticOSUpgrade: pool.Extra.AutomaticOSUpgrade,
		Packages: each(pool.ApplicationPackageReferences, packageReferenceOf),
	}
	if pool.EnableAutoScale {
		m.AutoScale = &autoScaleModel{pool.AutoScaleFormula, durationText(pool.AutoScaleEvaluationInterval)}
	} else {
		m.FixedScale = &fixedScaleModel{pool.TargetDedicatedNodes, pool.TargetLowPriorityNodes, pool.ResizeTimeout.String()}
	}
	if pool.EnableInterNodeCommunication {
		m.InterNodeCommunication = "Enabled"
	}
	if start := pool.StartTask; start != nil {
		m.StartTask = &startTaskModel{
			commonEnvironmentModel(splitEnvironment(start.EnvironmentSettings, pool.Extra.WriteOnly)),
			start.CommandLine, start.Awaited(), start.MaxTaskRetryCount, each(start.ResourceFiles, resourceFileOf),
		}
	}
}
