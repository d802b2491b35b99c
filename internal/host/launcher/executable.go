package launcher

import (
	"io"
	"os"
	"path/filepath"

	"github.com/batchhub/terraform-provider-batchhub/internal/host/workdir"
)

// CopyExecutable puts a copy of a program in place in one step, so that an
// older copy that is running is not disturbed. It skips one that is up to date.
func CopyExecutable(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	original, err := source.Stat()
	if err != nil {
		return err
	}
	if existing, err := os.Stat(to); err == nil && existing.Size() == original.Size() && existing.ModTime().Equal(original.ModTime()) {
		return nil
	}

	if err := os.MkdirAll(filepath.Dir(to), 0o750); err != nil {
		return err
	}
	err = workdir.Replace(to, 0o755, func(copied io.Writer) error {
		_, err := io.Copy(copied, source)
		return err
	})
	if err != nil {
		return err
	}
	return os.Chtimes(to, original.ModTime(), original.ModTime())
}
