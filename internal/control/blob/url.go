package blob

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	cloud "gocloud.dev/blob"
	_ "gocloud.dev/blob/azureblob" // It registers azblob://.
	_ "gocloud.dev/blob/s3blob"    // It registers s3://.
)

const restart = ` The engine reads its environment when it starts: run "batchhub stop", and start it again from a shell that has the right variables.`

// openURL reaches nothing yet. The URL has passed validate.NormalizeStorage.
func openURL(text, owner, work string) backend {
	parsed, _ := url.Parse(text)
	if parsed.Scheme == "file" {
		return &folder{base: parsed.Path, work: work}
	}
	return &bucket{url: parsed, owner: owner, work: work}
}

// dial takes only credentials that the user has named. Left to themselves, the
// drivers would ask the cloud's metadata service, and act as whoever that offers.
func dial(ctx context.Context, address *url.URL) (*cloud.Bucket, error) {
	named := cmp.Or(os.Getenv("AWS_PROFILE"), address.Query().Get("profile")) != "" || isSet("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
	if address.Scheme == "azblob" {
		named = isSet("AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_KEY") || isSet("AZURE_STORAGE_SAS_TOKEN") || isSet("AZURE_STORAGE_CONNECTION_STRING")
	}
	if !named {
		return nil, errors.New("the engine has no credentials for it")
	}
	opened, err := cloud.OpenBucket(ctx, address.String())
	if err != nil {
		return nil, err
	}
	if err := checkAWSIdentity(opened); err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	if folder := strings.Trim(address.Path, "/"); folder != "" { // The drivers ignore a path.
		opened = cloud.PrefixedBucket(opened, folder+"/")
	}
	return opened, nil
}

func isSet(names ...string) bool {
	for _, name := range names {
		if os.Getenv(name) == "" {
			return false
		}
	}
	return true
}

// remedy says what to look at when a storage account's data cannot be reached.
func remedy(text string) string {
	switch scheme, _, _ := strings.Cut(strings.ToLower(text), ":"); scheme {
	case "azblob":
		return "Check that the container exists, and that AZURE_STORAGE_ACCOUNT with AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN, " +
			"or else AZURE_STORAGE_CONNECTION_STRING, may read, write, list and delete in it." + restart
	case "s3":
		return "Check that the bucket exists in the URL's region, and that AWS_ACCESS_KEY_ID with AWS_SECRET_ACCESS_KEY, " +
			"or else AWS_PROFILE, may read, write, list and delete in it." + restart
	default:
		return "Check that the folder exists, and that the engine's user may write to it."
	}
}

// within reports whether a folder is dir or lies under it, through whatever links.
func within(dir, folder string) bool {
	resolve := func(name string) string {
		resolved, _ := filepath.EvalSymlinks(name) // One that does not exist is taken as written.
		return cmp.Or(resolved, name)
	}
	relative, err := filepath.Rel(resolve(dir), resolve(folder))
	return err == nil && filepath.IsLocal(relative)
}
