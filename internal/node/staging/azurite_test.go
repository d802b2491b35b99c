//go:build clients

package staging_test

import (
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestContainersBySASURL(t *testing.T) {
	t.Parallel()
	azure := testbed.Azurite(t)
	testbed.Share(t, map[string]func(*testing.T, *testbed.Tenant){
		"odd names make the round trip": func(t *testing.T, a *testbed.Tenant) {
			in, out := azure.Container(t), azure.Container(t)
			for name, content := range oddNames {
				in.Put("set #1/"+name, content)
			}
			in.Put("one é+%#", "single")
			spec := writing("t", "cat one", testbed.Output("set #1/**", out.SAS, ""))
			spec.ResourceFiles = []wire.ResourceFile{
				{StorageContainerURL: in.ReadOnlySAS, BlobPrefix: "set #"}, {HTTPURL: in.BlobSAS("one é+%#"), FilePath: "one"},
			}
			wantStdout(t, a.WithJob(1, 1).Complete(spec), "single")
			wantBlobs(t, out.Contents(), oddNames)
		},
		"upload headers reach the blob": func(t *testing.T, a *testbed.Tenant) {
			out := azure.Container(t)
			output := testbed.Output("../stdout.txt", out.SAS, "log")
			output.Destination.Container.UploadHeaders = wire.NameValues(map[string]string{
				"Content-Type": "text/csv", "x-ms-meta-owner": "me", "x-ms-blob-cache-control": "no-store",
			})
			wantStdout(t, a.WithJob(1, 1).Complete(writing("t", "echo hi", output)), "hi\n")
			got, err := out.NewBlobClient("log").GetProperties(t.Context(), nil)
			testbed.Must(t, err)
			if *got.ContentType != "text/csv" || *got.CacheControl != "no-store" || len(got.Metadata) != 1 {
				t.Errorf("the blob has %s, %s, %v", *got.ContentType, *got.CacheControl, got.Metadata)
			}
		},
		"a refusal has its code, and never the SAS": func(t *testing.T, a *testbed.Tenant) {
			c, gone := azure.Container(t), azure.Container(t)
			_, err := gone.Delete(t.Context(), nil)
			testbed.Must(t, err)
			a.WithJob(1, 1)
			wantFailure(t, a.Complete(reading("a", "true", wire.ResourceFile{StorageContainerURL: gone.SAS})), wire.ResourceContainerNotFound, gone.Name)
			wantFailure(t, a.Complete(reading("b", "true", wire.ResourceFile{StorageContainerURL: strings.Replace(c.SAS, "sig=", "sig=x", 1)})),
				wire.BlobAccessDenied)
			wantFailure(t, a.Complete(reading("c", "true", wire.ResourceFile{HTTPURL: c.BlobSAS("absent"), FilePath: "f"})), wire.BlobNotFound)
			wantFailure(t, a.Complete(writing("d", "touch f", testbed.Output("f", c.ReadOnlySAS, ""))), wire.FileUploadAccessDenied, "allows writing")
			wantFailure(t, a.Complete(writing("e", "touch f", testbed.Output("f", gone.SAS, ""))), wire.FileUploadContainerNotFound, gone.Name)
			c.Put("a/../../climbs", "")
			wantFailure(t, a.Complete(reading("f", "true", wire.ResourceFile{StorageContainerURL: c.SAS})), wire.BlobDownloadMiscError, "leads outside")
		},
		"a node saves its logs": func(t *testing.T, a *testbed.Tenant) {
			c, route := azure.Container(t), a.WithJob(1, 1).Complete(testbed.TaskSpec("t", "echo hi")).NodeInfo.NodeURL+"/uploadbatchservicelogs"
			body := func(url string) string { return `{"startTime":"2020-01-01T00:00:00Z","containerUrl":"` + url + `"}` }
			dir := a.REST.Post(route, body(c.SAS)).Is(200).Has("numberOfFilesUploaded=3").At("virtualDirectoryName")
			testbed.Contains(t, c.Contents()[dir+"/workitems/work/job-1/t/stdout.txt"], "hi")
			testbed.Contains(t, c.Contents()[dir+"/agent.log"], "job-1/t succeeded")
			a.REST.Post(route, body(c.ReadOnlySAS)).Refuses(400, "InvalidPropertyValue", "403 Forbidden")
		},
	})
}
