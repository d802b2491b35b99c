package linkcheck

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfconfig"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const (
	cycle     = "Cycle of tasks"
	account   = "Results from another account"
	paired    = "Results across a failover"
	single    = "Items from a single task"
	mistaken  = "Not the results of a task"
	untracked = "Results without files"
)

// block takes arguments that are separated by semicolons.
func block(header, arguments string) string {
	return header + " {\n" + strings.ReplaceAll(arguments, "; ", "\n") + "\n}\n"
}

// declare takes a name like "task.a". Unless the arguments say otherwise, it has that name, and work is in job one.
func declare(name, arguments string) string {
	kind, name, _ := strings.Cut(name, ".")
	if !strings.HasPrefix(arguments, "name = ") {
		arguments += fmt.Sprintf("; name = %q", name)
	}
	if strings.HasPrefix(kind, "task") && !strings.Contains(arguments, "job_id = ") {
		arguments += "; job_id = batchhub_job.one.id"
	}
	return block(fmt.Sprintf("resource \"batchhub_%s\" %q", kind, name), arguments)
}

func call(name, arguments string) string {
	return block(fmt.Sprintf("module %q", name), `source = "./m"; `+arguments)
}

// surroundings has jobs one and two in one account, and job far in another. Its last block shows that the files were read.
var surroundings = "\n-- z.tf\n" + declare("account.main", `location = "West Europe"`) + declare("account.other", `location = "West Europe"`) +
	declare("pool.main", "account_id = batchhub_account.main.id") + declare("job.one", "account_id = batchhub_account.main.id") +
	declare("job.two", "account_id = batchhub_pool.main.account_id") + declare("job.far", "account_id = batchhub_account.other.id") +
	declare("task.far", "job_id = batchhub_job.far.id") + declare("task.two", "job_id = batchhub_job.two.id") +
	`variable "v" { default = 1 }` + "\n" + `variable "w" {}` + "\n" + declare("download.canary", "inputs_from = [batchhub_task.two.id]")

func scanDir(dir string, tofu bool) []Finding {
	c := tfconfig.Configuration{Dir: dir, Tofu: tofu, Source: "example.com/local/batchhub"}
	return Scan(tfconfig.Load(c), c)
}

func expect(t *testing.T, files string, tofu bool, want string) {
	t.Helper()
	var titles []string
	sighted := false
	for _, f := range scanDir(testbed.Folder(t, files+surroundings), tofu) {
		if title, place, _ := strings.Cut(f.Summary, " in "); strings.HasPrefix(place, "z.tf") {
			sighted = true
		} else {
			titles = append(titles, title)
		}
	}
	if got := strings.Join(titles, "; "); got != want || !sighted {
		t.Errorf("got %q, want %q; the files were read: %v\n%s", got, want, sighted, files)
	}
}

const (
	fromA   = "inputs_from = [batchhub_task.a.results]"
	fromFar = "inputs_from = [batchhub_task.far.results]"
	fromTwo = "inputs_from = [batchhub_task.two.results]"
	afterB  = `depends_on_tasks = ["b"]`
	toURL   = `{ file_pattern = lower("*"), container_url = var.v }`
)

var (
	// stage is a module that has a task, with the settings that its caller gives.
	stage = "\n-- m/main.tf\n" + `variable "job" { type = string }` + "\n" + `variable "name" { default = "b" }` + "\n" +
		block(`variable "from"`, "type = list(string); default = []") + block(`variable "after"`, "type = set(string); default = []") +
		declare("task.t", "name = var.name; job_id = var.job; inputs_from = var.from; depends_on_tasks = var.after") +
		`output "results" { value = batchhub_task.t.results }`
	inOne = "job = batchhub_job.one.id; "
	b     = declare("task.b", fromA)
)

func failover(primary, standby, more string) string {
	return declare("failover.f", fmt.Sprintf("primary_job_id = batchhub_job.%s.id; standby_job_id = batchhub_job.%s.id; %s", primary, standby, more))
}

// elsewhere has task b take results from a job of an account with the given arguments.
func elsewhere(arguments string) string {
	return declare("account.x", arguments) + declare("job.x", "account_id = batchhub_account.x.id") + declare("task.a", "job_id = batchhub_job.x.id") + b
}

