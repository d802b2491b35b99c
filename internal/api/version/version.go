// Package version names this build.
package version

import "golang.org/x/mod/semver"

// Number is this build's semantic version. A provider restarts a bundled
// engine whose number is lower, so it rises with every release.
var Number = "0.2.0"

// Source is the provider's address in a configuration.
const Source = "terraform.local/local/batchhub"

// IsOlder reports whether one version number, such as 0.1.0, comes before another.
func IsOlder(number, than string) bool { return semver.Compare("v"+number, "v"+than) < 0 }
