package provider

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/workdir"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

// ExportFolder is where an export puts local files, in the working directory.
const ExportFolder = "batchhub-files"

// exportedPath follows from the content alone. So an import can put in the state the very path that an export declares.
func exportedPath(sum string) string { return ExportFolder + "/" + sum }

// neededFile is a local file that a resource names.
type neededFile struct {
	// name is its path in ExportFolder.
	name, sha256 string
	open         func() (io.ReadCloser, error)
}

// withExportedSources points uploaded files into ExportFolder. The paths that they came from were those of another working directory.
func withExportedSources(as tfschema.Attributes, v tftypes.Value) tftypes.Value {
	return as.EditLists(v, func(_ string, a tfschema.Attribute, files []tftypes.Value) []tftypes.Value {
		for i, file := range files {
			if sum := tfschema.StringAt(file, "sha256"); a.LocalFiles && sum != "" {
				fields := tfschema.Fields(file)
				fields["source"] = tftypes.NewValue(tftypes.String, exportedPath(sum))
				files[i] = tftypes.NewValue(file.Type(), fields)
			}
		}
		return files
	})
}

// filesOf lists the local files that a resource names.
func (x *exporter) filesOf(ctx context.Context, r *exportedResource) (files []neededFile, _ error) {
	uploaded := func(account wire.AccountID, name, sum string) {
		files = append(files, neededFile{name, sum, func() (io.ReadCloser, error) { return x.engine.OpenContent(ctx, account, sum) }})
	}
	stored := func(blob wire.BlobID) {
		sum := r.text("content_sha256")
		files = append(files, neededFile{sum, sum, func() (io.ReadCloser, error) { return x.engine.OpenBlob(ctx, blob) }})
	}
	r.attributes.EditLists(r.value, func(_ string, a tfschema.Attribute, elements []tftypes.Value) []tftypes.Value {
		for _, element := range elements {
			if sum := tfschema.StringAt(element, "sha256"); a.LocalFiles && sum != "" {
				uploaded(r.account(), sum, sum)
			}
		}
		return elements
	})
	switch {
	case r.typeName == blobResource.name && r.text("source") != "":
		stored(ignoreError(wire.ParseBlobID(r.id)))
	case r.typeName == packageResource.name:
		found, err := x.engine.Package(ctx, ignoreError(wire.ParsePackageID(r.id)))
		if err != nil {
			return nil, err
		}
		stored(found.Blob)
	case r.typeName == taskArrayResource.name && r.text("input_files.digest") != "":
		array, err := x.engine.activeArray(ctx, ignoreError(wire.ParseArrayID(r.id)), x.engine.Array)
		if err != nil {
			return nil, err
		}
		for key, sum := range array.Inputs {
			uploaded(r.account(), path.Join(r.text("input_files.digest"), array.Items[key]), sum)
		}
	}
	return files, nil
}

// fetch writes files, or gives the reason to skip their resource.
func (x *exporter) fetch(ctx context.Context, files []neededFile) (skipReason string, _ error) {
	if len(files) == 0 {
		return "", nil
	} else if !x.Files {
		return "it needs " + wire.Count(len(files), "local file") + ", which --files would write to " + ExportFolder, nil
	}
	if err := os.MkdirAll(ExportFolder, 0o750); err != nil {
		return "", err
	}
	folder, err := os.OpenRoot(ExportFolder)
	if err != nil {
		return "", err
	}
	defer folder.Close()
	for _, file := range files {
		if sum, err := x.engine.hasher.File(ctx, exportedPath(file.name)); err == nil && sum == file.sha256 {
			continue
		}
		if err := file.fetch(ctx, folder); wire.IsNotFound(err) {
			return "the engine no longer has a file that it needs", nil
		} else if err != nil {
			return "", err
		}
	}
	return "", nil
}

// fetch may leave a part of the file. The next export finds that by its hash, and writes it again.
func (f neededFile) fetch(ctx context.Context, folder *os.Root) error {
	content, err := f.open()
	if err != nil {
		return err
	}
	defer content.Close()
	if err := folder.MkdirAll(path.Dir(f.name), 0o750); err != nil {
		return err
	}
	file, err := folder.OpenFile(f.name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if sum, err := workdir.Copy(ctx, file, content); err != nil {
		return err
	} else if sum != f.sha256 {
		return fmt.Errorf("the content of %s changed while it was read; export again", exportedPath(f.name))
	}
	return file.Close()
}
