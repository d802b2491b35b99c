package validate

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	// MaxInlineContent is the size, in bytes, of the largest file that a task may hold in itself.
	MaxInlineContent = 256 << 10

	maxFilesPerTask            = 1000
	maxPathLength              = 1024
	shortestCheckpointInterval = 100 * time.Millisecond
	longestCheckpointInterval  = 168 * time.Hour
)

// containerPattern is Azure's rule for container names, so that a name also fits a real bucket. Only the minimum length of 3 is left out.
var containerPattern = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)

// Container checks the name of a container.
func Container(property, name string) Problems {
	var p Problems
	p.container(property, name)
	return p
}

func (p *Problems) container(property, name string) {
	if p.required(property, name) && (len(name) > 63 || !containerPattern.MatchString(name)) {
		p.invalid(property, "%.100q cannot name a container. Use up to 63 lower-case letters, digits and single hyphens.", name)
	}
}

// StaysInside reports whether a relative path, with slashes, leads nowhere outside its folder.
func StaysInside(name string) bool {
	clean := path.Clean(name)
	return len(name) <= maxPathLength && !path.IsAbs(clean) && clean != ".." && !strings.HasPrefix(clean, "../") && !strings.ContainsRune(name, 0)
}

// webURL checks an HTTP URL. Its message never quotes the URL, whose query may hold a key.
func (p *Problems) webURL(property, text string) {
	if parsed, err := url.Parse(text); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		p.invalid(property, "A URL is not valid. It must begin with http:// or https://, and name a host.")
	}
}

func (p *Problems) resourceFiles(property string, files []wire.ResourceFile) {
	if len(files) > maxFilesPerTask {
		p.invalid(property, "There are %d resource files, and the limit is %d. Fetch a whole container instead.", len(files), maxFilesPerTask)
		return
	}
	for i := range files {
		p.resourceFile(property, &files[i])
	}
}

func (p *Problems) resourceFile(property string, file *wire.ResourceFile) {
	sources := []bool{
		file.HTTPURL != "", file.StorageContainerURL != "", file.AutoStorageContainerName != "",
		file.Extra.Content != nil, file.Extra.SHA256 != "" || file.Extra.Source != "",
	}
	isContainer, blob := file.StorageContainerURL != "" || file.AutoStorageContainerName != "", file.Extra.BlobName
	switch given := len(slices.DeleteFunc(sources, func(given bool) bool { return !given })); {
	case given != 1:
		p.invalid(property, "A resource file has %d sources. Give it exactly one: content, a local file, a URL or a container.", given)
	case !StaysInside(file.FilePath):
		p.invalid(property, "The file path %.100q leads outside the working directory. Use a relative path of up to %d bytes.",
			file.FilePath, maxPathLength)
	case !isContainer && (path.Clean(file.FilePath) == "." || strings.HasSuffix(file.FilePath, "/")):
		p.invalid(property, "A resource file needs a file path that names it, unless it is a whole container.")
	case !isContainer && file.BlobPrefix != "":
		p.invalid(property, "A blob prefix picks blobs of a container, and %.100q does not come from one. Leave it out.", file.FilePath)
	case !isContainer && blob != "":
		p.invalid(property, "A blob name picks a blob of a container, and %.100q does not come from one. Leave it out.", file.FilePath)
	case blob != "" && file.BlobPrefix != "":
		p.invalid(property, "A resource file has both the blob name %.100q and a blob prefix. Leave one out.", blob)
	case blob != "" && (!StaysInside(blob) || path.Clean(blob) == "." || strings.HasSuffix(blob, "/")):
		p.invalid(property, "%.100q cannot name a blob. Use a file's relative path of up to %d bytes, or a blob prefix for a folder.", blob, maxPathLength)
	case file.HTTPURL != "" || file.StorageContainerURL != "":
		p.webURL(property, file.HTTPURL+file.StorageContainerURL)
	case isContainer:
		p.container(property, file.AutoStorageContainerName)
	case file.Extra.Content != nil && len(*file.Extra.Content) > MaxInlineContent:
		p.invalid(property, "The content of %.100q has %d bytes, and the limit is %d. Give it as a local file.",
			file.FilePath, len(*file.Extra.Content), MaxInlineContent)
	case file.Extra.SHA256 != "" && !sha256Pattern.MatchString(file.Extra.SHA256):
		p.invalid(property, "The content of %.100q is not named by a SHA-256 in lower-case hex.", file.FilePath)
	}
	if _, err := strconv.ParseUint(file.FileMode, 8, 9); err != nil && file.FileMode != "" {
		p.invalid(property, "%.100q is not a file mode. Write it in octal, from 0000 to 0777.", file.FileMode)
	}
}

func (p *Problems) normalizeOutputFiles(property string, files []wire.OutputFile) {
	if len(files) > maxFilesPerTask {
		p.invalid(property, "There are %d output patterns, and the limit is %d.", len(files), maxFilesPerTask)
		return
	}
	for i := range files {
		file, to := &files[i], files[i].Destination.Container
		if strings.TrimSpace(file.FilePattern) == "" || len(file.FilePattern) > maxPathLength || !doublestar.ValidatePattern(file.FilePattern) {
			p.invalid(property, "%.100q is not a file pattern. Use a path with *, **, ? or [a-z] in it.", file.FilePattern)
		}
		switch {
		case (to.URL == "") == (to.Extra.Name == ""):
			p.invalid(property, "The files of %.100q need one destination: a container's name, or its URL.", file.FilePattern)
		case to.URL != "":
			p.webURL(property, to.URL)
		case len(to.UploadHeaders) > 0:
			p.invalid(property, "Upload headers are sent only to a container's URL. Leave them out.")
		default:
			p.container(property, to.Extra.Name)
		}
		if !StaysInside(to.Path) {
			p.invalid(property, "The path %.100q leads outside its container. Use a relative one.", to.Path)
		}
		normalizeEnum(p, property, &file.UploadOptions.UploadCondition, wire.OnSuccess, wire.OnFailure, wire.OnCompletion)
	}
}

func (p *Problems) checkpoint(checkpoint *wire.Checkpoint) {
	if checkpoint != nil {
		p.container("batchhub.checkpoint.container", checkpoint.Container)
		p.durationOrUnlimited("batchhub.checkpoint.interval", checkpoint.Interval, shortestCheckpointInterval, longestCheckpointInterval)
	}
}
