package validate

import (
	"regexp"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const maxPackageReferences = 10

var versionPattern = regexp.MustCompile(`^[A-Za-z0-9_-][A-Za-z0-9._-]{0,63}$`)

// Package checks a package's name and version.
func Package(spec *wire.Package) Problems {
	var p Problems
	p.id("name", spec.Name)
	if p.required("version", spec.Version) {
		p.version("version", spec.Version)
	}
	return p
}

// UploadedPackage also checks the hash of a package's content.
func UploadedPackage(spec *wire.Package) Problems {
	p := Package(spec)
	if !sha256Pattern.MatchString(spec.SHA256) {
		p.invalid("sha256", "This is not a SHA-256 in lower-case hex.")
	}
	return p
}

func (p *Problems) version(property, version string) {
	if !versionPattern.MatchString(version) {
		p.invalid(property, "%.100q is not a valid version. Use 1 to 64 letters, digits, hyphens, underscores and dots, and no dot first.", version)
	}
}

func (p *Problems) packages(property string, references []wire.PackageReference) {
	if len(references) > maxPackageReferences {
		p.invalid(property, "There are %d packages, and the limit is %d.", len(references), maxPackageReferences)
		return
	}
	for _, reference := range references {
		p.id(property, reference.Name())
		if reference.Version != "" {
			p.version(property, reference.Version)
		}
	}
}
