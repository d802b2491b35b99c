package tfconfig

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestABlockIsRecognisedByItsLiteralsAndByWhatItLeavesOut(t *testing.T) {
	object := func(name string, t tftypes.Type) tftypes.Type {
		return tftypes.Object{AttributeTypes: map[string]tftypes.Type{name: t}}
	}
	settings := tftypes.Object{AttributeTypes: map[string]tftypes.Type{
		"name": tftypes.String, "placement": object("policy", tftypes.String), "files": tftypes.List{ElementType: object("path", tftypes.String)},
		"labels": tftypes.Map{ElementType: tftypes.String}, "scale": object("nodes", tftypes.Number), "start": object("user", tftypes.String),
	}}
	b := Load(Configuration{Dir: testbed.Folder(t, `resource "hub_pool" "p" {
name      = "a"
placement = { polcy = "Zonal" }
files     = [{ path = var.path }]
labels    = { (var.key) = "1" }
scale     = { nodes = "01" }
}`)}).Blocks[0]
	const rest = `, "labels": {"any": "1"}, "scale": {"nodes": 1}}`
	for config, want := range map[string]bool{
		`{"name": "a", "placement": {}, "files": [{"path": "x"}]`:                  true,
		`{"name": "b", "placement": {}, "files": [{"path": "x"}]`:                  false,
		`{"name": "a", "files": [{"path": "x"}]`:                                   false,
		`{"name": "a", "placement": {"policy": "Zonal"}, "files": [{"path": "x"}]`: false,
		`{"name": "a", "placement": {}, "files": [{"path": "x"}, {"path": "y"}]`:   false,
		`{"name": "a", "placement": {}, "files": [{"path": "x"}], "start": {}`:     false,
	} {
		v, err := tfprotov6.DynamicValue{JSON: []byte(config + rest)}.Unmarshal(settings)
		if err != nil {
			t.Fatal(err)
		}
		if got := b.MayGive(v); got != want {
			t.Errorf("%s: got %v, want %v", config, got, want)
		}
	}
}
