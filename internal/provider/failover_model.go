package provider

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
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
	failoverID = spelling{foldCase: true, parse: func(text string) (string, error) {
		if !wire.ValidID(text) {
			return "", fmt.Errorf("%.100q is not the name of a failover; \"batchhub failover list\" shows them", text)
		}
		return text, nil
	}}
	eitherSide = oneOf(string(wire.Primary), string(wire.Standby))
	baseURL    = spelling{parse: func(text string) (string, error) { return strings.TrimRight(strings.TrimSpace(text), "/"), nil }}
	trimmed    = spelling{parse: func(text string) (string, error) { return strings.TrimSpace(text), nil }}
)

var failoverAttributes = attributes{
	"id": {of: types.StringType, output: true, spelling: failoverID,
		doc: "Its name."},
	"name": {of: types.StringType, required: true, replaces: true, spelling: anyCase, property: "name",
		doc: "Unique on its engine. Up to 64 letters, digits, hyphens and underscores."},
	"primary_job_id": {of: types.StringType, required: true, replaces: true, spelling: jobID, property: "primaryJobId",
		doc: "The job that usually runs the tasks."},
	"standby_job_id": {of: types.StringType, required: true, replaces: true, spelling: jobID, property: "standbyJobId",
		doc: "The job that takes over. It is in another account, on this provider's engine."},
	"active": {of: types.StringType, preset: string(wire.Primary), spelling: eitherSide, property: "declaredActive",
		doc: "The side to begin on, and to switch to when this value changes. An apply that leaves it alone never undoes a failover. The data source has the side that is active now."},
	"failback_trigger": {of: types.StringType,
		doc: "Any text. Setting it to a new one fails back to the primary. Removing it does nothing."},
	"automatic_after": {of: types.StringType, spelling: duration, property: "automaticAfter",
		doc: "The standby takes over once the primary has been out of reach for this long. Default: only when it is told to. A failback is never automatic."},
	"sync_interval": {of: types.StringType, preset: "5s", spelling: duration, property: "syncInterval",
		doc: "How often tasks and results are copied between the jobs, which bounds the recovery point."},
	"primary_endpoint": {of: types.StringType, spelling: baseURL, property: "primaryEndpoint",
		doc: "The `account_endpoint` of the primary's account, if that is on another engine."},
	"primary_access_key": {of: types.StringType, sensitive: true, spelling: trimmed, property: "primaryAccessKey",
		doc: "A key of that account."},
	"primary_ca": {of: types.StringType, property: "primaryCa",
		doc: "The PEM certificate of the authority to trust at an `https` `primary_endpoint`. Default: the system's authorities, and the one that this engine is served with."},
	"account_name": {of: types.StringType, output: true,
		doc: "The name that a Batch client signs with."},
	"account_endpoint": {of: types.StringType, output: true,
		doc: "The URL at which a Batch client always reaches the active side."},
	"access_key": {of: types.StringType, output: true, sensitive: true,
		doc: "The key that a Batch client signs with."},
}.withWriteOnly("primary_access_key")

func (m *failoverModel) spec() wire.FailoverSpec {
	return wire.FailoverSpec{
		Name: m.Name, PrimaryJobID: m.PrimaryJobID, StandbyJobID: m.StandbyJobID, PrimaryEndpoint: m.PrimaryEndpoint,
		AutomaticAfter: durationOf(m.AutomaticAfter), SyncInterval: orZero(durationOf(m.SyncInterval)), DeclaredActive: m.Active, FailbackTrigger: m.FailbackTrigger,
		PrimaryAccessKey: cmp.Or(m.PrimaryAccessKey, m.PrimaryKeyWO), PrimaryKeyVersion: orZero(m.KeyVersion), PrimaryCA: m.PrimaryCA,
	}
}

func (m *failoverModel) fill(f *wire.Failover) {
	*m = failoverModel{
		ID: f.Name, Name: f.Name, PrimaryJobID: f.PrimaryJobID, StandbyJobID: f.StandbyJobID, Active: f.DeclaredActive, FailbackTrigger: f.FailbackTrigger,
		AutomaticAfter: durationText(f.AutomaticAfter), SyncInterval: f.SyncInterval.String(), PrimaryEndpoint: f.PrimaryEndpoint,
		PrimaryCA: f.PrimaryCA, AccountName: f.Name, AccountEndpoint: f.Endpoint, AccessKey: f.Key,
	}
	m.PrimaryAccessKey, m.PrimaryKeyWO, m.KeyVersion = splitSecret(f.PrimaryAccessKey, f.PrimaryKeyVersion)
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
