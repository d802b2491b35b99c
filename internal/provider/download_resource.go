package provider

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/workdir"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

type downloadModel struct {
	ID               string            `tfsdk:"id"`
	StorageAccountID string            `tfsdk:"storage_account_id"`
	Container        string            `tfsdk:"container"`
	Prefix           string            `tfsdk:"prefix"`
	Directory        string            `tfsdk:"directory"`
	Triggers         map[string]string `tfsdk:"triggers"`
	InputsFrom       []string          `tfsdk:"inputs_from"`
	FileCount        int               `tfsdk:"file_count"`
}

var notImported = tfschema.Spelling{Parse: func(string) (string, error) {
	return "", errors.New("a download has nothing in the engine to import; apply it, and it takes up the files that it wrote before")
}}

var downloadResource = &resourceType[downloadModel]{
	name: "download",
	description: "Mirrors the results of tasks, or the blobs of a container, into a local folder. " +
		"It changes and removes only files that it wrote and that nobody has edited, " +
		"which it lists in a hidden file there. A file appears whole or not at all, and destroying the download leaves them all.",
	attributes: tfschema.Attributes{
		"id": {Type: types.StringType, Computed: true, Spelling: notImported,
			Description: "`LOCATION/storage/ACCOUNT/CONTAINER/PREFIX`, or with `inputs_from` `results/HASH`."},
		"inputs_from": {Type: tfschema.StringList, Spelling: resultsSpelling, KeepEmpty: true,
			Description: "The `results` of tasks and arrays. The apply waits for that work, and fetches exactly the files that it uploaded, " +
				"under their blob names. `container` and `prefix` then narrow them down."},
		"storage_account_id": {Type: types.StringType, Spelling: storageID,
			Description: "The id of the storage account. It is required without `inputs_from`."},
		"container": {Type: types.StringType, Description: "The container. It is required without `inputs_from`."},
		"prefix": {Type: types.StringType,
			Description: "Only the blobs whose names begin with this. Up to its last `/`, it is left out of the files' paths."},
		"directory": {Type: types.StringType, Required: true, Description: "The local folder. It is made if need be."},
		"triggers": {Type: tfschema.StringMap,
			Description: "Values whose change has it fetch in the same apply as the work, such as a task's `id`. " +
				"Without them or `inputs_from`, the next plan finds the new blobs."},
		"file_count": {Type: types.Int64Type, Computed: true, Description: "How many blobs there were when it last fetched."},
	},
	role:            wire.Viewer,
	timeouts:        workTimeouts,
	requiredWithout: map[string]string{"storage_account_id": "inputs_from", "container": "inputs_from"},
	check:           checkDownload,
	planOffline:     planDownloadID,
	plan:            planDownload,
	recomputed:      []string{"file_count"},
	create:          download,
	// The plan compares, since it alone knows the arguments as they are now.
	read:   func(context.Context, *connection, *downloadModel) error { return nil },
	update: updateDownload,
	delete: func(context.Context, *change, *downloadModel) error { return nil },
}

func checkDownload(m *downloadModel) validate.Problems {
	problems := validate.Container("container", m.Container)
	if m.Directory == "" {
		problems = append(problems, invalid("directory", "The folder needs a name. For the one where Terraform runs, write \".\"."))
	}
	if strings.HasPrefix(m.Prefix, "/") || strings.HasPrefix(m.Prefix, "./") || strings.Contains(m.Prefix, "*") {
		problems = append(problems,
			invalid("prefix", "%.100q is not how a blob's name begins. Write it like results/, with no slash first and no wildcard.", m.Prefix))
	}
	return problems
}

func (m *downloadModel) storage() wire.StorageID {
	return ignoreError(wire.ParseStorageID(m.StorageAccountID))
}

// source names what the download mirrors. Downloads that share a folder must have different ones.
func (m *downloadModel) source() string {
	if m.InputsFrom == nil {
		return wire.BlobID{Storage: m.storage(), Container: m.Container, Name: m.Prefix}.String()
	}
	ids := sortedSet(mapSlice(m.producers(), func(from wire.Results) string { return wire.Fold(from.ID()) }))
	return "results/" + workdir.Sum(strings.Join(append(ids, m.Container, m.Prefix), "\n"))[:workdir.ShortestKey]
}

// pathOf gives the path in the folder of a blob that has the prefix.
func (m *downloadModel) pathOf(blob string) string { return blob[strings.LastIndex(m.Prefix, "/")+1:] }

func (c *connection) mirror(ctx context.Context, m *downloadModel) (*workdir.Mirror, error) {
	if m.InputsFrom != nil {
		mirror, _, err := c.resultsMirror(ctx, m)
		return mirror, err
	}
	blobs, err := c.Blobs(ctx, m.storage(), m.Container, m.Prefix)
	mirror := &workdir.Mirror{Dir: m.Directory, Source: m.source(), Blobs: map[string]wire.Blob{}}
	for _, blob := range blobs {
		mirror.Blobs[m.pathOf(blob.Name)] = blob
	}
	return mirror, err
}

