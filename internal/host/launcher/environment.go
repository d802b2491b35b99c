package launcher

import (
	"os"
	"regexp"
	"slices"
)

var storageVariable = regexp.MustCompile(`^(AWS_\w+|AZURE_STORAGE_\w+|HOME|SSL_CERT_(FILE|DIR)|(?i:(HTTPS?|NO)_PROXY))=`)

// storageEnvironment is what the engine needs to reach buckets. It passes none of it on to the agent or to tasks.
func storageEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool { return !storageVariable.MatchString(variable) })
}
