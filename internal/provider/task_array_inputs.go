package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/workdir"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// inputFilesModel holds one digest for all the files. The engine has the list.
type inputFilesModel struct {
	Dir       string `tfsdk:"dir"`
	Pattern   string `tfsdk:"pattern"`
	FileCount int    `tfsdk:"file_count"`
	Digest    string `tfsdk:"digest"`
}

const everyFile = "**"

var inputFiles = tfschema.Attribute{APIProperty: "inputs",
	Description: "A task for each local file, up to 100,000. " +
		"The file is in the task's working directory, at the path that `BATCHHUB_ITEM` holds, which is its path in `dir`. " +
		"A new or changed file runs that task only, and a removed one deletes it and its outputs.",
	SingleNested: tfschema.Attributes{
		"dir": {Type: types.StringType, Required: true, Description: "A local folder."},
		"pattern": {Type: types.StringType, Default: everyFile,
			Description: "Which of its files, as for Terraform's `fileset`: `*.csv`, or `**/*.csv` with those in folders."},
		"file_count": {Type: types.Int64Type, Computed: true, Description: "How many files match."},
		"digest":     {Type: types.StringType, Computed: true, Description: "Changes with their names and contents."},
	}}

func inputsDigest(spec *wire.ArraySpec) string {
	return new(wire.ArraySpec{Items: spec.Items, Inputs: spec.Inputs}).Revision()
}

func maxKeyLength(name string) int { return wire.MaxIDLength - len(name) - 1 }

func checkInputFiles(m *taskArrayModel) (problems validate.Problems) {
	if m.InputFiles == nil {
		return nil
	}
	if pattern := m.InputFiles.Pattern; !workdir.ValidPattern(pattern) {
		problems = append(problems,
			invalid("input_files.pattern", "%.100q is not a pattern of files inside dir. Use a relative path with *, **, ?, [a-z] or {a,b} in it.", pattern))
	}
	return problems
}

// checkRoomForKeys is for an array whose keys are made for it, and may end in a hash.
func checkRoomForKeys(m *taskArrayModel) validate.Problems {
	if over := workdir.ShortestKey - maxKeyLength(m.Name); over > 0 && (m.InputFiles != nil || m.Matrix != nil) {
		return validate.Problems{invalid("name", "The name leaves no room for the keys of its tasks. Shorten it by %s.", wire.Count(over, "character"))}
	}
	return nil
}

// addInputs gives a spec an item for each input file as it is now.
func (c *connection) addInputs(ctx context.Context, spec *wire.ArraySpec, m *inputFilesModel) ([]workdir.File, error) {
	files, err := c.localFiles().Scan(ctx, m.Dir, cmp.Or(m.Pattern, everyFile), validate.MaxArrayItems)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("no file of %q matches %q. Correct dir or pattern; **/ before a pattern also looks in folders", m.Dir, m.Pattern)
	}
	spec.Items, spec.Inputs = map[string]string{}, map[string]string{}
	for _, file := range files {
		key := workdir.Key(file.Name, maxKeyLength(spec.Template.ID))
		if twin, taken := spec.Items[key]; taken {
			return nil, fmt.Errorf("%q and %q would name the same task. Shorten the array's name, or rename one of them", twin, file.Name)
		}
		if slices.ContainsFunc(spec.Template.ResourceFiles, func(shared wire.ResourceFile) bool { return shared.FilePath == file.Name }) {
			return nil, fmt.Errorf("%q is both an input file and the file_path of a resource file. Narrow the pattern, or choose another file_path", file.Name)
		}
		spec.Items[key], spec.Inputs[key] = file.Name, file.SHA256
	}
	return files, nil
}

// listInputChanges names the files that differ between an array and its next form.
func listInputChanges(prior, next *wire.ArraySpec) []string {
	var added, changed, removed []string
	for key, name := range next.Items {
		if old, had := prior.Inputs[key]; !had {
			added = append(added, name)
		} else if old != next.Inputs[key] {
			changed = append(changed, name)
		}
	}
	for key := range prior.Inputs {
		if next.Inputs[key] == "" {
			removed = append(removed, prior.Items[key])
		}
	}
	return []string{quotedList("New", added), quotedList("Changed", changed), quotedList("Removed", removed)}
}
