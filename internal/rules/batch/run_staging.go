package batch

import (
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// stagingFor is what a run on a node needs moved, or nil if that is nothing.
func (s *State) stagingFor(n *node, inputs []wire.ResourceFile, outputs []wire.OutputFile, packages []wire.PackageReference) *agentwire.Staging {
	a, references := n.pool.account, slices.Concat(n.pool.Spec.ApplicationPackageReferences, packages)
	if len(inputs)+len(outputs)+len(references) == 0 {
		return nil
	}
	staging := &agentwire.Staging{Account: a.Spec.ID(), Storage: a.storageID(), Inputs: inputs, Outputs: outputs}
	var missing *wire.Error
	if staging.Packages, missing = a.resolvePackages(references, n.Packages); missing != nil {
		staging.Obstacle = &wire.FailureInfo{Category: wire.UserError, Code: wire.ApplicationPackageError, Message: missing.Message.Value}
	}
	return staging
}

func (s *State) stagingOf(n *node, t *task) *agentwire.Staging {
	staging := s.stagingFor(n, t.definition().ResourceFiles, t.Spec.OutputFiles, t.Spec.ApplicationPackageReferences)
	if checkpoint := t.Spec.Declared.Checkpoint; checkpoint != nil {
		if staging == nil {
			staging = &agentwire.Staging{Account: t.job.account.Spec.ID(), Storage: t.job.account.storageID()}
		}
		staging.Checkpoint, staging.CheckpointInterval = t.checkpoint(), checkpoint.Interval
	}
	return staging
}

// checkpoint names the task's checkpoint blob. The name holds the task's digest, so that a task with other inputs never resumes from it.
func (t *task) checkpoint() wire.BlobID {
	if t.Spec.Declared.Checkpoint == nil {
		return wire.BlobID{}
	}
	name := t.home() + "/" + t.Spec.ID + "-" + t.definition().Digest() + ".zip"
	return wire.BlobID{Storage: t.job.account.storageID(), Container: t.Spec.Declared.Checkpoint.Container, Name: name}
}

// IsCheckpoint reports whether a blob is the checkpoint of a task that is running.
func (s *State) IsCheckpoint(id wire.BlobID) bool {
	for _, t := range s.attempts {
		if strings.Contains(id.Name, "/"+t.Spec.ID+"-") && t.checkpoint() == id { // Comparing the name first saves computing a digest.
			return true
		}
	}
	return false
}