func TestALinkThatCannotWorkIsRefused(t *testing.T) {
	for name, test := range map[string]struct{ want, files string }{
		"a name and a link":      {cycle, declare("task.a", afterB) + b},
		"a name in another case": {cycle, declare("task.a", `depends_on_tasks = [var.v, "B"]`) + b},
		"a cycle through items": {cycle, declare("task_array.a", `depends_on_tasks = toset(["c"])`) +
			declare("task_array.b", "items_from = batchhub_task_array.a.results") + declare("task.c", "depends_on_tasks = [batchhub_task_array.b.name]")},
		"a cycle through two jobs": {cycle + "; " + cycle, declare("task.a", afterB) + declare("task.c", "job_id = batchhub_job.two.id; "+fromA) +
			declare("task.b", "inputs_from = [batchhub_task.c.results]")},
		"a cycle in an unknown job": {cycle, declare("task.a", "job_id = var.v; "+afterB) + declare("task.b", "job_id = batchhub_task.a.job_id; "+fromA)},
		"a cycle for each key": {cycle, declare("task.a", `name = "a${each.key}"; for_each = toset(["x", "y"]); depends_on_tasks = ["b${each.key}"]`) +
			declare("task.b", `name = "b${each.key}"; for_each = batchhub_task.a; inputs_from = [each.value.results]`)},
		"a cycle through modules": {cycle, call("a", inOne+`name = "a"; after = ["b"]`) + call("b", inOne+"from = [module.a.results]") + stage},
		"a provider that is passed on": {cycle, declare("task.a", "provider = batchhub.west; "+afterB) +
			call("b", inOne+"providers = { batchhub = batchhub.west }; from = [batchhub_task.a.results]") + stage},

		"another account":         {account, declare("task.b", fromFar)},
		"another location":        {account, elsewhere(`name = var.v; location = "East US"`)},
		"a literal id":            {account, declare("task.a", `job_id = "westeurope/other/jobs/one"`) + b},
		"once for many instances": {account, declare("task.b", "count = 3; "+fromFar)},
		"one of a module's calls": {account, call("a", inOne) + call("b", inOne+"from = [batchhub_task.far.results]") + stage},
		"a module's default": {account, call("a", "count = 1; job = batchhub_job.far.id") +
			declare("task.b", "inputs_from = module.a[*].results") + stage},
		"an override":            {account, declare("task.b", fromTwo) + "-- override.tf\n" + declare("task.b", fromFar)},
		"other changes ignored":  {account, declare("task.b", fromFar+"; lifecycle { ignore_changes = [command_line] }")},
		"a download of no files": {untracked, declare("task.a", "output_files = ["+toURL+"]") + declare("download.d", fromA)},
		"a data source": {account, `data "batchhub_job" "j" { id = "eastus/main/jobs/one" }` + "\n" +
			declare("task.a", "job_id = data.batchhub_job.j.id") + b},
		"JSON": {account, "#\n-- a.tf.json\n" +
			`{"resource": {"batchhub_task": {"b": {"job_id": "${batchhub_job.one.id}", "inputs_from": ["${batchhub_task.far.results}"]}}}}`},

		"the consumer's job is a primary": {paired, declare("task.b", fromTwo) + failover("one", "far", "")},
		"the producer's job is a standby": {paired, declare("task.b", fromTwo) + failover("far", "two", "primary_endpoint = var.v")},

		"items from a task": {single, declare("task_array.b", "items_from = batchhub_task.two.results")},
		"an id":             {mistaken, declare("task.b", "inputs_from = [batchhub_task.two.id]")},
		"a name":            {mistaken, declare("download.b", "inputs_from = [batchhub_task.two.name]")},
		"a revision":        {mistaken, declare("task_array.a", "") + declare("task_array.b", "items_from = batchhub_task_array.a.revision")},

		"only URLs": {untracked, declare("task.a", "output_files = ["+toURL+", { container = null, container_url = trimspace(var.v) }]") + b},
	} {
		t.Run(name, func(t *testing.T) { expect(t, test.files, false, test.want) })
	}
}

func TestALinkIsFollowedOnlyWhereItIsSureToBeMade(t *testing.T) {
	const locals = "locals {\nfar = batchhub_task.far.results\ntwo = batchhub_task.two.results\n}\n"
	for want, expressions := range map[string][]string{
		account: {
			`[local.two, ("${local.far}")]`, `concat(var.v, [local.far])`, `flatten([var.v, [[local.far]]])`, `tolist(toset([local.far]))`,
			`values({ a = local.far })`, `[batchhub_task.far][*].results`, `[for t in [batchhub_task.far] : t.results]`,
			`[{ for k, v in { a = local.far } : k => v }["a"]]`, `[var.v ? local.far : batchhub_task.far.results]`,
			`var.v ? [local.far] : [local.two, local.far]`, `true ? [local.far] : []`, `[[local.two, local.far][1]]`,
		},
		"": {
			`var.v ? [local.far] : []`, `[var.v ? local.far : local.two]`, `false ? [local.far] : null`, `[for r in [local.far] : r if var.v]`,
			`[for r in [local.far] : r if false]`, `[for n in var.v : local.far]`, `[[local.two, local.far][var.v]]`, `[[local.two, local.far][0]]`,
			`[concat(var.v, [local.far])[0]]`, `[flatten([var.v, local.far])[1]]`, `[tolist(toset([local.far, local.two]))[0]]`,
			`slice([local.two, local.far], 0, 1)`, `["${batchhub_task.two.id}@1"]`, `[{ a = local.far, (var.v) = local.two }.a]`,
			`[for local in [{ far = local.two }] : local.far]`, `batchhub_task.far.inputs_from`, `[batchhub_task.far.stdout]`,
		},
	} {
		for _, e := range expressions {
			t.Run(e, func(t *testing.T) { expect(t, locals+declare("task.b", "inputs_from = "+e), false, want) })
		}
	}
}

