// Package version names this build.
package version

// Number is this build's semantic version. A provider restarts a bundled
// engine whose number is lower, so it rises with every release.
var Number = "0.2.0"

// Source is the provider's address in a configuration.
const Source = "terraform.local/local/batchhub"
