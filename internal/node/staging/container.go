package staging

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	azure "github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

var errUnlinked = &transferError{cause: noContainer, text: "the account links no storage account"}

// container holds blobs. Each method makes one try, and gives errors that are classified.
type container interface {
	String() string
	list(ctx context.Context, prefix string) ([]string, error)
	open(ctx context.Context, name string) (io.ReadCloser, error)
	// put gives the SHA-256 of what it stored, if the container works that out.
	put(ctx context.Context, name string, file *os.File, headers []wire.NameValue) (sha256 string, err error)
}

// container opens the container that a task names. Unless run is 0, that refuses writes once the run has been superseded,
// and serves nothing out of date.
func (s *Service) container(named wire.Container, storage wire.StorageID, run int64) (container, error) {
	if named.URL == "" {
		if storage == (wire.StorageID{}) {
			return nil, errUnlinked
		}
		return linkedContainer{s.engine, storage, named.Extra.Name, run}, nil
	}
	blobs, err := azure.NewClientWithNoCredential(named.URL, &azure.ClientOptions{ClientOptions: policy.ClientOptions{
		Transport: s.web, Retry: policy.RetryOptions{MaxRetries: -1}, Telemetry: policy.TelemetryOptions{Disabled: true},
	}})
	if err != nil {
		return nil, errors.New("its URL is not valid")
	}
	return sasContainer{blobs, s.engine, run}, nil
}

// linkedContainer is in the account's storage account, which the engine serves.
type linkedContainer struct {
	engine  *client.Client
	storage wire.StorageID
	name    string
	run     int64
}

func (s *Service) containerOf(id wire.BlobID, run int64) linkedContainer {
	return linkedContainer{s.engine, id.Storage, id.Container, run}
}

func (c linkedContainer) String() string { return "container " + c.name }

func (c linkedContainer) blob(name string) wire.BlobID {
	return wire.BlobID{Storage: c.storage, Container: c.name, Name: name}
}

func (c linkedContainer) fenced(ctx context.Context) context.Context {
	if c.run == 0 {
		return ctx
	}
	return client.ForRun(ctx, c.run)
}

// list reports a container without any blob as missing, since a container exists only through its blobs.
func (c linkedContainer) list(ctx context.Context, prefix string) ([]string, error) {
	blobs, err := c.engine.Blobs(c.fenced(ctx), c.storage, c.name, prefix)
	switch {
	case err != nil:
		return nil, fromEngine(err)
	case len(blobs) == 0 && prefix == "":
		return nil, &transferError{cause: noContainer, text: "storage account " + c.storage.String() + " has no blob in it"}
	case len(blobs) == 0:
		_, err := c.list(ctx, "")
		return nil, err
	}
	names := make([]string, len(blobs))
	for i := range blobs {
		names[i] = blobs[i].Name
	}
	return names, nil
}

func (c linkedContainer) open(ctx context.Context, name string) (io.ReadCloser, error) {
	content, err := c.engine.OpenBlob(c.fenced(ctx), c.blob(name))
	if err != nil {
		return nil, fromEngine(err)
	}
	return classifyingReader{content, fromEngine}, nil
}

func (c linkedContainer) put(ctx context.Context, name string, file *os.File, _ []wire.NameValue) (string, error) {
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	// A log may grow while it is sent.
	stored, err := c.engine.PutBlob(c.fenced(ctx), c.blob(name), io.NewSectionReader(file, 0, info.Size()))
	if err != nil {
		return "", fromEngine(err)
	}
	return stored.SHA256, nil
}

func (c linkedContainer) remove(ctx context.Context, name string) error {
	return fromEngine(c.engine.DeleteBlob(c.fenced(ctx), c.blob(name)))
}

// sasContainer is in Azure's Blob Storage, or in something that speaks like it.
type sasContainer struct {
	blobs  *azure.Client
	engine *client.Client
	run    int64
}

func (c sasContainer) String() string { return withoutSecrets(c.blobs.URL()) }

func (c sasContainer) list(ctx context.Context, prefix string) ([]string, error) {
	options := &azure.ListBlobsFlatOptions{Include: azure.ListBlobsInclude{Metadata: true}}
	if prefix != "" {
		options.Prefix = &prefix
	}
	var names []string
	for pages := c.blobs.NewListBlobsFlatPager(options); pages.More(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, asMissingContainer(fromWeb(err))
		}
		if page.Segment == nil {
			return nil, errors.New("the server does not answer as Blob Storage does")
		}
		for _, item := range page.Segment.BlobItems {
			// Folders are listed as empty blobs, marked in one of two ways.
			if item.Name != nil && !strings.HasSuffix(*item.Name, "/") && item.Metadata["hdi_isfolder"] == nil {
				names = append(names, *item.Name)
			}
		}
	}
	return names, nil
}

// asMissingContainer turns a missing blob into a missing container, for a call in which nothing else can be missing.
func asMissingContainer(err error) error {
	if causeOf(err) == noBlob {
		return &transferError{cause: noContainer, text: err.Error()}
	}
	return err
}

func (c sasContainer) open(ctx context.Context, name string) (io.ReadCloser, error) {
	download, err := c.blobs.NewBlobClient(name).DownloadStream(ctx, nil)
	if err != nil {
		return nil, fromWeb(err)
	}
	return classifyingReader{download.Body, fromWeb}, nil
}

func (c sasContainer) put(ctx context.Context, name string, file *os.File, headers []wire.NameValue) (string, error) {
	// This storage knows nothing of runs, so the engine is asked first.
	if c.run != 0 {
		if err := c.engine.ConfirmRun(ctx, c.run); err != nil {
			return "", fromEngine(err)
		}
	}
	properties, rest := splitHeaders(headers)
	_, err := c.blobs.NewBlockBlobClient(name).UploadFile(policy.WithHTTPHeader(ctx, rest), file,
		&blockblob.UploadFileOptions{HTTPHeaders: properties, Concurrency: transfersAtOnce})
	return "", asMissingContainer(fromWeb(err))
}

// splitHeaders picks out those that describe the content. As plain headers they would be lost on a blob that is sent in blocks.
func splitHeaders(headers []wire.NameValue) (*blob.HTTPHeaders, http.Header) {
	properties, rest := &blob.HTTPHeaders{}, http.Header{}
	fields := map[string]**string{
		"content-type": &properties.BlobContentType, "content-encoding": &properties.BlobContentEncoding,
		"content-language":    &properties.BlobContentLanguage,
		"content-disposition": &properties.BlobContentDisposition, "cache-control": &properties.BlobCacheControl,
	}
	for _, header := range headers {
		if field := fields[strings.TrimPrefix(strings.ToLower(header.Name), "x-ms-blob-")]; field != nil {
			*field = &header.Value
		} else {
			rest.Add(header.Name, header.Value)
		}
	}
	return properties, rest
}