func TestALinkThatMayWorkIsAccepted(t *testing.T) {
	for name, files := range map[string]string{
		"a cycle of names alone":  declare("task.a", afterB) + declare("task.b", `depends_on_tasks = ["a"]`) + declare("task.c", fromA),
		"a name and a link alike": declare("task.a", "") + declare("task.b", `depends_on_tasks = ["a"]; `+fromA),
		"a name in another job":   declare("task.a", "job_id = batchhub_job.two.id; "+afterB) + b,
		"jobs that are unknown":   declare("task.a", "job_id = lower(var.v); "+afterB) + declare("task.b", "job_id = lower(var.w); "+fromA),
		"names that are unknown":  declare("task.a", "depends_on_tasks = [var.v]") + declare("task.b", "name = var.w; "+fromA),
		"a name in one arm":       declare("task.a", `depends_on_tasks = var.v ? ["b"] : ["c"]`) + b,
		"another engine, maybe":   declare("task.a", "provider = batchhub.west; "+afterB) + b,
		"keys that differ": declare("task.a", `name = each.key; for_each = { x = ["b"], y = [] }; depends_on_tasks = each.value`) +
			declare("task.b", `inputs_from = [batchhub_task.a["y"].results]`),
		"a module that is called twice": call("a", inOne+`name = "a"; after = ["c"]`) + call("b", inOne+"from = [module.a.results]") + stage,

		"another job of the account": declare("task.b", fromTwo),
		"another spelling":           elsewhere(`name = "main"; location = "westeurope"`),
		"a variable's default":       elsewhere(`name = var.v; location = "West Europe"`) + "-- terraform.tfvars\nv = \"other\"",
		"an id of the same account":  declare("task.a", `job_id = "West Europe/MAIN/jobs/x"`) + b,
		"a name that is ignored":     elsewhere(`location = "West Europe"; lifecycle { ignore_changes = [name] }`),
		"no instance":                declare("task.b", "count = 0; "+fromFar) + declare("task.c", "for_each = {}; "+fromFar),
		"a computed count":           declare("task.b", "count = var.v; "+fromFar) + declare("task.c", "for_each = toset([var.v]); "+fromFar),
		"a module that may be off":   call("b", inOne+"count = var.v; from = [batchhub_task.far.results]") + stage,
		"a block that may be off":    declare("task.b", fromFar+"; lifecycle { enabled = var.v }"),
		"a link that is ignored":     declare("task.b", fromFar+"; lifecycle { ignore_changes = all }"),
		"an overridden link":         declare("task.b", fromFar) + "-- override.tf\n" + declare("task.b", fromTwo),
		"another provider's task":    declare("task.b", "provider = other; "+fromFar),
		"a module's broken file":     call("b", inOne+"from = [batchhub_task.far.results]") + stage + "\n-- m/override.tf\nresource {",
		"ignored in JSON": declare("task.b", fromFar) + "-- override.tf.json\n" +
			`{"resource": {"batchhub_task": {"b": {"lifecycle": {"ignore_changes": ["inputs_from"]}}}}}`,

		"a link within a paired job":   declare("task.a", "") + b + failover("one", "far", ""),
		"a primary on another engine":  declare("task.b", fromTwo) + failover("one", "far", "primary_endpoint = var.v"),
		"a failover that may be off":   declare("task.b", fromTwo) + failover("one", "far", "count = var.v"),
		"a failover of another engine": declare("task.b", fromTwo) + failover("one", "far", "provider = batchhub.west"),
		"the paired job, maybe":        declare("task.a", "job_id = var.v") + b + failover("one", "far", ""),
		"the paired job, by its id":    declare("task.a", `job_id = "westeurope/main/jobs/ONE"`) + b + failover("one", "far", ""),
		"a download from a paired job": declare("download.d", fromTwo) + failover("two", "far", ""),
		"another array's items_from": declare("task_array.a", "items_from = var.v") +
			declare("task_array.b", "items_from = batchhub_task_array.a.items_from"),
		"a download from two accounts":  declare("download.d", "inputs_from = [batchhub_task.two.results, batchhub_task.far.results]"),
		"no output files":               declare("task.a", "output_files = []") + b,
		"a container beside a URL":      declare("task.a", "output_files = ["+toURL+`, { container = "c" }]`) + b,
		"a container, maybe":            declare("task.a", "output_files = [{ container = var.w, container_url = var.v }]") + b,
		"more output files, maybe":      declare("task.a", "output_files = concat(var.w, ["+toURL+"])") + b,
		"output files that are ignored": declare("task.a", "output_files = ["+toURL+"]; lifecycle { ignore_changes = [output_files[0].container] }") + b,
		"a default in place of null": call("m", "v = null") + "-- m/main.tf\n" + block(`variable "v"`, `nullable = false; default = "c"`) +
			declare("task.a", "output_files = [{ container = var.v, container_url = path.root }]") + b,
		"a type that adds a container": call("m", "v = ["+toURL+"]") + "-- m/main.tf\n" + declare("task.a", "output_files = var.v") + b +
			`variable "v" { type = list(object({ container = optional(string, "c") })) }`,
	} {
		t.Run(name, func(t *testing.T) { expect(t, files, false, "") })
	}
}

