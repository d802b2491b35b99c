package validate

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

// MaxArrayItems bounds the tasks of one array.
const MaxArrayItems = 100_000

const (
	maxDependencyRanges = 1000
	maxDependencyText   = 64_000
)

// NormalizeTask checks a task by itself.
func NormalizeTask(spec *wire.TaskSpec) Problems {
	var p Problems
	p.normalizeTask("", spec)
	if spec.Declared.Stage.ItemsFrom != nil {
		p.invalid(ItemsFromProperty, "Only a task array can take its items from another.")
	}
	return p
}

func (p *Problems) normalizeTask(prefix string, spec *wire.TaskSpec) {
	p.id(prefix+"id", spec.ID)
	p.displayName(spec.DisplayName)
	p.program(prefix, &spec.Program)
	p.between(prefix+"requiredSlots", spec.RequiredSlots, 1, catalog.MaxSlotsPerNode)
	p.taskConstraints(prefix, spec.Constraints)
	spec.Constraints.Policy = spec.Constraints.Policy.OrNil()
	p.normalizeOutputFiles(prefix+"outputFiles", spec.OutputFiles)
	p.packages(prefix+"applicationPackageReferences", spec.ApplicationPackageReferences)
	for i := range spec.AuthenticationTokenSettings.Access {
		normalizeEnum(p, prefix+"authenticationTokenSettings.access", &spec.AuthenticationTokenSettings.Access[i], "job")
	}
	p.checkpoint(spec.Declared.Checkpoint)
	p.normalizeExitConditions(spec.ExitConditions)
	p.dependencies(spec)
	p.stage(spec)
	if settings := spec.MultiInstanceSettings; settings != nil {
		p.between("multiInstanceSettings.numberOfInstances", *cmp.Or(settings.NumberOfInstances, new(1)), 1, MaxCommunicatingNodes)
		p.commandLine("multiInstanceSettings.coordinationCommandLine", settings.CoordinationCommandLine)
		p.resourceFiles("multiInstanceSettings.commonResourceFiles", settings.CommonResourceFiles)
	}
}

func (p *Problems) dependencies(spec *wire.TaskSpec) {
	length := 0
	for _, name := range spec.DependsOn.TaskIDs {
		length += len(name)
		p.id("dependsOn.taskIds", name)
		if strings.EqualFold(name, spec.ID) {
			p.invalid("dependsOn.taskIds", "%s depends on itself, so it could never start.", spec.ID)
		}
	}
	if length > maxDependencyText {
		*p = append(*p, wire.Errorf(wire.TaskDependencyListTooLong,
			"The dependencies' names have %d characters in all, and the limit is %d. Depend on a whole task array instead.",
			length, maxDependencyText).About("dependsOn.taskIds"))
	}

	const property = "dependsOn.taskIdRanges"
	if count := len(spec.DependsOn.TaskIDRanges); count > maxDependencyRanges {
		*p = append(*p, wire.Errorf(wire.TaskDependencyRangesTooLong,
			"There are %d ranges, and the limit is %d.", count, maxDependencyRanges).About(property))
		return
	}
	for _, span := range spec.DependsOn.TaskIDRanges {
		p.between(property, span.Start, 0, math.MaxInt32)
		p.between(property, span.End, 0, math.MaxInt32)
		p.ascending(property, span)
		if number, ok := wire.TaskNumber(spec.ID); ok && span.Holds(number) {
			p.invalid(property, "%s is in a range that it depends on, so it could never start.", spec.ID)
		}
	}
}

// TaskConstraints checks the new constraints of a task that exists.
func TaskConstraints(constraints wire.TaskConstraints) Problems {
	var p Problems
	p.taskConstraints("", constraints)
	return p
}

func (p *Problems) taskConstraints(prefix string, constraints wire.TaskConstraints) {
	p.positive(prefix+"constraints.maxWallClockTime", constraints.MaxWallClockTime)
	p.attemptPolicy(prefix+"constraints.batchhub.", constraints.Policy)
	if constraints.MaxTaskRetryCount != nil {
		p.retries(prefix+"constraints.maxTaskRetryCount", *constraints.MaxTaskRetryCount)
	}
}

