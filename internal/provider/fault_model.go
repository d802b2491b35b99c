package provider

import (
	"cmp"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

type faultModel struct {
	ID             string          `tfsdk:"id"`
	Kind           wire.FaultKind  `tfsdk:"kind"`
	Location       string          `tfsdk:"location"`
	Zone           string          `tfsdk:"zone"`
	AccountID      string          `tfsdk:"account_id"`
	PoolID         string          `tfsdk:"pool_id"`
	NodeCount      *int            `tfsdk:"node_count"`
	Mode           wire.Impairment `tfsdk:"mode"`
	CallsPerSecond *int            `tfsdk:"calls_per_second"`
	Duration       string          `tfsdk:"duration"`
	Nodes          []string        `tfsdk:"nodes"`
	StagedAt       *string         `tfsdk:"staged_at"`
	ExpiresAt      *string         `tfsdk:"expires_at"`
}

var faultID = tfschema.Spelling{FoldCase: true, Parse: func(text string) (string, error) {
	if !wire.ValidID(text) {
		return "", fmt.Errorf("%.100q is not the id of a fault; \"batchhub fault list\" shows them", text)
	}
	return text, nil
}}

// No attribute has a Default, since each kind refuses those that it has no use for.
var faultAttributes = tfschema.Attributes{
	"id": {Type: types.StringType, Computed: true, Spelling: faultID,
		Description: "The kind and 8 random characters."},
	"kind": {Type: types.StringType, Required: true, RequiresReplace: true,
		Spelling:    tfschema.OneOf("node", "zone", "region", "preemption", "maintenance", "throttle"),
		Description: "What fails."},
	"location": {Type: types.StringType, RequiresReplace: true, Spelling: location,
		Description: "The region. A `zone` or `region` fault needs it; an account or a pool implies it."},
	"zone": {Type: types.StringType, RequiresReplace: true, APIProperty: "zone",
		Description: "The zone that a `zone` fault takes down, or the one in which nodes are struck."},
	"account_id": {Type: types.StringType, RequiresReplace: true, Spelling: accountID, APIProperty: "accountId",
		Description: "The account to throttle, or the one whose nodes are struck."},
	"pool_id": {Type: types.StringType, RequiresReplace: true, Spelling: poolID, APIProperty: "poolId",
		Description: "The pool whose nodes a `node`, `preemption` or `maintenance` fault strikes."},
	"node_count": {Type: types.Int64Type, RequiresReplace: true, APIProperty: "nodeCount",
		Description: "The most nodes that such a fault strikes, busiest first. Default: 1 for `node`, and else all."},
	"mode": {Type: types.StringType, RequiresReplace: true, Spelling: tfschema.OneOf("crash", "partition"), APIProperty: "mode",
		Description: "Whether a `node`, `zone` or `region` fault kills the nodes' processes (the default), or lets them run on unheard."},
	"calls_per_second": {Type: types.Int64Type, RequiresReplace: true, APIProperty: "callsPerSecond",
		Description: "How many calls a `throttle` lets through. Default: `5`."},
	"duration": {Type: types.StringType, RequiresReplace: true, Spelling: duration, APIProperty: "duration",
		Description: "The fault ends by itself after this long. It then stays in state, and is not staged again. Default: until it is destroyed."},
	"nodes": {Type: tfschema.StringList, Computed: true,
		Description: "The nodes that it struck."},
	"staged_at": {Type: types.StringType, Computed: true,
		Description: "When it began."},
	"expires_at": {Type: types.StringType, Computed: true,
		Description: "When it ends, if it has a `duration`."},
}

func (m *faultModel) spec() wire.FaultSpec {
	return wire.FaultSpec{
		Kind: m.Kind, Location: m.Location, Zone: m.Zone, AccountID: m.AccountID, PoolID: m.PoolID,
		NodeCount: m.NodeCount, Mode: m.Mode, CallsPerSecond: m.CallsPerSecond, Duration: durationOf(m.Duration), Keep: true,
	}
}

// region is "" where no argument that is known gives it.
func (m *faultModel) region() string {
	return cmp.Or(m.Location, ignoreError(wire.ParsePoolID(m.PoolID)).Account.Location, ignoreError(wire.ParseAccountID(m.AccountID)).Location)
}

func (m *faultModel) fill(fault *wire.Fault) {
	*m = faultModel{
		ID: fault.ID, Kind: fault.Kind, Location: fault.Location, Zone: fault.Zone, AccountID: fault.AccountID, PoolID: fault.PoolID,
		NodeCount: fault.NodeCount, Mode: fault.Mode, CallsPerSecond: fault.CallsPerSecond, Duration: durationText(fault.Duration),
		Nodes: orEmpty(fault.Nodes), StagedAt: timestamp(fault.Staged), ExpiresAt: timestamp(fault.Expires),
	}
}
