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

// Preserve stops the engine from deleting content that no record refers to any more, until release is called.
// A backup that reads the records after this call will still find all the content that they refer to.
func (s *Service) Preserve() (release func()) {
	s.backups.Add(1)
	return func() { s.backups.Add(-1) }
}

// checkNoBackup fails while a backup is being taken. Call it after seeing that no record refers to the content:
// a backup that begins later will not want that content.
func (s *Service) checkNoBackup() error {
	if s.backups.Load() > 0 {
		return wire.Errorf(wire.ServerBusy, "A backup is being taken, and stored data is deleted only once that has ended.").RetryAfter(1)
	}
	return nil
}

// EachFile visits the blobs and uploaded files in a data directory, named by their paths in it.
// None is half written, since a write replaces the whole file. It leaves out hashes and GRS copies, which an engine rebuilds.
func EachFile(dir datadir.Dir, held batch.BackupOwners, visit func(name string, file *os.File) error) error {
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
	if isNotExist(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer root.Close()
	return walk(root, "", "", "", func(key string) error {
		var file *os.File
		_, err := findFile(root, key)
		if err == nil {
			file, err = root.Open(key)
		}
		if errors.Is(err, errMissing) || isNotExist(err) {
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

// IsFileName reports whether a name is one that EachFile could give. If so, its second segment is a location.
func IsFileName(name string) bool {
	parts := strings.SplitN(name, "/", 4)
	if len(parts) < 4 || !wire.ValidID(parts[1]) || !wire.ValidID(parts[2]) {
		return false
	}
	dir := datadir.Dir("")
	switch parts[0] {
	case dir.Storage():
		_, isBlob := toBlob(object{key: parts[3]}, "")
		return isBlob
	case dir.Contents():
		return len(validate.SHA256("", parts[3])) == 0
	}
	return false
}
