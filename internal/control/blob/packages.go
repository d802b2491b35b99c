package blob

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

func (s *Service) packageStorage(ctx context.Context, id wire.PackageID) (wire.StorageID, error) {
	if err := firstProblem(validate.Package(&wire.Package{Name: id.Name, Version: id.Version})); err != nil {
		return wire.StorageID{}, err
	}
	return engine.Get(ctx, rules(s.config.Engine), func(state operations) (wire.StorageID, error) { return state.PackageStorage(id.Account) })
}

// PutZip stores a zip, which PutPackage can then refer to. It is spooled to disk first, since checking a zip means reading its end.
func (s *Service) PutZip(ctx context.Context, who Caller, id wire.PackageID, upload Upload) error {
	storage, err := s.packageStorage(ctx, id)
	if err != nil {
		return err
	}
	if record, err := s.record(ctx, storage); err == nil && refusesWrites(record) && !who.PastFaults {
		return errOutage(record, "")
	}
	return s.withSpooled(ctx, id.Account, upload, func(root *os.Root, name string) error {
		file, err := root.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		if _, err := zip.NewReader(file, info.Size()); err != nil {
			return wire.Errorf(wire.InvalidPropertyValue,
				"The content of package %s is not a zip (%v). Give a zip file, or a folder.", id.Name, err).About("source")
		}
		_, err = s.Put(ctx, who, wire.PackageBlob(storage, id, upload.SHA256), Upload{file, upload.SHA256})
		return err
	})
}

// PutPackage records a package whose zip has been stored. If spec has no SHA-256, the package keeps its current zip.
func (s *Service) PutPackage(ctx context.Context, id wire.PackageID, spec wire.Package) error {
	spec.Name, spec.Version = cmp.Or(spec.Name, id.Name), cmp.Or(spec.Version, id.Version)
	if !strings.EqualFold(spec.Name, id.Name) || !strings.EqualFold(spec.Version, id.Version) {
		return wire.Errorf(wire.InvalidPropertyValue,
			"A package's name and version cannot change, and the body names %.100s %.100s.", spec.Name, spec.Version).About("name")
	}
	storage, err := s.packageStorage(ctx, id)
	if err != nil {
		return err
	}
	st, _, err := s.findStore(ctx, storage)
	if err != nil {
		return err
	}
	spec.SHA256 = cmp.Or(spec.SHA256, s.packageRecord(id).SHA256)
	noZip := wire.Errorf(wire.InvalidPropertyValue,
		"Storage account %s holds no such zip of package %s %s. Send the zip too.", storage, id.Name, id.Version).About("source")
	if len(validate.SHA256("sha256", spec.SHA256)) > 0 {
		return noZip
	}
	key := keyOf(s.packageRecord(id).ZipFor(storage, id, spec.SHA256))
	return st.guard(key, noCheck)(func() error {
		if _, err := st.backend.stat(ctx, key); errors.Is(err, errMissing) {
			return noZip
		} else if err != nil {
			return st.clientError(err)
		}
		return rules(s.config.Engine).Do(ctx, func(state operations) error { return state.PutPackage(id.Account, spec) })
	})
}

// packageRecord gives the zero value for a package that does not exist.
func (s *Service) packageRecord(id wire.PackageID) wire.Package {
	return engine.Peek(rules(s.config.Engine), func(state operations) wire.Package {
		spec, _ := state.Package(id)
		return spec
	})
}

// DeletePackage removes a package's record, and then its zips. A retry that finds no record still removes the zips.
func (s *Service) DeletePackage(ctx context.Context, id wire.PackageID) error {
	zip := s.packageRecord(id).Blob
	storage := zip.Storage
	if storage == (wire.StorageID{}) {
		storage, _ = s.packageStorage(ctx, id) // An account with no storage account has no zips.
	}
	deletion := rules(s.config.Engine).Do(ctx, func(state operations) error { return state.DeletePackage(id) })
	if deletion != nil && !wire.IsNotFound(deletion) {
		return deletion
	}
	st, _, err := s.findStore(ctx, storage)
	// The zip's recorded folder differs from the usual one if a restore has moved the account.
	for _, held := range []wire.BlobID{wire.PackageBlob(storage, id, ""), zip} {
		if err == nil && held.Name != "" {
			err = s.sweepZips(ctx, st, path.Dir(keyOf(held))+"/", time.Now().Add(gracePeriod))
		}
	}
	if wire.IsNotFound(err) {
		return deletion
	}
	return cmp.Or(err, deletion)
}

// staleZip reports whether a key is a zip that no package refers to, because it was replaced or its account was deleted.
func (s *Service) staleZip(storage wire.StorageID, key string) bool {
	parts := strings.Split(key, "/")
	if len(parts) != 6 || parts[0] != wire.PackageContainer || path.Ext(key) != ".zip" {
		return false
	}
	zip := wire.BlobID{Storage: storage, Container: parts[0], Name: path.Join(parts[1:]...)}
	return !engine.Peek(rules(s.config.Engine), func(state operations) bool { return state.IsPackageZip(zip, parts[3], parts[4]) })
}

// sweepZips deletes the stale zips of the packages that have had no upload since a time.
// Soon after an upload, a node may still be about to download the previous zip.
func (s *Service) sweepZips(ctx context.Context, st *store, prefix string, before time.Time) error {
	var zips []string
	recent := map[string]bool{}
	err := forEachObject(ctx, st.backend, prefix, func(o object) error {
		if o.owned {
			zips = append(zips, o.key)
			recent[path.Dir(o.key)] = recent[path.Dir(o.key)] || o.modified.After(before)
		}
		return nil
	})
	if err != nil && !isNotExist(err) {
		return st.clientError(err)
	}
	for _, key := range zips {
		if recent[path.Dir(key)] || !s.staleZip(st.id, key) {
			continue
		}
		err := s.remove(ctx, st, key, func() error {
			if !s.staleZip(st.id, key) {
				return errChanged(st.id)
			}
			return s.checkNoBackup()
		})
		if err != nil {
			return err
		}
	}
	return nil
}
