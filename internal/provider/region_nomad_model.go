package provider

import (
	"cmp"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

type nomadModel struct {
	Address          string            `tfsdk:"address"`
	Token            string            `tfsdk:"token"`
	TokenWO          string            `tfsdk:"token_wo"`
	TokenVersion     *int              `tfsdk:"token_wo_version"`
	Namespace        string            `tfsdk:"namespace"`
	CA               string            `tfsdk:"ca"`
	CAPEM            string            `tfsdk:"ca_pem"`
	ClientCert       string            `tfsdk:"client_cert"`
	ClientKey        string            `tfsdk:"client_key"`
	ClientKeyWO      string            `tfsdk:"client_key_wo"`
	ClientKeyVersion *int              `tfsdk:"client_key_wo_version"`
	TLSServerName    string            `tfsdk:"tls_server_name"`
	NodePool         string            `tfsdk:"node_pool"`
	Driver           string            `tfsdk:"driver"`
	Datacenters      map[string]string `tfsdk:"datacenters"`
	Engines          []string          `tfsdk:"engines"`
}

var nomadAttributes = tfschema.Attributes{
	"address": {Type: types.StringType, Required: true, APIProperty: "nomad.address",
		Description: "The URL of Nomad's HTTP API, as the engine reaches it."},
	"token": {Type: types.StringType, Sensitive: true, Spelling: oneLine,
		Description: "An ACL token with [this policy](../guides/cluster.md#access-control)."},
	"namespace": {Type: types.StringType, Description: "The namespace of the nodes' jobs. Default: Nomad's."},
	"ca": {Type: types.StringType, Spelling: pemText, APIProperty: "nomad.ca",
		Description: "The PEM certificates to trust for an https `address`. Default: the system's."},
	"ca_pem": {Type: types.StringType, Spelling: pemText, Description: "An older name of `ca`. Give only one of them."},
	"client_cert": {Type: types.StringType, Spelling: pemText, APIProperty: "nomad.clientCert",
		Description: "The PEM certificate that the engine shows to a Nomad with `verify_https_client`. It needs `client_key` or `client_key_wo`."},
	"client_key": {Type: types.StringType, Sensitive: true, Spelling: pemText, APIProperty: "nomad.clientKey",
		Description: "The PEM private key of `client_cert`."},
	"tls_server_name": {Type: types.StringType, Spelling: oneLine, APIProperty: "nomad.tlsServerName",
		Description: "The name that Nomad's certificate must have, such as `server.global.nomad`. Default: the host of `address`."},
	"node_pool": {Type: types.StringType, Spelling: oneLine, APIProperty: "nomad.nodePool",
		Description: "The node pool whose clients run the nodes. Default: the namespace's, which is usually `default`."},
	"driver": {Type: types.StringType, Spelling: tfschema.OneOf("raw_exec", "exec"), APIProperty: "nomad.driver",
		Description: "The task driver that runs the agent; `raw_exec` unless it is given."},
	"datacenters": {Type: tfschema.StringMap, APIProperty: "nomad.datacenters",
		Description: "The datacenter of each zone. Default: the zone's name, or any datacenter in a region without zones."},
	"engines": {Type: tfschema.StringList, APIProperty: "nomad.engines", Description: enginesDoc},
}.WithWriteOnly("token").WithWriteOnly("client_key")

func (m nomadModel) spec() wire.Nomad {
	return wire.Nomad{
		Address: m.Address, Token: cmp.Or(m.Token, m.TokenWO), TokenVersion: orZero(m.TokenVersion), Namespace: m.Namespace,
		CA: cmp.Or(m.CA, m.CAPEM), ClientCert: m.ClientCert, TLSServerName: m.TLSServerName,
		ClientKey: cmp.Or(m.ClientKey, m.ClientKeyWO), ClientKeyVersion: orZero(m.ClientKeyVersion),
		NodePool: m.NodePool, Driver: m.Driver, Datacenters: m.Datacenters, Engines: m.Engines,
	}
}

// refreshed gives the model of what the engine holds, with the authority under the name that m has it.
func (m nomadModel) refreshed(spec wire.Nomad, secretsHidden bool) nomadModel {
	fresh := nomadModel{
		Address: spec.Address, Namespace: spec.Namespace, CA: spec.CA, ClientCert: spec.ClientCert, TLSServerName: spec.TLSServerName,
		NodePool: spec.NodePool, Driver: spec.Driver, Datacenters: spec.Datacenters, Engines: spec.Engines,
	}
	if m.CAPEM != "" {
		fresh.CA, fresh.CAPEM = "", spec.CA
	}
	if secretsHidden {
		spec.Token, spec.ClientKey = m.Token, m.ClientKey
	}
	fresh.Token, fresh.TokenWO, fresh.TokenVersion = splitSecret(spec.Token, spec.TokenVersion)
	fresh.ClientKey, fresh.ClientKeyWO, fresh.ClientKeyVersion = splitSecret(spec.ClientKey, spec.ClientKeyVersion)
	return fresh
}

// adaptProblems takes the problems of a region, and points those of the authority at the name that it was given under.
func (m *nomadModel) adaptProblems(problems validate.Problems) validate.Problems {
	if m == nil || m.CAPEM == "" {
		return problems
	}
	if m.CA != "" {
		return append(problems, invalid("nomad.ca_pem", "ca_pem is an older name of ca. Give only ca."))
	}
	if i := slices.IndexFunc(problems, func(problem *wire.Error) bool { return problem.Property() == "nomad.ca" }); i >= 0 {
		problems[i] = invalid("nomad.ca_pem", "%s", problems[i].Message.Value)
	}
	return problems
}

// checkClientKeyPair looks at the configuration, since a model cannot tell a half that is missing from one that is not known yet.
func checkClientKeyPair(report tfschema.Reporter, nomad tftypes.Value) {
	certificate, key := tfschema.ValueAt(nomad, "client_cert"), tfschema.ValueAt(nomad, "client_key")
	if key.IsNull() {
		key = tfschema.ValueAt(nomad, "client_key_wo")
	}
	if !certificate.IsKnown() || !key.IsKnown() {
		return
	}
	if hasCertificate, hasKey := tfschema.As[string](certificate) != "", tfschema.As[string](key) != ""; hasCertificate && !hasKey {
		report.AddErrorAt("nomad", "Missing nomad.client_key", "client_cert needs its key. Give client_key or client_key_wo.")
	} else if hasKey && !hasCertificate {
		report.AddErrorAt("nomad", "Missing nomad.client_cert", "A client key needs its certificate. Give client_cert.")
	}
}
