package validate_test

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

const (
	sha256 = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	// machine is the part of a pool that has neither defaults nor spellings.
	machine = `"vmSize": "Standard_D2s_v3", "virtualMachineConfiguration": {
		"imageReference": {"publisher": "p", "offer": "o", "sku": "s"}, "nodeAgentSKUId": "a"}`
)

func zero[T any]() (value T) { return value }

// decode reads each JSON text over what those before it have set.
func decode[T any](t *testing.T, defaults func() T, texts ...string) *T {
	t.Helper()
	value := defaults()
	for _, text := range texts {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&value); err != nil {
			t.Fatalf("%v, in %s", err, text)
		}
	}
	return &value
}

func wantEqual(t *testing.T, when string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		gotText, _ := json.Marshal(got)
		wantText, _ := json.Marshal(want)
		t.Fatalf("%s:\n got %s\nwant %s", when, gotText, wantText)
	}
}

// normalizes checks that a function accepts a value, makes exactly these changes to it, and makes no more when it is called again.
func normalizes[T any](normalize func(*T) validate.Problems, defaults func() T, given, changes string) func(*testing.T) {
	return func(t *testing.T) {
		got, want := decode(t, defaults, given), decode(t, defaults, given, changes)
		for _, when := range []string{"after one call", "after two calls"} {
			if err := normalize(got).First(); err != nil {
				t.Fatalf("%s: %v", when, err)
			}
			wantEqual(t, when, got, want)
		}
	}
}

// onlyReads checks that a function accepts a value, and changes neither that nor the catalog.
func onlyReads[T any](check func(*T, *catalog.Catalog) error, given string) func(*testing.T) {
	return func(t *testing.T) {
		got, regions := decode(t, zero[T], given), catalog.Builtin()
		if err := check(got, regions); err != nil {
			t.Fatal(err)
		}
		wantEqual(t, "the argument", got, decode(t, zero[T], given))
		wantEqual(t, "the catalog", regions, catalog.Builtin())
	}
}

func newArray() wire.ArraySpec { return wire.ArraySpec{Template: wire.NewTaskSpec()} }