func planDownloadID(_ context.Context, p offlinePlan[downloadModel]) {
	if p.changes("storage_account_id") || p.changes("container") || p.changes("prefix") || p.changes("inputs_from") {
		p.setUnknown("id")
	}
}

func planDownload(ctx context.Context, p *resourcePlan[downloadModel]) error {
	if p.destroys() {
		return nil
	}
	if !p.plan.Raw.Equal(p.state) {
		return warnOfAwaitedResults(ctx, p)
	}
	mirror, err := p.mirror(ctx, p.next)
	if err == nil && mirror == nil {
		p.planUpdate()
		return warnOfAwaitedResults(ctx, p)
	}
	if cause := outageCause(err); cause != "" {
		p.AddWarning(outageSummary(err), cause+"\n\nThe files in "+quoted(p.next.Directory)+" are kept as they are. Plan again once it has ended.")
	}
	if err != nil {
		return err
	}
	todo, err := mirror.Compare(ctx)
	if p.addFileError("directory", err) {
		return nil
	}
	if len(todo.Fetch)+len(todo.Remove) == 0 {
		warnOfSkipped(p.reporter, mirror.Dir, todo.Skipped)
		return nil
	}
	p.planUpdate()
	// Work that is still to end may bring back what is missing now.
	if !p.planned.awaitsUploadsTo(p.next.Container) {
		p.warn(fmt.Sprintf("The download to %s will fetch %s and remove %d", quoted(mirror.Dir), wire.Count(len(todo.Fetch), "file"), len(todo.Remove)),
			quotedList("To fetch", todo.Fetch), quotedList("To remove", todo.Remove), p.planned.describeLosses(p.next.InputsFrom))
	}
	return nil
}

func warnOfAwaitedResults(ctx context.Context, p *resourcePlan[downloadModel]) error {
	upstream, err := p.describeUpstream(ctx, p.plannedProducers("inputs_from"), true)
	if upstream != "" {
		p.warn("The download to "+quoted(p.next.Directory)+" will have tasks run again", upstream)
	}
	return err
}

func warnOfSkipped(r reporter, dir string, skipped []string) {
	if len(skipped) > 0 {
		r.AddWarning(fmt.Sprintf("The download to %s leaves %s unlike storage", quoted(dir), wire.Count(len(skipped), "file")),
			abbreviate(skipped)+". To get the stored version of a file, move away what is in its place.")
	}
}

func updateDownload(ctx context.Context, c *change, m *downloadModel) error {
	prior := tfschema.Decode[downloadModel](c.Reporter, c.prior)
	if filepath.Clean(prior.Directory) == filepath.Clean(m.Directory) {
		if err := new(workdir.Mirror{Dir: m.Directory, Source: m.source()}).TakeOver(prior.source()); err != nil {
			return err
		}
		m.ID, c.saveOnError = m.source(), m.source() != prior.source() // The state must name the source that now owns the files.
	}
	return download(ctx, c, m)
}

// sourceOfFiles gives what a download is to mirror, and the way to read it.
func (c *connection) sourceOfFiles(ctx context.Context, m *downloadModel) (*workdir.Mirror, workdir.Opener, error) {
	if m.InputsFrom != nil {
		mirror, files, err := c.intactResults(ctx, m)
		return mirror, func(ctx context.Context, blob wire.Blob) (io.ReadCloser, error) {
			return c.openResult(ctx, files[m.pathOf(blob.Name)])
		}, err
	}
	mirror, err := c.mirror(ctx, m)
	return mirror, func(ctx context.Context, blob wire.Blob) (io.ReadCloser, error) {
		return c.OpenBlob(ctx, wire.BlobID{Storage: m.storage(), Container: blob.Container, Name: blob.Name})
	}, err
}

func download(ctx context.Context, c *change, m *downloadModel) error {
	mirror, open, err := c.sourceOfFiles(ctx, m)
	if err != nil {
		return err
	}
	done, err := mirror.Sync(ctx, open)
	m.ID = m.source()
	m.FileCount = len(mirror.Blobs)
	warnOfSkipped(c.reporter, m.Directory, done.Skipped)
	if m.FileCount == 0 && len(m.InputsFrom) > 0 {
		c.AddWarning("The download to "+quoted(m.Directory)+" found no file",
			"The work in inputs_from uploaded none to a named container, or none that container and prefix let through. Check its output_files.")
	} else if m.FileCount == 0 && m.InputsFrom == nil {
		c.AddWarning("The download to "+quoted(m.Directory)+" found no blob", "Nothing is under "+m.ID+
			". If tasks write there, put their results in inputs_from; otherwise check container and prefix.")
	}
	return err
}
