package cloud

import (
	"context"
	"io"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
)

// azure is one container of Azure Blob Storage.
type azure struct{ client *container.Client }

func (a azure) stat(ctx context.Context, key string) (Properties, error) {
	got, err := a.client.NewBlobClient(key).GetProperties(ctx, nil)
	return Properties{valueOf(got.ContentLength), valueOf(got.LastModified), string(valueOf(got.ETag)), azureMetadata(got.Metadata)}, err
}

func (a azure) download(ctx context.Context, key string, offset int64) (io.ReadCloser, Properties, error) {
	got, err := a.client.NewBlobClient(key).DownloadStream(ctx, &blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: offset}})
	return got.Body, Properties{valueOf(got.ContentLength), valueOf(got.LastModified), string(valueOf(got.ETag)), azureMetadata(got.Metadata)}, err
}

// upload has nothing to abort when it fails: Azure discards uncommitted blocks by itself.
func (a azure) upload(ctx context.Context, key string, body io.Reader, metadata map[string]string) error {
	options := &blockblob.UploadStreamOptions{
		BlockSize: partSize, Concurrency: partsAtOnce,
		HTTPHeaders: &blob.HTTPHeaders{BlobContentType: new(contentType)}, Metadata: map[string]*string{},
	}
	for name, value := range metadata {
		options.Metadata[name] = &value
	}
	_, err := a.client.NewBlockBlobClient(key).UploadStream(ctx, body, options)
	return err
}

func (a azure) list(ctx context.Context, prefix, token string, limit int32) (keys []string, next string, err error) {
	options := &container.ListBlobsFlatOptions{Prefix: &prefix, MaxResults: &limit}
	if token != "" {
		options.Marker = &token
	}
	page, err := a.client.NewListBlobsFlatPager(options).NextPage(ctx)
	for _, item := range valueOf(page.Segment).BlobItems {
		keys = append(keys, valueOf(item.Name))
	}
	return keys, valueOf(page.NextMarker), err
}

func (a azure) remove(ctx context.Context, key string) error {
	_, err := a.client.NewBlobClient(key).Delete(ctx, nil)
	return err
}

func azureMetadata(received map[string]*string) map[string]string {
	metadata := map[string]string{}
	for name, value := range received {
		metadata[strings.ToLower(name)] = valueOf(value)
	}
	return metadata
}

// valueOf gives the zero value for nil.
func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
