package batch

import (
	"io/fs"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// maxPartLength is what file systems allow in one name.
const maxPartLength = 255

// CheckBlobName checks the name of a blob. One that passes is also a path that stays inside its folder.
func CheckBlobName(property, name string) Problems {
	var p Problems
	switch {
	case name == "":
		p.required(property, name)
	case len(name) > maxPathLength || slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return len(part) > maxPartLength }):
		p.invalid(property, "The blob name %.100q is too long. Use up to %d bytes, and up to %d between slashes.", name, maxPathLength, maxPartLength)
	case name == "." || !fs.ValidPath(name) || strings.ContainsFunc(name, unicode.IsControl):
		p.invalid(property, "%.100q cannot name a blob. Use UTF-8 with no control character, no slash at either end, and no part that is empty, \".\" or \"..\".", name)
	}
	return p
}

// CheckSHA256 checks the hash that names a file's content.
func CheckSHA256(property, sha string) Problems {
	var p Problems
	if !sha256Pattern.MatchString(sha) {
		p.invalid(property, "%.100q is not a SHA-256 in lower-case hex.", sha)
	}
	return p
}

// bucketParameters are what each kind of URL may set. None of them is a secret, since the URL is shown and stored.
var bucketParameters = map[string][]string{
	"file":   nil,
	"azblob": {"storage_account", "domain", "protocol", "localemu"},
	"s3": {
		"region", "profile", "endpoint", "use_path_style", "hostname_immutable", "ssetype", "kmskeyid",
		"request_checksum_calculation", "response_checksum_validation",
	},
}

// bucketURL never quotes the URL, in which a user may have put a key.
func (p *Problems) bucketURL(text string) {
	const forms = "Write it like s3://bucket, azblob://container or file:///folder."
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme == "" || parsed.Opaque != "" || parsed.Fragment != "" {
		p.invalid("url", "This is not the URL of a bucket. "+forms)
		return
	}
	allowed, known := bucketParameters[parsed.Scheme]
	query, err := url.ParseQuery(parsed.RawQuery)
	unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(query)), func(name string) bool { return slices.Contains(allowed, name) })
	folder := strings.Trim(parsed.Path, "/")
	switch {
	case !known:
		p.invalid("url", "No storage is reached by %.20s://. "+forms, parsed.Scheme)
	case parsed.User != nil || query.Has("sig") || strings.ContainsAny(query.Get("endpoint"), "@?"):
		p.invalid("url", "The URL holds credentials, and it is shown and stored in the clear. Give those to the engine in its environment.")
	case parsed.Scheme == "file" && (parsed.Host != "" || folder == "" || parsed.RawQuery != ""):
		p.invalid("url", "A folder's URL is file:// and an absolute path, with no parameters, like file:///srv/results.")
	case parsed.Scheme != "file" && (parsed.Host == "" || folder != "" && len(CheckBlobName("", folder)) > 0):
		p.invalid("url", "The URL must name a bucket, and may add a folder in it, like %s://name/folder.", parsed.Scheme)
	case err != nil:
		p.invalid("url", "The URL's parameters cannot be read. Write them as NAME=VALUE, joined by &.")
	case len(unknown) > 0:
		p.invalid("url", "The URL's parameter %.30q is not supported. With %s:// there are: %s.", unknown[0], parsed.Scheme, strings.Join(allowed, ", "))
	}
}
