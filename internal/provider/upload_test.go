package provider

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/workdir"
)

func TestSmallFilesAreBundledWithinTheLimitOfARequest(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	files := func(count, size int) []workdir.File {
		file := workdir.File{Path: filepath.Join(dir, fmt.Sprint(size))}
		if err := os.WriteFile(file.Path, make([]byte, size), 0o600); err != nil {
			t.Fatal(err)
		}
		return slices.Repeat([]workdir.File{file}, count)
	}
	const fullest = bundleBytes / wire.SmallContentsLimit
	all := slices.Concat(files(wire.SmallContentsLimit+1, fullest), files(1, largestBundled+1), []workdir.File{{Path: dir}}, files(9, largestBundled))
	lengths := mapSlice(bundleSmall(all), func(bundle []workdir.File) int { return len(bundle) })
	if want := []int{wire.SmallContentsLimit, 1, 1, 8, 2}; !slices.Equal(lengths, want) {
		t.Errorf("the bundles have %v files, want %v", lengths, want)
	}
	request := wire.SmallContents{BySHA256: map[string][]byte{}}
	for i := range wire.SmallContentsLimit {
		request.BySHA256[workdir.Sum(fmt.Sprint(i))] = make([]byte, fullest+1)
	}
	if size := len(ignoreError(json.Marshal(request))); size > wire.BodyLimit {
		t.Errorf("the fullest bundle takes %d bytes", size)
	}
}

func TestABundleIsNotSentIfOneOfItsFilesHasChanged(t *testing.T) {
	t.Parallel()
	file := workdir.File{Path: filepath.Join(t.TempDir(), "input"), SHA256: workdir.Sum("planned")}
	if err := os.WriteFile(file.Path, []byte("edited"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := new(connection).sendBundle(t.Context(), wire.AccountID{}, []workdir.File{file})
	if !strings.Contains(fmt.Sprint(err), `input" has changed since the plan`) {
		t.Errorf("got %v", err)
	}
}
