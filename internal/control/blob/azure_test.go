//go:build clients

package blob_test

import (
	"encoding/base64"
	"maps"
	"net/url"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestAzureStorageKeepsBlobs(t *testing.T) {
	azurite := testbed.Azurite(t)
	endpoint, err := url.Parse(azurite.Endpoint)
	testbed.Must(t, err)
	at := func(container string) string {
		return "azblob://" + container + "?protocol=http&localemu=true&domain=" + endpoint.Host
	}
	account := "AZURE_STORAGE_ACCOUNT=" + azurite.Account

	t.Run("with an account key", func(t *testing.T) {
		site, container := siteWith(t, account, "AZURE_STORAGE_KEY="+azurite.Key), azurite.Container(t)
		roundTrip(t, addStorage(t, site, storageSpec(wire.LRS, at(container.Name))))
		container.Put("team/in/theirs", "theirs")
		sharing(t, site, at(container.Name+"/team"))
		if left := container.Contents(); !maps.Equal(left, map[string]string{"team/in/theirs": "theirs"}) {
			t.Errorf("left %.100q", left)
		}
		refused(t, site.AddStorage(t.Context(), storageSpec(wire.LRS, at("missing"))), wire.InvalidPropertyValue, "no such bucket or container")
	})

	t.Run("with a SAS token, and a lost container is no lost blob", func(t *testing.T) {
		container := azurite.Container(t)
		_, token, _ := strings.Cut(container.SAS, "?")
		r := addStorage(t, siteWith(t, account, "AZURE_STORAGE_SAS_TOKEN="+token), storageSpec(wire.LRS, at(container.Name)))
		ctx := client.ReportingOutages(t.Context())
		r.put("in/a", "file")
		r.put("in/a/b", "folder")
		r.lists(ctx, "in", "", "in/a", "in/a/b")
		_, err := container.Delete(ctx, nil)
		testbed.Must(t, err)
		_, err = r.Blob(ctx, r.blob("in/a"))
		refused(t, err, wire.StorageUnavailable, "no such bucket or container")
		testbed.Must(t, r.DeleteStorage(ctx, r.id, false))
	})

	t.Run("with a connection string", func(t *testing.T) {
		text := "DefaultEndpointsProtocol=http;AccountName=" + azurite.Account + ";AccountKey=" + azurite.Key + ";BlobEndpoint=" + azurite.Endpoint
		r := addStorage(t, siteWith(t, "AZURE_STORAGE_CONNECTION_STRING="+text), storageSpec(wire.LRS, at(azurite.Container(t).Name)))
		r.put("in/a", "a")
		r.holds(t.Context(), "in/a", "a")
	})

	t.Run("with the account in the URL, and its address in the environment", func(t *testing.T) {
		container := azurite.Container(t)
		_, token, _ := strings.Cut(container.SAS, "?")
		site := siteWith(t, "AZURE_STORAGE_SAS_TOKEN="+token,
			"AZURE_STORAGE_PROTOCOL=http", "AZURE_STORAGE_IS_LOCAL_EMULATOR=true", "AZURE_STORAGE_DOMAIN="+endpoint.Host)
		r := addStorage(t, site, storageSpec(wire.LRS, "azblob://"+container.Name+"?storage_account="+azurite.Account))
		r.put("in/a", "a")
		r.holds(t.Context(), "in/a", "a")
	})

	t.Run("in blocks, pages and ranges", func(t *testing.T) {
		container := azurite.Container(t)
		checkTransfers(t, openBucket(t, at(container.Name), account, "AZURE_STORAGE_KEY="+azurite.Key))
		blocks, err := container.NewBlockBlobClient("large").GetBlockList(t.Context(), blockblob.BlockListTypeCommitted, nil)
		if err != nil || len(blocks.CommittedBlocks) != 3 {
			t.Errorf("it has %d blocks (%v)", len(blocks.CommittedBlocks), err)
		}
	})

	t.Run("in the format of 0.1.0", func(t *testing.T) {
		container := azurite.Container(t)
		checkStoredFormat(t, siteWith(t, account, "AZURE_STORAGE_KEY="+azurite.Key), at(container.Name), rawContainer(t, container))
	})

	t.Run("but not with a wrong key", func(t *testing.T) {
		site := siteWith(t, account, "AZURE_STORAGE_KEY="+base64.StdEncoding.EncodeToString([]byte("wrong")))
		err := site.AddStorage(t.Context(), storageSpec(wire.LRS, at(azurite.Container(t).Name)))
		refused(t, err, wire.InvalidPropertyValue, "the service answered Auth", "AZURE_STORAGE_KEY")
	})
}

func rawContainer(t *testing.T, container *testbed.BlobContainer) rawBucket {
	put := func(key, content string, metadata map[string]string) {
		options := &blockblob.UploadBufferOptions{Metadata: map[string]*string{}}
		for name, value := range metadata {
			options.Metadata[name] = &value
		}
		_, err := container.NewBlockBlobClient(key).UploadBuffer(t.Context(), []byte(content), options)
		testbed.Must(t, err)
	}
	return rawBucket{put: put, objects: func() map[string]storedObject {
		objects := map[string]storedObject{}
		for key := range container.Contents() {
			properties, err := container.NewBlobClient(key).GetProperties(t.Context(), nil)
			testbed.Must(t, err)
			objects[key] = storedObject{*properties.ContentType, map[string]string{}}
			for name, value := range properties.Metadata {
				objects[key].metadata[strings.ToLower(name)] = *value
			}
		}
		return objects
	}}
}
