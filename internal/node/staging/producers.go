package staging

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// LostInputsError stops a run whose producers' outputs are not as they were recorded. The engine has them made again, and requeues the task.
type LostInputsError struct {
	// Inputs has one for each task that made any. It is empty if the engine itself says that they are being made again.
	Inputs []wire.TaskOutput
}

func (*LostInputsError) Error() string { return "its inputs have to be made again" }

var errOtherContent = errors.New("its content has changed")

// fetchFromProducers fetches what the task's producers uploaded, and checks each file against its recorded hash.
// It goes on after a loss, so that all that is lost is made again at once.
func (r *Run) fetchFromProducers(ctx context.Context) error {
	var listed []wire.TaskOutput
	err := r.node.retry(ctx, func(ctx context.Context) (err error) {
		listed, err = r.node.engine.RunInputs(ctx, r.id)
		return fromEngine(err)
	})
	if cause := causeOf(err); cause == changing || cause == superseded {
		return &LostInputsError{}
	} else if err != nil {
		return fetching.explain(err, "The outputs of its producers could not be listed")
	}
	inputs, err := r.withoutDuplicates(listed)
	if err != nil {
		return err
	}
	lost := map[wire.MadeBy]wire.TaskOutput{}
	err = forEach(ctx, inputs, func(ctx context.Context, input wire.TaskOutput) error {
		err := r.node.retry(ctx, func(ctx context.Context) error { return r.fetchInput(ctx, input.OutputBlob) })
		if cause := causeOf(err); cause != noBlob && cause != cutOff && !errors.Is(err, errOtherContent) {
			return fetching.explain(err, "Output %q of task %s could not be fetched", input.Name, input.Task)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		lost[input.MadeBy] = input
		return nil
	})
	if err == nil && len(lost) > 0 {
		return &LostInputsError{slices.DeleteFunc(inputs, func(input wire.TaskOutput) bool { return lost[input.MadeBy] != input })}
	}
	return err
}

// withoutDuplicates leaves one input for each path. It fails if two differ, or one differs from a resource file, since either choice might be wrong.
func (r *Run) withoutDuplicates(inputs []wire.TaskOutput) (distinct []wire.TaskOutput, _ error) {
	root, err := os.OpenRoot(filepath.Join(r.dir, "wd"))
	if err != nil {
		return nil, fetching.explain(err, "Its working directory could not be opened")
	}
	defer root.Close()
	byName := map[string]wire.TaskOutput{}
	for _, input := range inputs {
		other, taken := byName[input.Name]
		if taken && other.SHA256 != input.SHA256 {
			return nil, unusable("Tasks %s and %s both made a file named %q, with different contents. "+
				"Give each its own path, for example with $%s.", other.Task, input.Task, input.Name, wire.KeyVariable)
		}
		byName[input.Name] = input
		if sum, exists := hashIn(root, input.Name); exists && sum != input.SHA256 {
			return nil, unusable("%q is both one of its own files and an output of task %s. Give one of them another path.", input.Name, input.Task)
		} else if !exists && !taken {
			distinct = append(distinct, input)
		}
	}
	return distinct, nil
}

func hashIn(root *os.Root, name string) (sum string, exists bool) {
	file, err := root.Open(name)
	if err != nil {
		return "", false
	}
	defer file.Close()
	hash := sha256.New()
	_, _ = io.Copy(hash, file) // A folder, or a file that cannot be read, then matches no input but an empty one.
	return hex.EncodeToString(hash.Sum(nil)), true
}

func unusable(format string, args ...any) error {
	return &taskFailure{FailureInfo: wire.FailureInfo{Category: wire.UserError, Code: wire.InputsUnusable, Message: fmt.Sprintf(format, args...)}}
}

func (r *Run) fetchInput(ctx context.Context, input wire.OutputBlob) error {
	content, err := r.node.containerOf(wire.BlobID{Storage: r.Storage, Container: input.Container}, r.id).open(ctx, input.Name)
	if err != nil {
		return err
	}
	defer content.Close()
	hash := sha256.New()
	if err := r.save(io.TeeReader(content, hash), input.Name, ""); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != input.SHA256 {
		return errOtherContent
	}
	return nil
}
