package batch

import (
	"cmp"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

const maxPackageVersions = 40

// applicationPackage is one version of an application.
type applicationPackage struct {
	entity
	Account int64        `json:"account"`
	Spec    wire.Package `json:"spec"`
}

func packageKey(name, version string) string { return wire.Fold(name + "/" + version) }

func (a *account) linkPackage(p *applicationPackage) {
	a.packages[packageKey(p.Spec.Name, p.Spec.Version)] = p
}

func (a *account) versionsOf(name string) []*applicationPackage {
	return slices.DeleteFunc(inOrder(a.packages), func(p *applicationPackage) bool { return !strings.EqualFold(p.Spec.Name, name) })
}

func (s *State) applicationPackage(id wire.PackageID) (*account, *applicationPackage, error) {
	a, err := s.account(id.Account)
	if err != nil {
		return nil, nil, err
	}
	if p := a.packages[packageKey(id.Name, id.Version)]; p != nil {
		return a, p, nil
	}
	return a, nil, wire.Errorf(wire.ApplicationNotFound, "Application %s has no version %s in account %s.", id.Name, id.Version, id.Account)
}

// PackageStorage gives the storage account in which an account keeps its packages.
func (s *State) PackageStorage(id wire.AccountID) (wire.StorageID, error) {
	a, err := s.writableAccount(id)
	if err != nil {
		return wire.StorageID{}, err
	}
	if a.Spec.StorageAccountID == "" {
		return wire.StorageID{}, validate.ErrNoStorage(id, "Application packages")
	}
	_, err = s.storage(a.storageID())
	return a.storageID(), err
}

// PutPackage records a package whose zip is in storage. Tasks that start afterwards get the new content.
// A call with a creation id cannot replace a package that was made with another.
func (s *State) PutPackage(id wire.AccountID, spec wire.Package) error {
	problems := validate.UploadedPackage(&spec)
	storage, err := s.PackageStorage(id)
	if err = cmp.Or(problems.First(), err); err != nil {
		return err
	}
	packageID := wire.PackageID{Account: id, Name: spec.Name, Version: spec.Version}
	a, p, _ := s.applicationPackage(packageID) // The account exists, and the package need not.
	versions := a.versionsOf(spec.Name)
	switch {
	case p != nil && spec.CreationID != "" && spec.CreationID != p.Spec.CreationID:
		return wire.Errorf(wire.PackageExists, "Application %s has a version %s already.", spec.Name, spec.Version).About("version")
	case p != nil:
		spec.CreationID = p.Spec.CreationID
	case len(versions) >= maxPackageVersions:
		return wire.Errorf(wire.InvalidPropertyValue,
			"Application %s is at the limit of %d versions. Delete one.", spec.Name, maxPackageVersions).About("version")
	default:
		p = &applicationPackage{entity: entity{Serial: s.nextSerial()}, Account: a.Serial}
	}
	for _, other := range versions {
		if spec.Default && other.Spec.Default {
			other.Spec.Default = false
			s.save(other)
		}
	}
	spec.Blob = p.Spec.ZipFor(storage, packageID, spec.SHA256)
	p.Spec = spec
	a.linkPackage(p)
	s.save(p)
	s.withdrawAllBacklogs(a)
	s.retryAllPackages(a)
	return nil
}

// IsPackageZip reports whether a blob is the zip of a package.
// It searches every account, since the blob's name does not identify the account once a restore has moved that.
func (s *State) IsPackageZip(zip wire.BlobID, name, version string) bool {
	for _, a := range s.accounts {
		if p := a.packages[packageKey(name, version)]; p != nil && p.Spec.Blob == zip {
			return true
		}
	}
	return false
}

func (s *State) retryAllPackages(a *account) {
	for _, p := range inOrder(a.pools) {
		s.retryPackages(p)
	}
}

// retryPackages reboots the nodes on which a package failed to install. Call it after a change that may have fixed the cause.
func (s *State) retryPackages(p *pool) {
	for _, n := range inOrder(p.nodes) {
		if n.Error != nil && n.Error.Code == wire.ApplicationPackageError {
			s.beginBoot(n, wire.NodeStarting)
		}
	}
}

// DeletePackage removes a package's record. Nodes that installed it at boot keep it.
func (s *State) DeletePackage(id wire.PackageID) error {
	a, p, err := s.applicationPackage(id)
	if err == nil {
		delete(a.packages, packageKey(id.Name, id.Version))
		s.erase(p)
		s.withdrawAllBacklogs(a)
	}
	return err
}

// Package reads a package.
func (s *State) Package(id wire.PackageID) (wire.Package, error) {
	_, p, err := s.applicationPackage(id)
	if err != nil {
		return wire.Package{}, err
	}
	return p.Spec, nil
}

// Application lists the versions of one application.
func (s *State) Application(id wire.AccountID, name string) (wire.Application, error) {
	a, err := s.account(id)
	if err != nil {
		return wire.Application{}, err
	}
	if versions := a.versionsOf(name); len(versions) > 0 {
		return applicationView(versions), nil
	}
	return wire.Application{}, wire.Errorf(wire.ApplicationNotFound, "Application %s does not exist in account %s.", name, id)
}

// Applications lists an account's applications.
func (s *State) Applications(id wire.AccountID, page Page) ([]wire.Application, error) {
	a, err := s.account(id)
	if err != nil {
		return nil, err
	}
	byName := map[string][]*applicationPackage{}
	for _, p := range inOrder(a.packages) {
		byName[wire.Fold(p.Spec.Name)] = append(byName[wire.Fold(p.Spec.Name)], p)
	}
	return pageOf(byName, page, applicationView), nil
}

func applicationView(versions []*applicationPackage) wire.Application {
	view := wire.Application{ID: versions[0].Spec.Name, DisplayName: versions[0].Spec.Name}
	for _, p := range versions {
		view.Versions = append(view.Versions, p.Spec.Version)
	}
	return view
}

// resolvePackages finds the package for each reference. For a package that has been deleted, it falls back on the installed copy.
func (a *account) resolvePackages(references []wire.PackageReference, installed []agentwire.Install) ([]agentwire.Install, *wire.Error) {
	var installs []agentwire.Install
	for _, reference := range references {
		versions := a.versionsOf(reference.Name())
		current := slices.IndexFunc(versions, func(p *applicationPackage) bool {
			return strings.EqualFold(p.Spec.Version, reference.Version) || reference.Version == "" && p.Spec.Default
		})
		kept := slices.IndexFunc(installed, func(install agentwire.Install) bool { return install.Variable == reference.Variable() })
		switch {
		case current >= 0:
			installs = append(installs, agentwire.Install{Package: versions[current].Spec, Variable: reference.Variable()})
		case kept >= 0:
			installs = append(installs, installed[kept])
		default:
			return nil, wire.Errorf(wire.InvalidApplicationPackageReferences, "Account %s has no %s version of application %s. Upload it, or name another.",
				a.Spec.ID(), cmp.Or(reference.Version, "default"), reference.Name()).About("applicationPackageReferences")
		}
	}
	return installs, nil
}