var normalizers = map[string]func(*testing.T){
	"NormalizeAccount": normalizes(validate.NormalizeAccount, wire.NewAccountSpec,
		`{"name": "main", "location": "West Europe", "poolAllocationMode": "batchservice", "allowedAuthenticationModes": ["SHAREDKEY"],
			"storageAccountId": "West Europe/Storage/Data"}`,
		`{"location": "westeurope", "poolAllocationMode": "BatchService", "allowedAuthenticationModes": ["SharedKey"],
			"storageAccountId": "westeurope/storage/data"}`),
	"NormalizeStorage": normalizes(validate.NormalizeStorage, zero,
		`{"name": "data", "location": "West Europe"}`, `{"location": "westeurope", "replication": "LRS"}`),
	"NormalizeRegion": normalizes(validate.NormalizeRegion, zero,
		`{"name": "lab", "nomad": {"address": "http://127.0.0.1:4646", "driver": "RAW_EXEC"}}`, `{"nomad": {"driver": "raw_exec"}}`),
	"NormalizePool": normalizes(validate.NormalizePool, wire.NewPoolSpec,
		`{"id": "p", `+machine+`, "taskSchedulingPolicy": {"nodeFillType": "Pack"},
			"enableAutoScale": true, "autoScaleFormula": "$TargetDedicatedNodes = 1"}`,
		`{"taskSchedulingPolicy": {"nodeFillType": "pack"}, "autoScaleEvaluationInterval": "PT15M"}`),
	"NormalizeJob": normalizes(validate.NormalizeJob, wire.NewJobSpec,
		`{"id": "j", "poolInfo": {"poolId": "p"}, "onAllTasksComplete": "terminateJob",
			"jobPreparationTask": {"commandLine": "true"}, "jobReleaseTask": {"commandLine": "true"}}`,
		`{"onAllTasksComplete": "terminatejob", "constraints": {"maxWallClockTime": "P10675199DT2H48M5.4775807S"},
			"jobPreparationTask": {"id": "jobpreparation"}, "jobReleaseTask": {"id": "jobrelease"}}`),
	"NormalizeJobUpdate": normalizes(func(spec *wire.JobSpec) validate.Problems { return validate.NormalizeJobUpdate(spec, false) }, wire.NewJobSpec,
		`{"poolInfo": {"poolId": "p"}, "constraints": {"maxWallClockTime": "PT1H"}, "batchhub": {"onDestroy": "Wait"}}`,
		`{"batchhub": {"onDestroy": "wait"}}`),
	"NormalizeSchedule": normalizes(validate.NormalizeSchedule, zero,
		`{"id": "s", "schedule": {}, "jobSpecification": {"constraints": {"maxWallClockTime": "PT1H"},
			"poolInfo": {"autoPoolSpecification": {"poolLifetimeOption": "jobSchedule", "pool": {`+machine+`}}}}}`,
		`{"jobSpecification": {"maxParallelTasks": -1, "onAllTasksComplete": "noaction", "onTaskFailure": "noaction",
			"poolInfo": {"autoPoolSpecification": {"poolLifetimeOption": "jobschedule", "pool": {
				"resizeTimeout": "PT15M", "taskSlotsPerNode": 1, "taskSchedulingPolicy": {"nodeFillType": "spread"},
				"virtualMachineConfiguration": {"nodePlacementConfiguration": {"policy": "regional"}}}}}}}`),
	"NormalizeTask": normalizes(validate.NormalizeTask, wire.NewTaskSpec,
		`{"id": "t", "commandLine": "true", "exitConditions": {"default": {"jobAction": "Terminate", "dependencyAction": "Satisfy"}}}`,
		`{"exitConditions": {"default": {"jobAction": "terminate", "dependencyAction": "satisfy"}}}`),
	"NormalizeArray": normalizes(validate.NormalizeArray, newArray,
		`{"items": {"A": "1"}, "template": {"id": "t", "commandLine": "true", "authenticationTokenSettings": {"access": ["Job"]}}}`,
		`{"template": {"authenticationTokenSettings": {"access": ["job"]}}}`),
	"NormalizeHub": normalizes(validate.NormalizeHub, zero,
		`{"name": "hub", "profile": "MSSQL"}`,
		`{"profile": "mssql", "hostingPlan": "premium", "maxConcurrentActivityFunctions": 2, "maxConcurrentOrchestratorFunctions": 2,
			"maxEntityOperationBatchSize": 5000, "functionTimeout": "PT30M", "cacheEnabled": false}`),
	"NormalizeFailover": normalizes(validate.NormalizeFailover, zero,
		`{"name": "f", "primaryJobId": "West Europe/Main/Jobs/Work", "standbyJobId": "northeurope/spare/jobs/Work",
			"primaryEndpoint": " http://localhost:8080/", "primaryAccessKey": "a2V5\n"}`,
		`{"primaryJobId": "westeurope/main/jobs/Work", "primaryEndpoint": "http://localhost:8080", "primaryAccessKey": "a2V5",
			"declaredActive": "primary", "syncInterval": "PT5S"}`),
	"NormalizeMachineZone": normalizes(func(zone *string) validate.Problems {
		return validate.NormalizeMachineZone(zone, &catalog.Region{Zones: []string{"north", "South"}})
	}, zero, `"SOUTH"`, `"South"`),
	"NormalizeToken": normalizes(validate.NormalizeToken, zero,
		`{"name": "ci", "role": "Viewer", "token": "`+wire.NamedTokenPrefix+sha256+`", "accounts": [{"location": "West Europe", "name": "Main"}]}`,
		`{"role": "viewer", "accounts": [{"location": "westeurope", "name": "main"}]}`),
	"NormalizeFault": normalizes(validate.NormalizeFault, zero,
		`{"kind": "Node", "mode": "Partition", "location": "West Europe", "accountId": "WestEurope/Main"}`,
		`{"kind": "node", "mode": "partition", "location": "westeurope", "accountId": "westeurope/main"}`),
	"NormalizeNodeRemoval": normalizes(validate.NormalizeNodeRemoval, wire.NewNodeRemoval,
		`{"nodeList": ["n"], "nodeDeallocationOption": "taskCompletion"}`, `{"nodeDeallocationOption": "taskcompletion"}`),
	"NormalizeDeallocation": normalizes(func(option *wire.Deallocation) validate.Problems {
		return validate.NormalizeDeallocation("option", option)
	},
		zero, `"retainedData"`, `"retaineddata"`),
	"NormalizeDisableScheduling": normalizes(validate.NormalizeDisableScheduling, zero, `"taskCompletion"`, `"taskcompletion"`),
	"NormalizeDisableTasks":      normalizes(validate.NormalizeDisableTasks, zero, `"Requeue"`, `"requeue"`),
	"NormalizeKeyName":           normalizes(validate.NormalizeKeyName, zero, `"Primary"`, `"primary"`),
}

