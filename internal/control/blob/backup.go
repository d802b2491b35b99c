package blob

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// Preserve holds back the deletions that follow from a change of records, until release is called.
// A backup that reads the records after this finds the bytes that they name.
func (s *Service) Preserve() (release func()) {
	s.backups.Add(1)
	return func() { s.backups.Add(-1) }
}

// mayDelete is asked once the records no longer name the bytes, so that no backup can begin in between.
func (s *Service) mayDelete() error {
	if s.backups.Load() > 0 {
		return wire.Errorf(wire.ServerBusy, "A backup is being taken, and stored data is deleted only once that has ended.").RetryAfter(1)
	}
	return nil
}

// EachFile visits the blobs and uploaded files that are in a data directory, by their paths there.
// Each is whole, as a write replaces its file. Hashes and GRS copies are left out, since an engine makes them again.
func EachFile(dir datadir.Dir, held batch.Holdings, visit func(name string, file *os.File) error) error {
	var folders []string
	for _, spec := range held.Storages {
		if spec.URL == "" {
			folders = append(folders, path.Join(filepath.Base(dir.Storage()), spec.Location, spec.Name))
		}
	}
	for _, id := range held.Accounts {
		folders = append(folders, path.Join(filepath.Base(dir.Contents()), id.Location, id.Name))
	}
	for _, folder := range folders {
		if err := eachFileUnder(dir, folder, visit); err != nil {
			return err
		}
	}
	return nil
}

func eachFileUnder(dir datadir.Dir, folder string, visit func(name string, file *os.File) error) error {
	root, err := os.OpenRoot(filepath.Join(string(dir), folder))
	if absent(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer root.Close()
	return walk(root, "", "", "", func(key string) error {
		var file *os.File
		_, err := find(root, key)
		if err == nil {
			file, err = root.Open(key)
		}
		if errors.Is(err, errMissing) || absent(err) {
			return nil
		} else if err != nil {
			return err
		}
		defer file.Close()
		if name := folder + "/" + key; IsFileName(name) {
			return visit(name, file)
		}
		return nil
	})
}

// IsFileName reports whether EachFile could give a name. Its second part is then a location.
func IsFileName(name string) bool {
	parts := strings.SplitN(name, "/", 4)
	if len(parts) < 4 || !wire.ValidID(parts[1]) || !wire.ValidID(parts[2]) {
		return false
	}
	switch dir := datadir.Dir(""); parts[0] {
	case dir.Storage():
		_, isBlob := present(object{key: parts[3]}, "")
		return isBlob
	case dir.Contents():
		return len(validate.SHA256("", parts[3])) == 0
	}
	return false
}
