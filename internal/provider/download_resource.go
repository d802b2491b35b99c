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
	FileCount        int               `tfsdk:"file_count"`
}

var notImported = tfschema.Spelling{Parse: func(string) (string, error) {
	return "", errors.New("a download has nothing in the engine to import; apply it, and it takes up the files that it wrote before")
}}

var downloadResource = &resourceType[downloadModel]{
	name: "download",
	description: "Mirrors blobs into a local folder. It changes and removes only files that it wrote and that nobody has edited, " +
		"which it lists in a hidden file there. A file appears whole or not at all, and destroying the download leaves them all.",
	attributes: tfschema.Attributes{
		"id":                 {Type: types.StringType, Computed: true, Spelling: notImported, Description: "`LOCATION/storage/ACCOUNT/CONTAINER/PREFIX`."},
		"storage_account_id": storageIDArgument,
		"container":          {Type: types.StringType, Required: true, Description: "The container."},
		"prefix": {Type: types.StringType,
			Description: "Only the blobs whose names begin with this. Up to its last `/`, it is left out of the files' paths."},
		"directory": {Type: types.StringType, Required: true, Description: "The local folder. It is made if need be."},
		"triggers": {Type: tfschema.StringMap,
			Description: "Values whose change has it fetch in the same apply as the work, such as a task's `id` or an array's `revision`. " +
				"Without them, the next plan finds the new blobs."},
		"file_count": {Type: types.Int64Type, Computed: true, Description: "How many blobs there were when it last fetched."},
	},
	timeouts:    blobResource.timeouts,
	check:       checkDownload,
	planOffline: planDownloadID,
	plan:        planDownload,
	recomputed:  []string{"file_count"},
	create:      download,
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

func (m *downloadModel) source() string {
	return wire.BlobID{Storage: m.storage(), Container: m.Container, Name: m.Prefix}.String()
}

func (c *connection) mirror(ctx context.Context, m *downloadModel) (*workdir.Mirror, error) {
	blobs, err := c.Blobs(ctx, m.storage(), m.Container, m.Prefix)
	mirror := &workdir.Mirror{Dir: m.Directory, Source: m.source(), Blobs: map[string]wire.Blob{}}
	for _, blob := range blobs {
		mirror.Blobs[blob.Name[strings.LastIndex(m.Prefix, "/")+1:]] = blob
	}
	return mirror, err
}

func planDownloadID(_ context.Context, p offlinePlan[downloadModel]) {
	if p.changes("storage_account_id") || p.changes("container") || p.changes("prefix") {
		p.setUnknown("id")
	}
}

func planDownload(ctx context.Context, p *resourcePlan[downloadModel]) error {
	if !p.plan.Raw.Equal(p.state) {
		return nil
	}
	mirror, err := p.mirror(ctx, p.next)
	if cause := outageCause(err); cause != "" {
		p.AddWarning(outageSummary(err), cause+"\n\nThe files in "+quoted(mirror.Dir)+" are kept as they are. Plan again once it has ended.")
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
			quotedList("To fetch", todo.Fetch), quotedList("To remove", todo.Remove))
	}
	return nil
}

func warnOfSkipped(r reporter, dir string, skipped []string) {
	if len(skipped) > 0 {
		r.AddWarning(fmt.Sprintf("The download to %s leaves %s unlike storage", quoted(dir), wire.Count(len(skipped), "file")),
			abbreviate(skipped)+". To get the stored version of a file, move away what is in its place.")
	}
}

func updateDownload(ctx context.Context, c *change, m *downloadModel) error {
	prior := tfschema.Decode[downloadModel](ctx, c.Reporter, c.prior)
	if filepath.Clean(prior.Directory) == filepath.Clean(m.Directory) {
		if err := new(workdir.Mirror{Dir: m.Directory, Source: m.source()}).TakeOver(prior.source()); err != nil {
			return err
		}
	}
	return download(ctx, c, m)
}

func download(ctx context.Context, c *change, m *downloadModel) error {
	mirror, err := c.mirror(ctx, m)
	if err != nil {
		return err
	}
	done, err := mirror.Sync(ctx, func(ctx context.Context, blob wire.Blob) (io.ReadCloser, error) {
		return c.OpenBlob(ctx, wire.BlobID{Storage: m.storage(), Container: blob.Container, Name: blob.Name})
	})
	m.ID = m.source()
	m.FileCount = len(mirror.Blobs)
	warnOfSkipped(c.reporter, m.Directory, done.Skipped)
	if m.FileCount == 0 {
		c.AddWarning("The download to "+quoted(m.Directory)+" found no blob", "Nothing is under "+m.ID+
			". If tasks write there, give them wait_for_completion and put their id in triggers; otherwise check container and prefix.")
	}
	return err
}
