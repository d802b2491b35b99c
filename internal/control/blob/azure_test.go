//go:build clients

package blob_test

import (
	"encoding/base64"
	"maps"
	"net/url"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestAzureStorageKeepsBlobs(t *testing.T) {
	t.Parallel()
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
		r, ctx := addStorage(t, siteWith(t, account, "AZURE_STORAGE_SAS_TOKEN="+token), storageSpec(wire.LRS, at(container.Name))), client.ReportingOutages(t.Context())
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

	t.Run("but not with a wrong key", func(t *testing.T) {
		site := siteWith(t, account, "AZURE_STORAGE_KEY="+base64.StdEncoding.EncodeToString([]byte("wrong")))
		err := site.AddStorage(t.Context(), storageSpec(wire.LRS, at(azurite.Container(t).Name)))
		refused(t, err, wire.InvalidPropertyValue, "the service answered Auth", "AZURE_STORAGE_KEY")
	})
}
