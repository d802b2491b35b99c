package provider

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/mask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

type failoverModel struct {
	ID               string    `tfsdk:"id"`
	Name             string    `tfsdk:"name"`
	PrimaryJobID     string    `tfsdk:"primary_job_id"`
	StandbyJobID     string    `tfsdk:"standby_job_id"`
	Active           wire.Side `tfsdk:"active"`
	FailbackTrigger  string    `tfsdk:"failback_trigger"`
	AutomaticAfter   string    `tfsdk:"automatic_after"`
	SyncInterval     string    `tfsdk:"sync_interval"`
	PrimaryEndpoint  string    `tfsdk:"primary_endpoint"`
	PrimaryAccessKey string    `tfsdk:"primary_access_key"`
	PrimaryKeyWO     string    `tfsdk:"primary_access_key_wo"`
	KeyVersion       *int      `tfsdk:"primary_access_key_wo_version"`
	PrimaryCA        string    `tfsdk:"primary_ca"`
	AccountName      string    `tfsdk:"account_name"`
	AccountEndpoint  string    `tfsdk:"account_endpoint"`
	AccessKey        string    `tfsdk:"access_key"`
}

var (
	failoverID = tfschema.Spelling{FoldCase: true, Parse: func(text string) (string, error) {
		if !wire.ValidID(text) {
			return "", fmt.Errorf("%.100q is not the name of a failover; \"batchhub failover list\" shows them", text)
		}
		return text, nil
	}}
	eitherSide = tfschema.OneOf(string(wire.Primary), string(wire.Standby))
	baseURL    = tfschema.Spelling{Parse: func(text string) (string, error) { return strings.TrimRight(strings.TrimSpace(text), "/"), nil }}
)

var failoverAttributes = tfschema.Attributes{
	"id": {Type: types.StringType, Computed: true, Spelling: failoverID,
		Description: "Its name."},
	"name": {Type: types.StringType, Required: true, RequiresReplace: true, Spelling: tfschema.AnyCase, APIProperty: "name",
		Description: "Unique on its engine. Up to 64 letters, digits, hyphens and underscores."},
	"primary_job_id": {Type: types.StringType, Required: true, RequiresReplace: true, Spelling: jobID, APIProperty: "primaryJobId",
		Description: "The job that usually runs the tasks."},
	"standby_job_id": {Type: types.StringType, Required: true, RequiresReplace: true, Spelling: jobID, APIProperty: "standbyJobId",
		Description: "The job that takes over. It is in another account, on this provider's engine."},
	"active": {Type: types.StringType, Default: string(wire.Primary), Spelling: eitherSide, APIProperty: "declaredActive",
		Description: "The side to begin on, and to switch to when this value changes. " +
			"An apply that leaves it alone never undoes a failover. The data source has the side that is active now."},
	"failback_trigger": {Type: types.StringType,
		Description: "Any text. Setting it to a new one fails back to the primary. Removing it does nothing."},
	"automatic_after": {Type: types.StringType, Spelling: duration, APIProperty: "automaticAfter",
		Description: "The standby takes over once the primary has been out of reach for this long. " +
			"Default: only when it is told to. A failback is never automatic."},
	"sync_interval": {Type: types.StringType, Default: "5s", Spelling: duration, APIProperty: "syncInterval",
		Description: "How often tasks and results are copied between the jobs, which bounds the recovery point."},
	"primary_endpoint": {Type: types.StringType, Spelling: baseURL, APIProperty: "primaryEndpoint",
		Description: "The `account_endpoint` of the primary's account, if that is on another engine."},
	"primary_access_key": {Type: types.StringType, Sensitive: true, Spelling: trimmed, APIProperty: "primaryAccessKey",
		Description: "A key of that account."},
	"primary_ca": {Type: types.StringType, APIProperty: "primaryCa",
		Description: "The PEM certificate of the authority to trust at an `https` `primary_endpoint`. " +
			"Default: the system's authorities, and the one that this engine is served with."},
	"account_name": {Type: types.StringType, Computed: true,
		Description: "The name that a Batch client signs with."},
	"account_endpoint": {Type: types.StringType, Computed: true,
		Description: "The URL at which a Batch client always reaches the active side."},
	"access_key": {Type: types.StringType, Computed: true, Sensitive: true,
		Description: "The key that a Batch client signs with."},
}.WithWriteOnly("primary_access_key")

func (m *failoverModel) spec() wire.FailoverSpec {
	return wire.FailoverSpec{
		Name: m.Name, PrimaryJobID: m.PrimaryJobID, StandbyJobID: m.StandbyJobID, PrimaryEndpoint: m.PrimaryEndpoint,
		AutomaticAfter: durationOf(m.AutomaticAfter), SyncInterval: orZero(durationOf(m.SyncInterval)),
		DeclaredActive: m.Active, FailbackTrigger: m.FailbackTrigger,
		PrimaryAccessKey: cmp.Or(m.PrimaryAccessKey, m.PrimaryKeyWO), PrimaryKeyVersion: orZero(m.KeyVersion), PrimaryCA: m.PrimaryCA,
	}
}

func (m *failoverModel) fill(f *wire.Failover) {
	*m = failoverModel{
		ID: f.Name, Name: f.Name, PrimaryJobID: f.PrimaryJobID, StandbyJobID: f.StandbyJobID, Active: f.DeclaredActive, FailbackTrigger: f.FailbackTrigger,
		AutomaticAfter: durationText(f.AutomaticAfter), SyncInterval: f.SyncInterval.String(), PrimaryEndpoint: f.PrimaryEndpoint,
		PrimaryCA: f.PrimaryCA, AccountName: f.Name, AccountEndpoint: f.Endpoint, AccessKey: f.Key,
	}
	key := f.PrimaryAccessKey
	if f.PrimaryEndpoint != "" && key == "" { // A primary on another engine always has one.
		key = mask.Replacement
	}
	m.PrimaryAccessKey, m.PrimaryKeyWO, m.KeyVersion = splitSecret(key, f.PrimaryKeyVersion)
}

// asksFor is the side that a change from the prior declaration calls for, or "".
func (m *failoverModel) asksFor(active wire.Side, trigger string) wire.Side {
	switch {
	case m.Active != active:
		return m.Active
	case m.FailbackTrigger != trigger && m.FailbackTrigger != "":
		return wire.Primary
	}
	return ""
}
