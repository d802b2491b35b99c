package keycheck

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

func TestABlockIsRecognisedByItsLiteralsAndByWhatItLeavesOut(t *testing.T) {
	b := Scan(write(t, pool(`name = "a"
placement = { polcy = "Zonal" }
files     = [{ path = var.path }]
labels    = { (var.key) = "1" }
scale     = { nodes = "01" }`)), testSchemas)[0].block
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
		if got := b.mayGive(v); got != want {
			t.Errorf("%s: got %v, want %v", config, got, want)
		}
	}
}
