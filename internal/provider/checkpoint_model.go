package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

type checkpointModel struct {
	Container string `tfsdk:"container"`
	Interval  string `tfsdk:"interval"`
}

var checkpoint = tfschema.Attribute{
	Description: "Saves `$BATCHHUB_CHECKPOINT_DIR` while the task runs, and restores it before the task runs again after an interruption or a failure.",
	SingleNested: tfschema.Attributes{
		"container": {Type: types.StringType, Required: true, APIProperty: "batchhub.checkpoint.container",
			Description: "A container of the account's storage account."},
		"interval": {Type: types.StringType, Default: "PT1M", Spelling: duration, APIProperty: "batchhub.checkpoint.interval",
			Description: "The time between two saves."},
	}}

func (m checkpointModel) spec() wire.Checkpoint {
	return wire.Checkpoint{Container: m.Container, Interval: limitOf(m.Interval)}
}

func checkpointOf(spec wire.Checkpoint) checkpointModel {
	return checkpointModel{spec.Container, spec.Interval.String()}
}
