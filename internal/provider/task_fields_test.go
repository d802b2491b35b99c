package provider

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/fields"
)

// These tests fail when a field or an argument is added to a task, and left out of the digest or of an export.

// modelSamples are for the arguments that are parsed.
var modelSamples = fields.Samples{
	"InputsFrom":                 {"west/main/jobs/a/tasks/b@1", "west/main/jobs/a/tasks/b@2"},
	"ItemsFrom":                  {"", "west/main/jobs/a/arrays/c@1"},
	"Revision":                   {"a", "b"},
	"JobID":                      {"west/main/jobs/a", "west/main/jobs/b"},
	"MaxWallClockTime":           {"PT1H", "PT2H"},
	"RetentionTime":              {"PT3H", "PT4H"},
	"KillGrace":                  {"PT7S", "PT8S"},
	"RetryBackoff.Initial":       {"PT1S", "PT2S"},
	"RetryBackoff.Max":           {"PT3M", "PT4M"},
	"Checkpoint.Interval":        {"PT5M", "PT6M"},
	"Resources.Memory":           {"1GiB", "2GB"},
	"Resources.Output":           {"1MiB", "2MB"},
	"Container.WorkingDirectory": {imageWorkingDirectory, taskWorkingDirectory},
}

func encodeModel[M any](t *testing.T, as tfschema.Attributes, m *M) tftypes.Value {
	t.Helper()
	report := tfschema.Reporter{Diagnostics: &diag.Diagnostics{}, Attributes: as}
	v := tfschema.Encode(report, m, as.NullFields(t.Context()))
	if err := tfschema.FirstError(*report.Diagnostics); err != nil {
		t.Fatal(err)
	}
	return v
}

// checkDigest changes each field of a model in turn. The digest must change if and only if a plan would see a change in one of reruns.
func checkDigest[M any](t *testing.T, as tfschema.Attributes, reruns []string, sentByReplacing fields.Exceptions, digest func(*M) string) {
	t.Helper()
	before := encodeModel(t, as, fields.Filled[M](modelSamples))
	for _, change := range fields.Changes[M](modelSamples) {
		after := encodeModel(t, as, change.After)
		declared := slices.ContainsFunc(reruns, func(name string) bool {
			return as[name].WithRequiresReplace().Replaces(tfschema.ValueAt(before, name), tfschema.ValueAt(after, name))
		})
		switch inDigest := digest(change.Before) != digest(change.After); {
		case sentByReplacing.Covers(change.Path):
			if !declared || inDigest {
				t.Errorf("%s is listed as an exception, and is none.", change.Path)
			}
		case declared && !inDigest:
			t.Errorf("%s has RequiresReplace, and does not change the digest. Pass it on in spec(), and add it to wire.TaskSpec.Digest.", change.Path)
		case inDigest && !declared:
			t.Errorf("%s changes the digest, and its argument lacks RequiresReplace in commonTaskAttributes.", change.Path)
		}
	}
}

func TestATasksArgumentChangesItsDigestExactlyIfItReplacesTheTask(t *testing.T) {
	t.Parallel()
	replacing := slices.DeleteFunc(taskAttributes.Names(), func(name string) bool { return !taskAttributes[name].RequiresReplace || name == "job_id" })
	sentByReplacing := fields.Exceptions{"Container.Registry.PasswordVersion": "No call changes the login of a task that exists."}
	checkDigest(t, taskAttributes, replacing, sentByReplacing, func(m *taskModel) string { return new(m.spec()).Digest() })
}

// Input files and a matrix are not covered, since the items are worked out from those.
func TestAnArraysArgumentChangesItsRevisionExactlyIfItRerunsATask(t *testing.T) {
	t.Parallel()
	reruns := slices.Concat([]string{"items", "items_from", "inputs_from"}, rerunArguments)
	checkDigest(t, taskArrayAttributes, reruns, nil, func(m *taskArrayModel) string {
		m.Matrix, m.JobID = nil, "west/main/jobs/a"
		return m.arraySpec().Revision()
	})
}

// withoutArgument lists the fields that only a Batch client can set, each with the name under which an export reports its loss.
var withoutArgument = fields.Exceptions{
	"DisplayName":                 "displayName",
	"UserIdentity":                "userIdentity",
	"MultiInstanceSettings":       "multiInstanceSettings",
	"AuthenticationTokenSettings": "authenticationTokenSettings",
	"AffinityInfo":                "affinityInfo",
	"DependsOn.TaskIDRanges":      "dependsOn.taskIdRanges",

	"OutputFiles.Destination.Container.UploadHeaders": "outputFiles.uploadHeaders",
	"ContainerSettings.BindMounts":                    bindMounts,
}

