//go:build clients

package testbed

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
)

var azuriteListens = regexp.MustCompile(`successfully listens on (http://127\.0\.0\.1:\d+)\s`)

// NodeModules is where "make test-clients" has installed the npm packages. Give it to node as NODE_PATH.
func NodeModules(tb testing.TB) string {
	tb.Helper()
	dir := filepath.Join(Root(), ".build", "npm", "node_modules")
	if _, err := os.Stat(dir); err != nil {
		tb.Fatalf("the npm packages are missing; run \"make npm\": %v", err)
	}
	return dir
}

// BlobService is an emulator of Azure's Blob Storage, with one account.
type BlobService struct {
	// Endpoint ends with the account's name.
	Endpoint, Account, Key string

	client     *azblob.Client
	containers atomic.Int64
}

// Azurite starts a BlobService on loopback, which ends with the test.
func Azurite(tb testing.TB) *BlobService {
	tb.Helper()
	s := &BlobService{Account: "testbed", Key: base64.StdEncoding.EncodeToString([]byte(rand.Text()))}
	server := Start(tb, TempDir(tb), []string{"AZURITE_ACCOUNTS=" + s.Account + ":" + s.Key},
		"node", filepath.Join(NodeModules(tb), "azurite", "dist", "src", "blob", "main.js"),
		"--disableTelemetry", "--blobHost", "127.0.0.1", "--blobPort", "0", "--inMemoryPersistence", "--skipApiVersionCheck", "--silent")
	Eventually(tb, "Azurite listens", func() bool { return server.Ended() || azuriteListens.MatchString(server.Output()) })
	if server.Ended() {
		tb.Fatalf("Azurite did not start:\n%s", server.Output())
	}
	s.Endpoint = azuriteListens.FindStringSubmatch(server.Output())[1] + "/" + s.Account
	credential, err := azblob.NewSharedKeyCredential(s.Account, s.Key)
	Must(tb, err)
	direct := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	options := &azblob.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: direct}}
	s.client, err = azblob.NewClientWithSharedKeyCredential(s.Endpoint, credential, options)
	Must(tb, err)
	return s
}

// BlobContainer is one container of a BlobService.
type BlobContainer struct {
	*container.Client
	tb   testing.TB
	Name string
	// SAS is its URL with permission to read, list, write and delete. ReadOnlySAS permits only the first two.
	SAS, ReadOnlySAS string
}

// Container makes an empty container with a name of its own. Failures are tb's.
func (s *BlobService) Container(tb testing.TB) *BlobContainer {
	tb.Helper()
	c := &BlobContainer{tb: tb, Name: fmt.Sprint("container", s.containers.Add(1))}
	c.Client = s.client.ServiceClient().NewContainerClient(c.Name)
	_, err := c.Create(tb.Context(), nil)
	Must(tb, err)
	expiry := time.Now().Add(time.Hour)
	c.SAS, err = c.GetSASURL(sas.ContainerPermissions{Read: true, List: true, Create: true, Write: true, Delete: true}, expiry, nil)
	Must(tb, err)
	c.ReadOnlySAS, err = c.GetSASURL(sas.ContainerPermissions{Read: true, List: true}, expiry, nil)
	Must(tb, err)
	return c
}

// BlobSAS is a URL with permission to read one blob.
func (c *BlobContainer) BlobSAS(name string) string {
	c.tb.Helper()
	url, err := c.NewBlobClient(name).GetSASURL(sas.BlobPermissions{Read: true}, time.Now().Add(time.Hour), nil)
	Must(c.tb, err)
	return url
}

// Put stores a blob.
func (c *BlobContainer) Put(name, content string) {
	c.tb.Helper()
	_, err := c.NewBlockBlobClient(name).UploadBuffer(c.tb.Context(), []byte(content), nil)
	Must(c.tb, err)
}

// Contents reads every blob.
func (c *BlobContainer) Contents() map[string]string {
	c.tb.Helper()
	contents := map[string]string{}
	for pager := c.NewListBlobsFlatPager(nil); pager.More(); {
		page, err := pager.NextPage(c.tb.Context())
		Must(c.tb, err)
		for _, item := range page.Segment.BlobItems {
			download, err := c.NewBlobClient(*item.Name).DownloadStream(c.tb.Context(), nil)
			Must(c.tb, err)
			content, err := io.ReadAll(download.Body)
			Must(c.tb, err)
			Must(c.tb, download.Body.Close())
			contents[*item.Name] = string(content)
		}
	}
	return contents
}