// readers are given spellings that a normalizer would change.
var readers = map[string]func(*testing.T){
	"AccountRegion": onlyReads(func(spec *wire.AccountSpec, c *catalog.Catalog) error { return validate.AccountRegion(spec, c).First() },
		`{"location": "West Europe", "quotas": {"dedicatedCoresPerFamily": {"STANDARDDSV3FAMILY": 8}}}`),
	"ArrayItems": onlyReads(func(spec *wire.ArraySpec, _ *catalog.Catalog) error { return validate.ArrayItems(spec).First() },
		`{"template": {"id": "Part"}, "items": {"A": "In"}}`),
	"StorageRegion": onlyReads(func(spec *wire.StorageSpec, c *catalog.Catalog) error { return validate.StorageRegion(spec, c).First() },
		`{"location": "West Europe", "replication": "grs", "secondaryLocation": "North Europe"}`),
	"Excess": onlyReads(func(size *catalog.VMSize, _ *catalog.Catalog) error {
		validate.Excess(wire.Resources{GPUs: 1}, size)
		return nil
	}, `{"cores": 2}`),
	"JobInPool": onlyReads(func(job *wire.JobSpec, _ *catalog.Catalog) error {
		return validate.JobInPool(job, &job.PoolInfo.AutoPool.Pool).First()
	}, `{"jobManagerTask": {"containerSettings": {"imageName": "app"}},
		"poolInfo": {"autoPoolSpecification": {"pool": {"batchhub": {"isolation": "sandbox"}}}}}`),
	"ContainerInPool": onlyReads(func(pool *wire.PoolSpec, _ *catalog.Catalog) error {
		return validate.ContainerInPool("", pool.StartTask.ContainerSettings, pool).First()
	}, `{"batchhub": {"isolation": "sandbox"}, "startTask": {"containerSettings": {"containerRunOptions": "--rm -w/"}}}`),
	"FaultRegion": onlyReads(func(spec *wire.FaultSpec, c *catalog.Catalog) error { return validate.FaultRegion(spec, c).First() },
		`{"kind": "Node", "zone": "1", "poolId": "West Europe/Main/Pools/P"}`),
	"Package": onlyReads(func(spec *wire.Package, _ *catalog.Catalog) error { return validate.Package(spec).First() },
		`{"name": "App", "version": "1.0-RC"}`),
	"UploadedPackage": onlyReads(func(spec *wire.Package, _ *catalog.Catalog) error { return validate.UploadedPackage(spec).First() },
		`{"name": "App", "version": "1.0-RC", "sha256": "`+sha256+`"}`),
	"Mirror": onlyReads(func(mirror *wire.Mirror, _ *catalog.Catalog) error { return validate.Mirror(mirror) },
		`{"tasks": [{"spec": {"id": "items-A"}, "array": "Items", "outcome": {}}]}`),
}

func TestNormalizingFillsDefaultsAndSpellingsAndIsIdempotent(t *testing.T) {
	for name, test := range normalizers {
		t.Run(name, test)
	}
}

func TestOtherChecksLeaveTheirArgumentsUnchanged(t *testing.T) {
	for name, test := range readers {
		t.Run(name, test)
	}
}

func TestEveryFunctionThatTakesAPointerHasACase(t *testing.T) {
	files, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	isPointer := func(parameter *ast.Field) bool {
		_, ok := parameter.Type.(*ast.StarExpr)
		return ok
	}
	for _, name := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			f, ok := declaration.(*ast.FuncDecl)
			if !ok || f.Recv != nil || !f.Name.IsExported() || !slices.ContainsFunc(f.Type.Params.List, isPointer) {
				continue
			}
			table, cases := "readers", readers
			if strings.HasPrefix(f.Name.Name, "Normalize") {
				table, cases = "normalizers", normalizers
			}
			if cases[f.Name.Name] == nil {
				t.Errorf("%s could change its argument; add a case for it to %s", f.Name.Name, table)
			}
		}
	}
}
