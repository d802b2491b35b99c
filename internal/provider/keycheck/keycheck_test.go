package keycheck

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfconfig"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

type attributes = map[string]tftypes.Type

func objectOf(a attributes) tftypes.Object { return tftypes.Object{AttributeTypes: a} }

var (
	placement = objectOf(attributes{"policy": tftypes.String, "zones": tftypes.List{ElementType: tftypes.String}})
	file      = objectOf(attributes{"path": tftypes.String, "owner": objectOf(attributes{"name": tftypes.String})})
	settings  = objectOf(attributes{
		"name": tftypes.String, "placement": placement, "labels": tftypes.Map{ElementType: tftypes.String},
		"scale": objectOf(attributes{"nodes": tftypes.Number}), "start": objectOf(attributes{"files": tftypes.List{ElementType: file}}),
		"files": tftypes.List{ElementType: file}, "file_set": tftypes.Set{ElementType: file}, "file_map": tftypes.Map{ElementType: file},
	})
	testSchemas = Schemas{
		{Kind: "resource", Name: "hub_pool"}: settings, {Kind: "data", Name: "hub_pool"}: settings,
		{Kind: "ephemeral", Name: "hub_pool"}: settings, {Kind: "action", Name: "hub_pool"}: settings,
		{Kind: "list", Name: "hub_pool"}: settings, {Kind: "provider"}: settings,
	}
)

const testSource = "example.com/local/hub"

func write(tb testing.TB, text string) tfconfig.Configuration {
	tb.Helper()
	return tfconfig.Configuration{Dir: testbed.Folder(tb, text), Source: testSource}
}

