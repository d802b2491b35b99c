package cloud

import (
	"fmt"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// This makes no request. Each case is a URL and variables, and gives the container's address or a refusal.
func TestAnAzureURLNamesItsContainerOrIsRefused(t *testing.T) {
	const (
		key        = " AZURE_STORAGE_ACCOUNT=team AZURE_STORAGE_KEY=a2V5"
		sas        = " AZURE_STORAGE_SAS_TOKEN=sv=1&sig=a%2Bb"
		connection = " AZURE_STORAGE_CONNECTION_STRING=DefaultEndpointsProtocol=https;" +
			"AccountName=other;AccountKey=a2V5;EndpointSuffix=core.usgovcloudapi.net"
		emulator = "azblob://results?protocol=http&localemu=true&domain="
	)
	for given, want := range map[string]string{
		"azblob://results/folder" + key:                            "https://team.blob.core.windows.net/results",
		"azblob://results?domain=Blob.Core.ChinaCloudAPI.cn" + key: "https://team.blob.core.chinacloudapi.cn/results",
		"azblob://results?storage_account=mine" + sas:              "https://mine.blob.core.windows.net/results?sv=1&sig=a%2Bb",
		"azblob://results" + connection:                            "https://other.blob.core.usgovcloudapi.net/results",
		"azblob://results" + connection + key:                      "https://team.blob.core.windows.net/results",
		"azblob://results" + connection + sas:                      "https://other.blob.core.windows.net/results?sv=1&sig=a%2Bb",
		emulator + "127.0.0.1:10000" + key:                         "http://127.0.0.1:10000/team/results",
		emulator + "localhost" + key:                               "http://localhost/team/results",
		emulator + "[::1]:10000" + key:                             "http://[::1]:10000/team/results",

		"azblob://results AZURE_STORAGE_DOMAIN=blob.core.usgovcloudapi.net" + key: "https://team.blob.core.usgovcloudapi.net/results",

		"azblob://results AZURE_STORAGE_ACCOUNT=team":                "has no credentials",
		"azblob://results AZURE_STORAGE_KEY=a2V5":                    "has no credentials",
		"azblob://results" + sas:                                     "must name the account",
		"azblob://results?storage_account=storage.invalid/" + sas:    "must name the account",
		"azblob://results?storage_account=a&storage_account=b" + sas: "more than once",
		"azblob://results?domain=storage.invalid" + key:              "domain must be one of",
		"azblob://results?protocol=http" + key:                       "protocol must be https",
		"azblob://results?localemu=maybe" + key:                      "true or false",
		"azblob://results?localemu=true&domain=127.0.0.1" + key:      "localemu needs protocol=http",
		emulator + "storage.invalid" + key:                           "a domain on loopback",
		emulator + "storage.invalid/.localhost" + key:                "a domain on loopback",
		emulator + "127.0.0.1@storage.invalid" + key:                 "a domain on loopback",
	} {
		t.Run(given, func(t *testing.T) {
			fields := strings.Fields(given)
			bucket, err := open(t, fields[0], fields[1:]...)
			if !strings.HasPrefix(want, "http") {
				testbed.Contains(t, fmt.Sprint(err), want)
				return
			}
			testbed.Must(t, err)
			if got := bucket.service.(azure).client.URL(); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}
