package provider

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/workdir"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

// hashSources puts the hash of each local file beside its path, so that an edited file is a changed argument.
func (r reporter) hashSources(ctx context.Context, hasher *workdir.Hasher, v tftypes.Value) tftypes.Value {
	return r.Attributes.EditLists(v, func(at string, a tfschema.Attribute, files []tftypes.Value) []tftypes.Value {
		if !a.LocalFiles {
			return files
		}
		err := workdir.Each(ctx, files, func(ctx context.Context, file *tftypes.Value) (err error) {
			if !tfschema.Present(*file) {
				return nil
			}
			var sum any
			if source := tfschema.ValueAt(*file, "source"); !source.IsKnown() {
				sum = tftypes.UnknownValue
			} else if path := tfschema.As[string](source); path != "" {
				sum, err = hasher.File(ctx, path)
			}
			fields := tfschema.Fields(*file)
			fields["sha256"] = tftypes.NewValue(tftypes.String, sum)
			*file = tftypes.NewValue(file.Type(), fields)
			return err
		})
		r.addFileError(at, err)
		return files
	})
}

// addFileError reports an error about a local file, if there is one.
func (r reporter) addFileError(attribute string, err error) bool {
	if err != nil {
		r.AddInvalid(attribute, tfschema.Sentence(err.Error()))
	}
	return err != nil
}

func errChanged(path string) error {
	return fmt.Errorf("%q has changed since the plan was made. Plan again, and leave it alone until the apply has ended", path)
}

func sourcesOf(files []wire.ResourceFile) []workdir.File {
	var sources []workdir.File
	for _, file := range files {
		if file.Extra.SHA256 != "" {
			sources = append(sources, workdir.File{Name: file.FilePath, Path: file.Extra.Source, SHA256: file.Extra.SHA256})
		}
	}
	return sources
}

// editedSources names the local files whose content differs between two lists, as a sentence.
func editedSources(prior, next []wire.ResourceFile) string {
	var edited []string
	for _, file := range sourcesOf(next) {
		if slices.ContainsFunc(sourcesOf(prior), func(old workdir.File) bool { return old.Name == file.Name && old.SHA256 != file.SHA256 }) {
			edited = append(edited, quoted(file.Path))
		}
	}
	if len(edited) == 0 {
		return ""
	}
	return "The content of " + abbreviate(sortedSet(edited)) + " has changed."
}
