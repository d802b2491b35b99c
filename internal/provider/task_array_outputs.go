package provider

import (
	"os"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// variesByTask reports whether a text holds a variable that differs between an array's tasks.
func variesByTask(text string) (varies bool) {
	os.Expand(text, func(name string) string {
		varies = varies || strings.HasPrefix(name, wire.MatrixVariable("")) ||
			slices.Contains([]string{wire.ItemVariable, wire.KeyVariable, "AZ_BATCH_TASK_ID", "AZ_BATCH_TASK_DIR", "AZ_BATCH_TASK_WORKING_DIR"}, name)
		return ""
	})
	return varies
}

// checkSharedOutputs lets a wildcard pass, since the tasks may give their files different names.
func checkSharedOutputs(files []outputFileModel) (problems validate.Problems) {
	for _, file := range files {
		name := file.FilePattern[strings.LastIndex(file.FilePattern, "/")+1:]
		wild := strings.ContainsAny(os.Expand(file.FilePattern, func(string) string { return "" }), "*?[{")
		if file.Path != "" && !wild && !variesByTask(file.Path) && (!strings.HasSuffix(file.Path, "/") || !variesByTask(name)) {
			problems = append(problems, invalid("output_files", "Every task would upload %.100q to the same blob, at %.100q. "+
				"Put $BATCHHUB_KEY, $BATCHHUB_ITEM or $AZ_BATCH_TASK_ID in the path, or leave it out for a folder with the task's name.",
				file.FilePattern, file.Path))
		}
	}
	return problems
}
