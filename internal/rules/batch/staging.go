package batch

import (
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// stagingFor is what a run on a node needs moved, or nil if that is nothing.
func (s *State) stagingFor(n *node, inputs []wire.ResourceFile, outputs []wire.OutputFile, packages []wire.PackageReference) *wire.Staging {
	a, references := n.pool.account, slices.Concat(n.pool.Spec.ApplicationPackageReferences, packages)
	if len(inputs)+len(outputs)+len(references) == 0 {
		return nil
	}
	staging := &wire.Staging{Account: a.Spec.ID(), Storage: a.storageID(), Inputs: inputs, Outputs: outputs}
	var missing *wire.Error
	if staging.Packages, missing = a.resolve(references, n.Packages); missing != nil {
		staging.Obstacle = &wire.FailureInfo{Category: wire.UserError, Code: wire.ApplicationPackageError, Message: missing.Message.Value}
	}
	return staging
}

func (s *State) stagingOf(n *node, t *task) *wire.Staging {
	staging := s.stagingFor(n, t.definition().ResourceFiles, t.Spec.OutputFiles, t.Spec.ApplicationPackageReferences)
	if checkpoint := t.Spec.Declared.Checkpoint; checkpoint != nil {
		if staging == nil {
			staging = &wire.Staging{Account: t.job.account.Spec.ID(), Storage: t.job.account.storageID()}
		}
		staging.Checkpoint, staging.CheckpointInterval = t.checkpoint(), checkpoint.Interval
	}
	return staging
}

// checkpoint is named after the work, so that a task with other inputs never resumes from it.
func (t *task) checkpoint() wire.BlobID {
	if t.Spec.Declared.Checkpoint == nil {
		return wire.BlobID{}
	}
	name := t.home() + "/" + t.Spec.ID + "-" + t.definition().Digest() + ".zip"
	return wire.BlobID{Storage: t.job.account.storageID(), Container: t.Spec.Declared.Checkpoint.Container, Name: name}
}

// UsesStorage reports whether a task names a container of its account's storage account.
func UsesStorage(spec *wire.TaskSpec) bool {
	return spec.Declared.Checkpoint != nil || ReadsStorage(taskInputs(spec)) ||
		slices.ContainsFunc(spec.OutputFiles, func(file wire.OutputFile) bool { return file.Destination.Container.Extra.Name != "" })
}

// ReadsStorage is UsesStorage for resource files.
func ReadsStorage(files []wire.ResourceFile) bool {
	return slices.ContainsFunc(files, func(file wire.ResourceFile) bool { return file.AutoStorageContainerName != "" })
}

func (a *account) refuseUnlinked(usesStorage bool) error {
	if usesStorage && a.Spec.StorageAccountID == "" {
		return ErrNoStorage(a.Spec.ID(), "Containers that are given by name")
	}
	return nil
}

func contentsOf(files []wire.ResourceFile) []string {
	var contents []string
	for _, file := range files {
		if file.Extra.SHA256 != "" {
			contents = append(contents, file.Extra.SHA256)
		}
	}
	return contents
}

func taskInputs(spec *wire.TaskSpec) []wire.ResourceFile {
	if several := spec.MultiInstanceSettings; several != nil {
		return slices.Concat(spec.ResourceFiles, several.CommonResourceFiles)
	}
	return spec.ResourceFiles
}

func poolInputs(spec *wire.PoolSpec) []wire.ResourceFile {
	if spec.StartTask == nil {
		return nil
	}
	return spec.StartTask.ResourceFiles
}

// JobInputs lists the resource files of a job's own tasks and of its auto pool.
func JobInputs(spec *wire.JobSpec) []wire.ResourceFile {
	var files []wire.ResourceFile
	if task := spec.JobManagerTask; task != nil {
		files = append(files, task.ResourceFiles...)
	}
	if task := spec.JobPreparationTask; task != nil {
		files = append(files, task.ResourceFiles...)
	}
	if task := spec.JobReleaseTask; task != nil {
		files = append(files, task.ResourceFiles...)
	}
	if auto := spec.PoolInfo.AutoPool; auto != nil {
		files = append(files, poolInputs(&auto.Pool)...)
	}
	return files
}