func TestAFindingMustHoldWithAndWithoutTofuFiles(t *testing.T) {
	expect(t, declare("task.b", fromFar), true, account)
	expect(t, declare("task.b", fromFar)+"-- main.tofu\n"+declare("task.b", fromTwo), true, "")
	expect(t, declare("task.b", fromTwo)+"-- main.tofu\n"+declare("task.b", fromFar), true, "")
}

func TestAFindingGivesThePlaceTheCauseAndTheRemedy(t *testing.T) {
	files := declare("task.a", "job_id = var.v; "+afterB) + `variable "v" {}` + "\n" +
		call("s", `for_each = { x = 1 }; job = var.v; from = [batchhub_task.a.results]`)
	const want = `Cycle of tasks in m/main.tf, line 14: module.s["x"].batchhub_task.t takes results from batchhub_task.a, which names ` +
		`module.s["x"].batchhub_task.t in depends_on_tasks. None of them could ever start. Remove one link of that cycle.`
	found := scanDir(testbed.Folder(t, files+stage), false)
	if len(found) != 1 || found[0].Summary+": "+found[0].Detail != want ||
		found[0].Block.Name != "batchhub_task.t" || found[0].Argument != "inputs_from" {
		t.Errorf("got %+v", found)
	}
}

func TestAVastValueEndsTheScan(t *testing.T) {
	for _, step := range []string{"concat(local.v%d, local.v%[1]d)", "[local.v%d, local.v%[1]d]", `["${local.v%d[0]}${local.v%[1]d[0]}"]`} {
		files := `locals { v0 = ["a"] }` + "\n"
		for i := range 100 {
			files += fmt.Sprintf("locals { v%d = %s }\n", i+1, fmt.Sprintf(step, i))
		}
		if found := scanDir(testbed.Folder(t, files+declare("task.b", "inputs_from = flatten(local.v100)")), false); found != nil {
			t.Errorf("got %+v", found)
		}
	}
}

func FuzzAnyFileCanBeScanned(f *testing.F) {
	for _, seed := range []string{
		"", "resource {}\nmodule {}\nvariable {}\noutput {}\nresource \"a\" { inputs_from = 1 }",
		declare("task.a", afterB) + b + declare("job.one", "count = -1"),
		declare("task.a", "job_id = batchhub_task.a.job_id; provider = 1; inputs_from = [batchhub_task.a.results]; depends_on_tasks = [\"a\"]"),
		"locals { a = local.a }\n" + declare("task.a", "inputs_from = [local.a, var, data.a, toset(), [1][-1], 1e99, { (null) = 1 }]"),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		dir := t.TempDir()
		testbed.Must(t, os.WriteFile(filepath.Join(dir, "main.tf"), text, 0o600))
		for _, found := range scanDir(dir, false) {
			if !strings.Contains(found.Summary, " in main.tf, line ") || found.Detail == "" {
				t.Errorf("a senseless finding: %+v", found)
			}
		}
	})
}

// Each task takes results from the one before and names it too. The first names the second, which is the only cycle.
func BenchmarkScan(b *testing.B) {
	for _, tasks := range []int{200, 2000, 20_000} {
		b.Run(fmt.Sprint(tasks), func(b *testing.B) {
			files := declare("job.one", "") + declare("task.t0", `depends_on_tasks = ["t1"]`)
			for i := range tasks {
				files += declare(fmt.Sprint("task.t", i+1), fmt.Sprintf(`inputs_from = [batchhub_task.t%d.results]; depends_on_tasks = ["t%[1]d"]`, i))
			}
			dir := testbed.Folder(b, files)
			for b.Loop() {
				if found := scanDir(dir, false); len(found) != 1 {
					b.Fatalf("got %d findings", len(found))
				}
			}
		})
	}
}