// expect takes findings like "main.tf:2 polcy>policy".
func expect(t *testing.T, c tfconfig.Configuration, want ...string) {
	t.Helper()
	var got []string
	for _, f := range Scan(tfconfig.Load(c), testSchemas) {
		got = append(got, fmt.Sprintf("%s:%d %s>%s", f.File, f.Line, f.Key, f.Nearest))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func pool(arguments string) string { return "resource \"hub_pool\" \"p\" {\n" + arguments + "\n}\n" }

// canary is a finding that shows that the files of a test were read, where it expects no other.
const (
	canary  = "\n-- z.tf\nresource \"hub_pool\" \"canary\" { scale = { nods = 1 } }"
	sighted = "z.tf:1 nods>nodes"
)

func TestAKeyIsFoundInEveryFormOfExpression(t *testing.T) {
	const locals = `locals { key = "policy" }`
	for want, arguments := range map[string][]string{
		"polcy>policy": {
			`placement = { polcy = "Zonal" }`,
			`placement = { "polcy" = "Zonal" }`,
			`placement = { ("polcy") = "Zonal" }`,
			`placement = { polcy : "Zonal", zones : [] }`,
			`placement = { (local.key) = "Zonal", polcy = "Zonal" }`,
			`placement = (({ polcy = "Zonal" }))`,
			`placement = "${{ polcy = "Zonal" }}"`,
			`placement = var.on ? { polcy = "Zonal" } : null`,
			`placement = var.on ? { policy = "Zonal" } : { polcy = "Zonal" }`,
			`placement = merge({ zones = [] }, var.other, { polcy = "Zonal" })`,
			`placement = merge([{ zones = [] }, { polcy = "Zonal" }]...)`,
			`placement = core::merge({ polcy = "Zonal" })`,
			`placement = try(var.other.placement, { polcy = "Zonal" })`,
			`placement = coalesce(var.other, { polcy = "Zonal" })`,
			`placement = one([{ polcy = "Zonal" }])`,
			`placement = sensitive(tomap({ polcy = "Zonal" }))`,
			`placement = lookup(var.other, "a", { polcy = "Zonal" })`,
			`placement = lookup({ a = { polcy = "Zonal" }, b = { zonez = 1 } }, "a")`,
			`placement = element([{ polcy = "Zonal" }], count.index)`,
			`placement = [{ zonez = 1 }, { polcy = "Zonal" }][1]`,
			`placement = { for k, v in { polcy = "Zonal" } : k => v if v != null }`,
		},
		"Policy>policy":           {`placement = { Policy = "Zonal" }`},
		"placement_policy>policy": {`placement = { placement_policy = "Zonal" }`},
		"pth>path": {
			`files = [{ path = "a" }, { pth = "b" }]`,
			`file_set = toset([{ pth = "b" }])`,
			`file_map = { any = { pth = "b" } }`,
			`file_map = { (local.key) = { pth = "b" } }`,
			`file_map = { for n in var.names : n => { pth = n } }`,
			`file_map = zipmap(var.names, [{ pth = "b" }])`,
			`start = { files = [{ pth = "b" }] }`,
			`start = merge({ files = [{ pth = "b" }] }, var.on ? { files = [] } : null)`,
			`files = [for n in var.names : { pth = n } if n != ""]`,
			`files = [for f in [{ pth = "b" }] : merge(f, { owner = null })]`,
			`files = [for local in [{ key = { pth = "b" } }] : local.key]`,
			`files = concat(var.other, tolist([{ pth = "b" }]))`,
			`files = concat([[], [{ pth = "b" }]]...)`,
			`files = flatten([for a in var.names : [for b in var.names : { pth = b }]])`,
			`files = flatten(values({ for n in var.names : n => { pth = n }... }))`,
			`files = distinct(reverse(slice(coalescelist([], [{ pth = "b" }]), 0, 1)))`,
			`files = chunklist([{ pth = "b" }], 2)[0]`,
			`files = [{ file = { pth = "b" } }][*].file`,
			`files = [for pair in [[{ nam = 1 }, {}], [{}, { pth = "b" }], [{}, {}]] : pair[1]]`,
			`files = { pth = "b" }[*]`,
		},
		"nam>name": {`start = { files = [{ path = "a", owner = { nam = "b" } }] }`},
	} {
		for _, argument := range arguments {
			t.Run(argument, func(t *testing.T) { expect(t, write(t, pool(argument)+locals), "main.tf:2 "+want) })
		}
	}
}

func TestAKeyIsFoundWhereItIsWritten(t *testing.T) {
	const child = "\n-- child/main.tf\nvariable \"p\" {}\nresource \"hub_pool\" \"p\" { placement = var.p }"
	for name, test := range map[string]struct{ files, at string }{
		"a local that two blocks use": {`
locals { p = { polcy = 1 } }
resource "hub_pool" "a" { placement = local.p }
data "hub_pool" "b" { placement = local.p }`, "main.tf:1"},
		"steps into a local of another file": {pool(`placement = local.all.sites["a"][0]`) + `
-- locals.tf
locals {
  all   = { sites = local.sites, note = 1 }
  sites = { a = [{ polcy = 1 }], b = [{ zonez = 1 }] }
}`, "locals.tf:3"},
		"a computed index": {`locals { all = { a = { polcy = 1 } } }
` + pool(`placement = local.all[var.site]`), "main.tf:1"},
		"a local whose other keys are read": {`locals { p = { polcy = 1, zones = [] } }
output "o" { value = local.p != null && can(local.p) ? "in ${length(local.p.zones)}" : "" }
` + pool(`placement = local.p`), "main.tf:1"},
		"each.value": {`locals { pools = { a = { size = 1, placement = { polcy = 1 } } } }
import {
  for_each = local.pools
  id       = each.value.size
}
` + pool("for_each = local.pools\nplacement = each.value.placement"), "main.tf:1"},
		"a default": {`variable "p" { default = { polcy = 1 } }
` + pool(`placement = var.p`), "main.tf:1"},
		"a default that the type drops": {`variable "p" {
  type    = object({ policy = optional(string) })
  default = { polcy = 1 }
}
` + pool(`placement = var.p`), "main.tf:3"},
		"a type": {`variable "p" { type = map(object({ placement = object({ polcy = string }) })) }
` + pool("for_each = var.p\nplacement = each.value.placement"), "main.tf:1"},
		"the default of an optional attribute": {`variable "p" { type = tuple([list(object({ placement = optional(any, { polcy = 1 }) }))]) }
` + pool("placement = var.p[0][0].placement"), "main.tf:1"},
		"the last tfvars file": {`variable "p" { default = { zonez = 1 } }
` + pool(`placement = var.p`) + `
-- terraform.tfvars
p = { zonez = 1 }
-- a.auto.tfvars
p = { zonez = 1 }
-- b.auto.tfvars.json
{"p": {"polcy": 1}}
-- c.auto.tfvars
p = {
-- other.tfvars
p = { zonez = 1 }`, "b.auto.tfvars.json:1"},
		"a module's argument": {`module "m" {
  source   = "./child"
  for_each = { a = { polcy = 1 } }
  p        = each.value
}` + child, "main.tf:3"},
		"a module that is called twice": {`module "a" { source = "./child" }
module "b" { source = "./child" }
-- child/main.tf
module "c" { source = "../common" }
-- common/main.tf
` + pool(`placement = { polcy = 1 }`), "common/main.tf:2"},
		"a module's output": {`module "m" {
  source = "./settings"
  count  = 2
}
` + pool("placement = module.m[count.index].p\ndepends_on = [module.m]") + `
-- settings/main.tf
output "p" { value = { polcy = 1 } }`, "settings/main.tf:1"},
		"modules that feed each other": {`module "a" {
  source = "./child"
  p      = module.b.fixed
}
module "b" {
  source = "./child"
  p      = module.a.passed
}` + child + `
output "passed" { value = var.p }
output "fixed" { value = { polcy = 1 } }`, "child/main.tf:4"},
		"an installed module": {`module "m" { source = "example.com/a/b/hub" }
-- .terraform/modules/modules.json
{"Modules": [{"Key": "", "Dir": "."}, {"Key": "m", "Dir": ".terraform/modules/m"}, {"Key": "m.n", "Dir": ".terraform/modules/m.n"}]}
-- .terraform/modules/m/main.tf
module "n" { source = "git::https://example.com/n" }
-- .terraform/modules/m.n/main.tf
` + pool(`placement = { polcy = 1 }`), ".terraform/modules/m.n/main.tf:2"},
		"an override": {pool(`placement = { zonez = 1 }`) + "-- a_override.tf\n" + pool(`placement = { polcy = 1 }`),
			"a_override.tf:2"},
		"an argument that an override leaves": {pool(`placement = { polcy = 1 }`) + "-- override.tf\n" + pool(`name = "a"`), "main.tf:2"},
		"an ephemeral resource":               {`ephemeral "hub_pool" "p" { placement = { polcy = 1 } }`, "main.tf:1"},
		"the provider":                        {`provider "hub" { placement = { polcy = 1 } }`, "main.tf:1"},
		"a check's data source":               {"check \"c\" {\ndata \"hub_pool\" \"p\" { placement = { polcy = 1 } }\n}", "main.tf:2"},
		"an action":                           {"action \"hub_pool\" \"p\" {\nconfig { placement = { polcy = 1 } }\n}", "main.tf:2"},
		"a list block": {"#\n-- a.tfquery.hcl\nlist \"hub_pool\" \"p\" {\nprovider = hub\nconfig { placement = { polcy = 1 } }\n}",
			"a.tfquery.hcl:3"},
		"another local name": {`terraform {
  required_providers { batch = { source = "Example.com/local/hub", configuration_aliases = [batch.west] } }
}
` + pool("provider = batch.west\nplacement = { polcy = 1 }"), "main.tf:6"},
		"a private registry": {"terraform {\nrequired_providers { hub = { source = \"example.org/us/hub\" } }\n}\n" +
			pool("placement = { polcy = 1 }"), "main.tf:5"},
		"JSON": {`#
-- a.tf.json
{"//": "A comment", "terraform": [{"required_providers": {"batch": {"source": "example.com/local/hub"}}}],
 "resource": {"hub_pool": {"p": {"provider": "batch.west", "lifecycle": {"prevent_destroy": true}, "placement": {
   "//": "A comment", "polcy": "Zonal", "${var.key}": null}}}}}`, "a.tf.json:3"},
		"a template in JSON": {`#
-- a.tf.json
{"action": {"hub_pool": {"p": {"config": {"placement": "${merge(local.p, {})}"}}}},
 "locals": {"p": {"polcy": 1}}}`, "a.tf.json:2"},
		"a type in JSON": {pool("placement = var.p") + `-- a.tf.json
{"variable": {"p": {"type": "object({ polcy = string })"}}}`, "a.tf.json:1"},
		"a BOM and CRLF": {"\ufeff" + strings.ReplaceAll(pool("placement = {\npolcy = 1\n}"), "\n", "\r\n"), "main.tf:3"},
		"a BOM and CRLF in JSON": {pool("placement = local.p") + "-- a.tf.json\n\ufeff{\r\n\"locals\": {\"p\": {\"polcy\": 1}}}\r",
			"a.tf.json:2"},
	} {
		t.Run(name, func(t *testing.T) { expect(t, write(t, test.files), test.at+" polcy>policy") })
	}
}

func TestAKeyThatIsUsedOrNeverArrivesDrawsNoWarning(t *testing.T) {
	shared := "locals { p = { policy = 1, zone = 1 } }\n" + pool("placement = local.p")
	misspelt := pool("placement = { polcy = 1 }")
	for name, files := range map[string]string{
		"free keys":                 pool("labels = { polcy = 1 }\nfile_map = { pth = { path = 1 } }"),
		"a computed key":            pool(`placement = { (var.polcy) = 1, "${var.a}b" = 1 }`),
		"read by an output":         shared + `output "o" { value = local.p.zone }`,
		"read by a local":           shared + `locals { q = "in ${local.p["zone"]}" }`,
		"read by lookup":            shared + `locals { q = lookup(local.p, "zone", null) }`,
		"read by a computed index":  shared + `locals { q = local.p[var.key] }`,
		"read by a loop":            shared + `locals { q = "%{ for k, v in local.p }${k}%{ endfor }" }`,
		"read by keys":              shared + `locals { q = keys(local.p) }`,
		"read by a comparison":      shared + `locals { q = !(local.p == var.p) }`,
		"read after a merge":        shared + `locals { q = merge(local.p, {}).zone }`,
		"read by a splat":           shared + `locals { q = [local.p][*].zone }`,
		"read by for_each":          shared + `resource "other_thing" "t" { for_each = local.p }`,
		"read by an action's count": shared + `action "hub_pool" "a" { count = local.p.zone }`,
		"read in a nested block":    shared + "check \"c\" {\nassert { condition = local.p.zone }\n}",
		"read by a validation":      shared + "-- a.tf.json\n" + `{"variable": {"v": {"validation": [{"condition": "${local.p.zone}"}]}}}`,
		"encoded whole":             shared + `locals { q = jsonencode({ all = [local.p] }) }`,
		"an output":                 shared + `output "o" { value = local.p }`,
		"given to another provider": shared + `resource "other_thing" "t" { settings = local.p }`,
		"given to a map":            shared + `resource "hub_pool" "q" { labels = local.p }`,
		"given to an absent module": shared + "module \"m\" {\nsource = \"a/b/c\"\np = local.p\n}",
		"shared by two attributes":  "locals { p = { policy = 1, nodes = 1 } }\n" + pool("placement = local.p\nscale = local.p"),
		"filtered out by its name":  pool(`placement = { for k, v in { zone = 1 } : k => v if k != "zone" }`),
		"renamed":                   pool(`placement = { for k, v in { zone = 1 } : "${k}s" => v }`),
		"an element filtered out":   pool(`files = [for f in [{ path = 1 }, { note = 1 }] : f if can(f.path)]`),
		"another member, maybe":     pool(`placement = { a = { policy = 1 }, b = { note = 1 } }[var.key]`),
		"replaced by merge":         pool(`start = merge({ files = [{ pth = 1 }] }, { files = [] })`),
		"a local that is not used":  "locals { p = { polcy = 1 } }\n" + pool("files = [for local in var.all : local.p]"),
		"locals in a cycle":         "locals {\na = local.b\nb = local.a\n}\n" + pool("placement = local.a"),
		"a type that declares more": "variable \"p\" { type = object({ policy = string, note = string }) }\n" + pool("placement = var.p"),
		"an overridden argument":    misspelt + "-- override.tf.json\n" + `{"resource": {"hub_pool": {"p": {"placement": null}}}}`,
		"an overridden local":       shared + "-- a_override.tf\nlocals { p = {} }",
		"an overridden default": "variable \"p\" { default = { polcy = 1 } }\n" + pool("placement = var.p") +
			"-- override.tf\nvariable \"p\" { default = {} }",
		"files that are ignored":      "#\n-- .a.tf\n" + misspelt + "-- a.tf~\n" + misspelt + "-- #a.tf#\n" + misspelt + "-- a.tf.bak\n" + misspelt,
		"a folder that is no module":  "#\n-- old.tf/main.tf\n" + misspelt + "-- .terraform/modules/m/main.tf\n" + misspelt,
		"a module that calls itself":  `module "m" { source = "./" }`,
		"another provider's type":     `resource "other_pool" "p" { placement = { polcy = 1 } }`,
		"another provider's block":    `provider "other" { placement = { polcy = 1 } }`,
		"another provider, by name":   pool("provider = other\nplacement = { polcy = 1 }"),
		"a broken manifest":           "module \"m\" { source = \"a/b/c\" }\n-- .terraform/modules/modules.json\n{",
		"a broken query":              "#\n-- a.tfquery.hcl\nlist {",
		"a module with a broken file": "module \"m\" { source = \"./m\" }\n-- m/main.tf\n" + misspelt + "-- m/override.tf\nresource {",
		"a type that is given more": `variable "p" {
  type    = object({ policy = string })
  default = { policy = 1, note = 1, policy2 = 1 }
}
` + pool("placement = var.p"),
		"read by the module": `module "m" {
  source = "./m"
  p      = { zone = 1 }
}
-- m/main.tf
variable "p" { default = { polcy = 1 } }
` + pool("placement = var.p\nname = var.p.zone"),
		"read from a module's output": `module "m" { source = "./m" }
output "o" { value = module.m }
-- m/main.tf
output "p" { value = local.p }
` + shared,
		"another provider of the same name": `terraform {
  required_providers { hub = { source = "example.com/local/hub" } }
}
module "m" { source = "./m" }
-- m/main.tf
terraform {
  required_providers { hub = { source = "acme/hub" } }
}
` + misspelt,
	} {
		t.Run(name, func(t *testing.T) { expect(t, write(t, files+canary), sighted) })
	}
}

func TestOnlyOpenTofuReadsTofuFiles(t *testing.T) {
	c := write(t, pool("placement = { polcy = 1 }")+"-- main.tofu\n"+pool("scale = { nods = 1 }")+"-- a.tofu.json\n"+
		`{"data": {"hub_pool": {"p": {"files": [{"pth": 1}]}}}}`)
	expect(t, c, "main.tf:2 polcy>policy")
	c.Tofu = true
	expect(t, c, "a.tofu.json:1 pth>path", "main.tofu:2 nods>nodes")
}

func TestInstalledModulesAreFoundInAnotherDataDirectory(t *testing.T) {
	c := write(t, `module "m" { source = "a/b/c" }
-- data/modules/modules.json
{"Modules": [{"Key": "m", "Dir": "data/modules/m"}]}
-- data/modules/m/main.tf
`+pool("placement = { polcy = 1 }"))
	c.DataDir = filepath.Join(c.Dir, "data")
	expect(t, c, "data/modules/m/main.tf:2 polcy>policy")
}

func TestAValueThatDoublesAtEachStepIsFollowedOnce(t *testing.T) {
	text := "locals { v0 = [{ pth = 1 }] }\n"
	for i := range 100 {
		text += fmt.Sprintf("locals { v%d = var.on ? [local.v%d, local.v%[2]d] : concat(local.v%[2]d, local.v%[2]d) }\n", i+1, i)
	}
	expect(t, write(t, text+pool("files = flatten(local.v100)")), "main.tf:1 pth>path")
}

func FuzzAnyFileCanBeScanned(f *testing.F) {
	for _, seed := range []string{
		"", "\x00\xff", "resource {}\nmodule {}\nvariable {}\noutput {}\naction {}\nprovider {}\ndata \"a\" {}",
		pool("placement = { (null) = merge(), ([]) = lookup({}), 1 = lookup([]...), a = var, b = module[null], c = [1][-1] }"),
		"variable \"p\" { type = optional() }\n" + pool("provider = 1\nfor_each = each.value\nfiles = [for v in var.p[*].a : v]"),
		`{"resource": {"hub_pool": {"p": [{"placement": "${"}, 1]}}, "variable": {"v": {"type": [null]}}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, name := range []string{"main.tf", "main.tf.json"} {
			c := tfconfig.Configuration{Dir: t.TempDir(), Source: testSource}
			if err := os.WriteFile(filepath.Join(c.Dir, name), text, 0o600); err != nil {
				t.Fatal(err)
			}
			for _, found := range Scan(tfconfig.Load(c), testSchemas) {
				if found.File != name || found.Line < 1 || found.Nearest == found.Key {
					t.Errorf("a senseless finding: %+v", found)
				}
			}
		}
	})
}

// Each block takes its settings from one large map, by a computed key.
func BenchmarkScan(b *testing.B) {
	for _, blocks := range []int{200, 2000} {
		b.Run(fmt.Sprint(blocks), func(b *testing.B) {
			var entries, resources strings.Builder
			for i := range blocks {
				fmt.Fprintf(&entries, "p%d = { placement = { policy = \"Zonal\" } }\n", i)
				fmt.Fprintf(&resources, "resource \"hub_pool\" \"p%d\" {\nplacement = local.all[var.key].placement\nfiles = [{ path = \"a\" }]\n}\n", i)
			}
			c := write(b, "locals {\nall = {\n"+entries.String()+"}\n}\n"+resources.String())
			for b.Loop() {
				Scan(tfconfig.Load(c), testSchemas)
			}
		})
	}
}
