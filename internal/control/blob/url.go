package blob

import (
	"cmp"
	"net/url"
	"path/filepath"
	"strings"
)

const restartHint = ` The engine reads its environment when it starts: ` +
	`run "batchhub stop", and start it again from a shell that has the right variables.`

// openURL gives the backend for a URL that has passed validate.NormalizeStorage. It does no I/O.
func openURL(text, owner, workPrefix string) backend {
	parsed, _ := url.Parse(text)
	if parsed.Scheme == "file" {
		return &folder{base: parsed.Path, workPrefix: workPrefix}
	}
	return &bucket{url: parsed, owner: owner, workPrefix: workPrefix}
}

// troubleshootingHint says what to check when a storage account's data cannot be reached.
func troubleshootingHint(text string) string {
	switch scheme, _, _ := strings.Cut(strings.ToLower(text), ":"); scheme {
	case "azblob":
		return "Check that the container exists, and that AZURE_STORAGE_ACCOUNT with AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN, " +
			"or else AZURE_STORAGE_CONNECTION_STRING, may read, write, list and delete in it." + restartHint
	case "s3":
		return "Check that the bucket exists in the URL's region, and that AWS_ACCESS_KEY_ID with AWS_SECRET_ACCESS_KEY, " +
			"or else AWS_PROFILE, may read, write, list and delete in it." + restartHint
	default:
		return "Check that the folder exists, and that the engine's user may write to it."
	}
}

// within reports whether a folder is dir or lies under it, once links are resolved.
func within(dir, folder string) bool {
	resolve := func(name string) string {
		resolved, _ := filepath.EvalSymlinks(name) // A path that does not exist is taken as written.
		return cmp.Or(resolved, name)
	}
	relative, err := filepath.Rel(resolve(dir), resolve(folder))
	return err == nil && filepath.IsLocal(relative)
}