// NormalizeArray checks a task array by itself. It reports the first bad item only.
func NormalizeArray(spec *wire.ArraySpec) Problems {
	var p Problems
	p.normalizeTask("", &spec.Template)
	if spec.Matrix != nil {
		p = append(p, checkMatrix(spec.Matrix)...)
	}
	return append(p, ArrayItems(spec)...)
}

// ArrayItems is the part of NormalizeArray that checks the items. It changes nothing, and needs no normalized template.
func ArrayItems(spec *wire.ArraySpec) Problems {
	var p Problems
	if len(spec.Items) > MaxArrayItems {
		p.invalid("items", "The array has %d items, and the limit is %d. Split it into several.", len(spec.Items), MaxArrayItems)
		return p
	}
	if !wire.ValidID(spec.Template.ID) {
		return p
	}
	keys := make(map[string]string, len(spec.Items))
	for _, key := range slices.Sorted(maps.Keys(spec.Items)) {
		other, taken := keys[wire.Fold(key)]
		keys[wire.Fold(key)] = key
		switch name := spec.TaskName(key); {
		case !wire.ValidID(name):
			p.invalid("items", "Key %.100q would name its task %.100q, but a name has at most %d letters, digits, hyphens and underscores. "+
				"Use a plain key, and put the full text in the item's value.", key, name, wire.MaxIDLength)
		case taken:
			p.invalid("items", "Keys %q and %q differ only in case, so they name the same task. Rename one.", other, key)
		case spec.Inputs[key] != "" && (!sha256Pattern.MatchString(spec.Inputs[key]) || !StaysInside(spec.Items[key]) || spec.Items[key] == ""):
			p.invalid("inputs", "The input of item %q needs a SHA-256 in lower-case hex, and a relative path as the item's value.", key)
		case namesNoBlob(spec, key):
			p.invalid("resourceFiles", "For item %q, a blob_name is empty once its variables are filled in. Give the item a value.", key)
		case p.argument("items", fmt.Sprintf("Item %q", key), spec.Items[key]):
			continue
		}
		break
	}
	return p
}

// namesNoBlob finds an item that would leave a resource file with no blob's name, which then stands for the whole container.
func namesNoBlob(spec *wire.ArraySpec, key string) bool {
	for i := range spec.Template.ResourceFiles {
		if file := &spec.Template.ResourceFiles[i]; strings.HasPrefix(file.Extra.BlobName, "$") {
			only := wire.TaskSpec{Program: wire.Program{ResourceFiles: []wire.ResourceFile{*file}}}
			if spec.Item(key).Apply(only).ResourceFiles[0].Extra.BlobName == "" {
				return true
			}
		}
	}
	return false
}

func (p *Problems) retries(property string, count int) {
	if count < wire.NoLimit {
		p.invalid(property, "%d is not a retry count. Use 0 for no retry, a higher number for that many, or -1 for no limit.", count)
	}
}

func (p *Problems) normalizeExitConditions(conditions *wire.ExitConditions) {
	const property = "exitConditions"
	if conditions == nil {
		return
	}
	wire.EachExitOption(conditions, func(options *wire.ExitOptions) {
		if options.JobAction != "" {
			normalizeEnum(p, property, &options.JobAction, wire.JobActionNone, wire.JobActionDisable, wire.JobActionTerminate)
		}
		if options.DependencyAction != "" {
			normalizeEnum(p, property, &options.DependencyAction, wire.Satisfy, wire.Block)
		}
	})
	for _, listed := range conditions.ExitCodeRanges {
		p.ascending(property, listed.Range)
	}
}

func (p *Problems) ascending(property string, span wire.Range) {
	if span.Start > span.End {
		p.invalid(property, "The range from %d to %d holds no number. Put the lower one first.", span.Start, span.End)
	}
}