// notExported lists the fields that the provider works out by itself.
var notExported = fields.Exceptions{ //nolint:gosec // These are reasons, and no credentials.
	"ResourceFiles.Extra.SHA256": "The plan computes it from the source.",
	"Declared.CreationID":        "Each create makes its own.",
	"Declared.Stage.Version":     "Each apply that may run the task makes its own.",
	"Declared.Stage.ItemsFrom":   "Only an array has it, and the tests of pipelines export one.",
	"Declared.Claimed":           "A refresh sets it, once the task is imported.",
	"Declared.Orchestration":     "An export leaves an orchestration's tasks out.",
	"Declared.Managed":           "It is true of every task that Terraform adds.",

	"ContainerSettings.Registry.Password": "No reply holds it, so an export asks for it in a variable.",
}

// exportAndRead writes a task as an export does, and gives the task that the resulting configuration declares.
func exportAndRead(t *testing.T, spec *wire.TaskSpec) wire.TaskSpec {
	t.Helper()
	m := &taskModel{}
	m.ID = "west/main/jobs/work/tasks/" + spec.ID
	m.fill(&wire.Task{TaskSpec: *spec, Extra: wire.TaskExtra{TaskDeclaration: spec.Declared}})
	task := &exportedResource{typeName: taskResource.name, attributes: taskAttributes, format: taskListing.format,
		id: m.ID, value: encodeModel(t, taskAttributes, m)}
	written := (&exporter{Export: &Export{NoImport: true}, resources: []*exportedResource{task}}).write(t.Context())

	blocks := parseHCL(t, written.HCL).Blocks
	variables := map[string]cty.Value{"var": evaluate(t, parseHCL(t, written.Secrets), nil)}
	arguments := evaluate(t, blocks[len(blocks)-1].Body, &hcl.EvalContext{Variables: variables})
	text, err := json.Marshal(ctyjson.SimpleJSONValue{Value: arguments})
	if err != nil {
		t.Fatal(err)
	}
	config, err := tftypes.ValueFromJSONWithOpts(text, task.value.Type(), tftypes.ValueFromJSONOpts{})
	if err != nil {
		t.Fatal(err)
	}
	return tfschema.Decode[taskModel](tfschema.Reporter{Diagnostics: &diag.Diagnostics{}, Attributes: taskAttributes}, config).spec()
}

func parseHCL(t *testing.T, text []byte) *hclsyntax.Body {
	t.Helper()
	file, diags := hclsyntax.ParseConfig(text, "", hcl.InitialPos)
	if diags.HasErrors() {
		t.Fatalf("%v in:\n%s", diags, text)
	}
	return file.Body.(*hclsyntax.Body)
}

func evaluate(t *testing.T, body *hclsyntax.Body, scope *hcl.EvalContext) cty.Value {
	t.Helper()
	values := map[string]cty.Value{}
	for name, argument := range body.Attributes {
		value, diags := argument.Expr.Value(scope)
		if diags.HasErrors() {
			t.Fatal(diags)
		}
		values[name] = value
	}
	return cty.ObjectVal(values)
}

func TestEveryTaskFieldSurvivesAnExportOrHasAReasonNotTo(t *testing.T) {
	t.Parallel()
	samples := fields.Samples{"ContainerSettings.WorkingDirectory": {wire.ImageWorkingDirectory, wire.ContainerWorkingDirectory("")}}
	before := fields.Values(exportAndRead(t, fields.Filled[wire.TaskSpec](samples)))
	for _, change := range fields.Changes[wire.TaskSpec](samples) {
		// Both values must come back, since the provider might give one of them whatever the configuration says.
		survives := slices.Equal(before[change.Path], fields.Values(change.Before)[change.Path]) &&
			slices.Equal(fields.Values(exportAndRead(t, change.After))[change.Path], fields.Values(change.After)[change.Path])
		switch excepted := withoutArgument.Covers(change.Path) || notExported.Covers(change.Path); {
		case !survives && !excepted:
			t.Errorf("TaskSpec.%s is lost in an export. Give it an argument, in spec() and fill() too, or list it in withoutArgument.", change.Path)
		case survives && excepted:
			t.Errorf("TaskSpec.%s survives an export, and yet is listed as an exception.", change.Path)
		}
	}
}

func TestAnExportReportsEachTaskFieldThatHasNoArgument(t *testing.T) {
	t.Parallel()
	reported := unsupportedInTask(fields.Filled[wire.TaskSpec](nil))
	for path, name := range withoutArgument {
		if !slices.Contains(reported, name) {
			t.Errorf("TaskSpec.%s has no argument, and unsupportedInTask reports only %s.", path, strings.Join(reported, ", "))
		}
	}
}
