package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
)

// ItemVariable carries an item's value to its task.
const ItemVariable = "BATCHHUB_ITEM"

// ArraySpec declares many tasks at once: one for each item, named NAME-KEY.
type ArraySpec struct {
	// Template is what the tasks share. Its id is the array's name.
	Template TaskSpec          `json:"template"`
	Items    map[string]string `json:"items"`
	// Inputs gives, by key, the SHA-256 of an uploaded file. Its task finds it at the path that is the item's value.
	Inputs map[string]string `json:"inputs,omitempty"`
}

// TaskName is the name of an item's task.
func (a *ArraySpec) TaskName(key string) string {
	return a.Template.ID + "-" + key
}

// Item is what one task of an array has of its own.
type Item struct {
	Value string `json:"value"`
	// Input is the SHA-256 of the uploaded file that the task finds at the path that is its value.
	Input string `json:"input,omitempty"`
}

// Item gives the item with a key.
func (a *ArraySpec) Item(key string) Item {
	return Item{Value: a.Items[key], Input: a.Inputs[key]}
}

// Apply adds the item to a template. Its value goes into blob prefixes, so that each task fetches its own blobs and not all of them.
func (item Item) Apply(spec TaskSpec) TaskSpec {
	spec.ResourceFiles = slices.Clone(spec.ResourceFiles)
	for i := range spec.ResourceFiles {
		if prefix := &spec.ResourceFiles[i].BlobPrefix; strings.Contains(*prefix, ItemVariable) {
			*prefix = strings.NewReplacer("${"+ItemVariable+"}", item.Value, "$"+ItemVariable, item.Value).Replace(*prefix)
		}
	}
	if item.Input != "" {
		spec.ResourceFiles = append(spec.ResourceFiles, ResourceFile{FilePath: item.Value, Extra: ResourceFileExtra{SHA256: item.Input}})
	}
	spec.EnvironmentSettings = append(slices.Clip(spec.EnvironmentSettings), NameValue{Name: ItemVariable, Value: item.Value})
	return spec
}

// Revision changes with anything that runs, reruns or removes a task.
func (a *ArraySpec) Revision() string {
	return digest(a.Template.Digest(), NameValues(a.Items), NameValues(a.Inputs))
}

// Digest covers what cannot change without running the task again. Tests hold it to every field of
// TaskSpec, and to the arguments that have RequiresReplace in the provider.
func (t *TaskSpec) Digest() string {
	dependencies := strings.Fields(Fold(strings.Join(t.DependsOn.TaskIDs, " ")))
	slices.Sort(dependencies)
	inputs := slices.Clone(t.ResourceFiles)
	for i := range inputs {
		inputs[i].Extra.Source = "" // The same file from another folder is the same work.
	}
	outputs := slices.Clone(t.OutputFiles)
	for i := range outputs {
		if !outputs[i].IsRequired() {
			outputs[i].Extra.Required = nil
		}
	}
	// A property added here must be left out while it is unset, so that older digests stay true.
	return digest(t.ID, UnixLines(t.CommandLine), NameValues(ValuesByName(t.EnvironmentSettings)),
		t.RequiredSlots, slices.Compact(dependencies), NameValues(t.Declared.Triggers), struct {
			Inputs     []ResourceFile     `json:"inputs,omitempty"`
			Outputs    []OutputFile       `json:"outputs,omitempty"`
			Packages   []PackageReference `json:"packages,omitempty"`
			Exits      *ExitConditions    `json:"exits,omitempty"`
			Checkpoint *Checkpoint        `json:"checkpoint,omitempty"`
			Ranges     []Range            `json:"ranges,omitempty"`
			Instances  *MultiInstance     `json:"instances,omitempty"`
			Access     []string           `json:"access,omitempty"`
		}{
			inputs, outputs, t.ApplicationPackageReferences, t.ExitConditions, t.Declared.Checkpoint,
			t.DependsOn.TaskIDRanges, t.MultiInstanceSettings, t.AuthenticationTokenSettings.Access,
		})
}

// UnixLines undoes the line ends of a file that was saved on Windows.
func UnixLines(text string) string {
	return strings.ReplaceAll(text, "\r\n", "\n")
}

// digest hashes values. The results are kept in Terraform state, so the one for a given value must never change.
func digest(parts ...any) string {
	text, _ := json.Marshal(parts) // Plain data always encodes.
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}

// ArrayPut makes a job's tasks match an array, in one commit.
type ArrayPut struct {
	ArraySpec
	// Create refuses an existing array, unless it is provisional or has the template's creation id.
	Create bool `json:"create,omitempty"`
	// Provisional lets a later Create take the array over. The next put without it ends that.
	Provisional bool `json:"provisional,omitempty"`
	// RerunFailed reactivates the unchanged tasks that have failed.
	RerunFailed bool `json:"rerunFailed,omitempty"`
	// DryRun reports the change without making it.
	DryRun bool `json:"dryRun,omitempty"`
}

// ArrayChange counts what a put does to tasks.
type ArrayChange struct {
	Added       int `json:"added"`
	Changed     int `json:"changed"`
	Removed     int `json:"removed"`
	Reactivated int `json:"reactivated"`
	Kept        int `json:"kept"`
	// Interrupted counts the changed and removed tasks that were unfinished.
	Interrupted int `json:"interrupted"`
}

// Array is a task array as it is read back. It lists only the items whose
// tasks exist, and those only with $expand=items.
type Array struct {
	ArraySpec
	Progress
	// FailedTasks names the first few that failed, once none is unfinished.
	FailedTasks []string `json:"failedTasks,omitempty"`
}
