package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

// fleetModel is the part of a region that says where its nodes run.
type fleetModel struct {
	Machines   *machinesModel   `tfsdk:"machines"`
	JoinToken  *string          `tfsdk:"join_token"`
	Kubernetes *kubernetesModel `tfsdk:"kubernetes"`
	Nomad      *nomadModel      `tfsdk:"nomad"`
}

type machinesModel struct {
	JoinTokenVersion *int `tfsdk:"join_token_version"`
}

type kubernetesModel struct {
	ConfigPath     string                       `tfsdk:"config_path"`
	Context        string                       `tfsdk:"context"`
	Namespace      string                       `tfsdk:"namespace"`
	Image          string                       `tfsdk:"image"`
	Zones          map[string]map[string]string `tfsdk:"zones"`
	ServiceAccount string                       `tfsdk:"service_account"`
	Engines        []string                     `tfsdk:"engines"`
}

const enginesDoc = "The URLs of all engines that share the database, among which agents look for the leader. " +
	"Default: only the engine that made the node."

var fleetAttributes = tfschema.Attributes{
	"machines": {
		Description: "`{}` runs the region's new nodes on the machines that have joined it. See [Joined machines](../guides/machines.md).",
		SingleNested: tfschema.Attributes{
			"join_token_version": {Type: types.Int64Type, NullIsZero: true,
				Description: "Change it to get a new `join_token`. The old one stops working, and the machines that have joined stay."},
		}},
	"join_token": {Type: types.StringType, Computed: true, Sensitive: true,
		Description: "What `batchhub join` needs in `BATCHHUB_JOIN_TOKEN`. It is null without `machines`. Only an admin can read it from the engine."},
	"kubernetes": {
		Description: "Runs the region's new nodes as pods. See [Running on Kubernetes](../guides/kubernetes.md).",
		SingleNested: tfschema.Attributes{
			"config_path": {Type: types.StringType, APIProperty: "kubernetes.configPath",
				Description: "The absolute path of a kubeconfig on the engine's machine, such as `pathexpand(\"~/.kube/config\")` for the bundled engine. " +
					"Default: the credentials of the engine's own pod."},
			"context": {Type: types.StringType, APIProperty: "kubernetes.context",
				Description: "The kubeconfig's context. Default: its current one."},
			"namespace": {Type: types.StringType, APIProperty: "kubernetes.namespace",
				Description: "The namespace of the pods. Default: that of the context, or of the engine's own pod, or else `batchhub`."},
			"image": {Type: types.StringType, Required: true, Spelling: oneLine, APIProperty: "kubernetes.image",
				Description: "The image in which a node's agent and tasks run. It needs `batchhub` on its `PATH`."},
			"zones": {Type: types.MapType{ElemType: tfschema.StringMap}, APIProperty: "kubernetes.zones",
				Description: "The node selector of each zone, as labels and their values. Default: the zone's name in `topology.kubernetes.io/zone`."},
			"service_account": {Type: types.StringType, APIProperty: "kubernetes.serviceAccount",
				Description: "The service account of the pods. Default: the namespace's."},
			"engines": {Type: tfschema.StringList, APIProperty: "kubernetes.engines", Description: enginesDoc},
		}},
	"nomad": {
		Description:  "Runs the region's new nodes as allocations of a Nomad cluster. See [Running on Nomad](../guides/cluster.md).",
		SingleNested: nomadAttributes,
	},
}

func (m *fleetModel) fleet() wire.Fleet {
	return wire.Fleet{
		Machines: mapPointer(m.Machines, func(m machinesModel) wire.Machines {
			return wire.Machines{JoinTokenVersion: orZero(m.JoinTokenVersion)}
		}),
		Kubernetes: mapPointer(m.Kubernetes, func(m kubernetesModel) wire.Kubernetes { return wire.Kubernetes(m) }),
		Nomad:      mapPointer(m.Nomad, nomadModel.spec),
	}
}

// refreshed gives the model of what the engine holds. It keeps the secrets that it has, where the reader may not see them.
func (m *fleetModel) refreshed(spec wire.Fleet) fleetModel {
	fresh := fleetModel{
		Kubernetes: mapPointer(spec.Kubernetes, func(spec wire.Kubernetes) kubernetesModel { return kubernetesModel(spec) }),
		Nomad:      mapPointer(spec.Nomad, func(nomad wire.Nomad) nomadModel { return orZero(m.Nomad).refreshed(nomad, spec.SecretsHidden) }),
	}
	if spec.Machines != nil {
		fresh.Machines, fresh.JoinToken = &machinesModel{orNull(spec.Machines.JoinTokenVersion)}, orNull(spec.Machines.JoinToken)
		if spec.SecretsHidden {
			fresh.JoinToken = m.JoinToken
		}
	}
	return fresh
}
