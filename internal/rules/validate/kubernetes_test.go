package validate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

func TestKubernetesSettingsAreRefusedByName(t *testing.T) {
	selecting := func(label, value string) func(*wire.Kubernetes) {
		return func(k *wire.Kubernetes) { k.Zones["1"] = map[string]string{label: value} }
	}
	for want, change := range map[string]func(*wire.Kubernetes){
		"":                              func(*wire.Kubernetes) {},
		"is not an absolute path":       func(k *wire.Kubernetes) { k.ConfigPath = "~/.kube/config" },
		"is part of a kubeconfig":       func(k *wire.Kubernetes) { k.ConfigPath = "" },
		`"team\n" is not a namespace's`: func(k *wire.Kubernetes) { k.Namespace = "team\n" },
		`"Tasks" is not a service`:      func(k *wire.Kubernetes) { k.ServiceAccount = "Tasks" },
		`"" is not an image name`:       func(k *wire.Kubernetes) { k.Image = "" },
		`"a b" is not an image name`:    func(k *wire.Kubernetes) { k.Image = "a b" },
		`has no zone "9"`:               func(k *wire.Kubernetes) { k.Zones["9"] = nil },
		`"a=b", which is not a label's`: selecting("a=b", ""),
		`gives rack the value "a b"`:    selecting("rack", "a b"),
		"Use up to 63":                  selecting("rack", strings.Repeat("a", 64)),
		"selects by kubernetes.io/arch": selecting("kubernetes.io/arch", "arm64"),
	} {
		settings := &wire.Kubernetes{
			ConfigPath: "/etc/kubeconfig", Context: "admin@lab", Namespace: "team-1", ServiceAccount: "tasks.v2", Image: "registry.test:5000/a/b:1\n",
			Zones: map[string]map[string]string{"1": {"example.com/Rack_id": "A.1", "spot": ""}, "2": {}},
		}
		change(settings)
		err := validate.NormalizeRegion(&catalog.Declaration{Name: "lab", Zones: []string{"1", "2"}, Fleet: wire.Fleet{Kubernetes: settings}}).First()
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
