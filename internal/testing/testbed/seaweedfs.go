//go:build clients

package testbed

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/smithy-go/encoding/httpbinding"
)

// seaweedIdentities makes SeaweedFS check signatures. With no identity, it accepts any request.
const seaweedIdentities = `{"identities": [{"name": "testbed", "actions": ["Admin"], "credentials": [{"accessKey": %q, "secretKey": %q}]}]}`

// S3Domain is the domain under which an S3Service expects a bucket's name, in a request that has it in the host.
const S3Domain = "s3.localhost"

// S3Service is a real S3 server with one pair of keys.
// SeaweedFS warms up for 15 seconds, during which a second bucket or a multipart upload has to wait. So tests share one bucket.
type S3Service struct {
	Endpoint, Bucket, AccessKey, SecretKey string

	server  *Process
	folders atomic.Int64
}

// SeaweedFS starts an S3Service on loopback, which ends with the test. It needs weed on PATH.
func SeaweedFS(tb testing.TB) *S3Service {
	tb.Helper()
	program, err := exec.LookPath("weed")
	Must(tb, err)
	dir, port := TempDir(tb), FreePort(tb)
	s := &S3Service{Endpoint: fmt.Sprint("http://127.0.0.1:", port), Bucket: "results", AccessKey: rand.Text(), SecretKey: rand.Text()}
	identities := filepath.Join(dir, "identities.json")
	Must(tb, os.WriteFile(identities, fmt.Appendf(nil, seaweedIdentities, s.AccessKey, s.SecretKey), 0o600))
	args := []string{
		"-logtostderr", "server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.metrics.address=", "-metricsPort=0",
		"-master.raftHashicorp", "-master.electionTimeout=100ms", "-master.heartbeatInterval=50ms",
		"-master.volumeSizeLimitMB=256", "-volume.max=1000", "-volume.minFreeSpace=0",
		"-filer", "-filer.localSocket=filer.sock",
		"-s3", fmt.Sprint("-s3.port=", port), "-s3.domainName=" + S3Domain, "-s3.config=" + identities,
		"-s3.localSocket=s3.sock", "-s3.iam=false", "-s3.port.iceberg=0",
	}
	for _, flag := range []string{"master.port", "volume.port", "filer.port"} {
		args = append(args, fmt.Sprintf("-%s=%d", flag, FreePort(tb)))
	}
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		port := FreePort(tb)
		args = append(args, fmt.Sprintf("-%s.port.grpc=%d", part, port))
		// Each part also listens on a socket, which no flag moves and a kill leaves behind.
		tb.Cleanup(func() { _ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, port)) })
	}
	// It would take a user's AWS keys as another identity, and read settings from their home.
	environment := []string{"HOME=" + dir, "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY="}
	s.server = Start(tb, dir, environment, program, args...)
	Eventually(tb, "SeaweedFS stores an object", func() bool {
		if s.server.Ended() {
			tb.Fatalf("SeaweedFS has ended:\n%s", s.server.Output())
		}
		_, _, _ = s.request(tb, http.MethodPut, "", "", nil, "") // This makes the bucket. If it fails, so does the next.
		_, _, err := s.request(tb, http.MethodPut, "/ready", "", nil, "ready")
		return err == nil
	})
	return s
}

func (s *S3Service) request(tb testing.TB, method, path, query string, header http.Header, body string) (http.Header, []byte, error) {
	tb.Helper()
	address := s.Endpoint + "/" + s.Bucket + httpbinding.EscapePath(path, false) + query
	request, err := http.NewRequestWithContext(tb.Context(), method, address, strings.NewReader(body))
	Must(tb, err)
	if header != nil {
		request.Header = header.Clone()
	}
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(body)))
	request.Header.Set("X-Amz-Content-Sha256", hash)
	signer := v4.NewSigner(func(options *v4.SignerOptions) { options.DisableURIPathEscaping = true })
	keys := aws.Credentials{AccessKeyID: s.AccessKey, SecretAccessKey: s.SecretKey}
	Must(tb, signer.SignHTTP(tb.Context(), keys, request, hash, "s3", "test", time.Now()))
	direct := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := direct.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s %s", method, path, response.Status, answer)
	}
	return response.Header, answer, err
}

// S3Folder is one test's part of the bucket. Its methods go around batchhub, and take keys within the folder as they are stored.
type S3Folder struct {
	tb      testing.TB
	service *S3Service
	Name    string
}

// Folder gives an empty folder with a name of its own. Failures are tb's.
func (s *S3Service) Folder(tb testing.TB) *S3Folder {
	return &S3Folder{tb: tb, service: s, Name: fmt.Sprint("folder", s.folders.Add(1))}
}

// Put stores an object with metadata.
func (f *S3Folder) Put(key, content string, metadata map[string]string) {
	f.tb.Helper()
	header := http.Header{}
	for name, value := range metadata {
		header.Set("X-Amz-Meta-"+name, value)
	}
	_, _, err := f.service.request(f.tb, http.MethodPut, "/"+f.Name+"/"+key, "", header, content)
	Must(f.tb, err)
}

// Header gives an object's properties.
func (f *S3Folder) Header(key string) http.Header {
	f.tb.Helper()
	header, _, err := f.service.request(f.tb, http.MethodHead, "/"+f.Name+"/"+key, "", nil, "")
	Must(f.tb, err)
	return header
}

// Keys lists the first thousand objects.
func (f *S3Folder) Keys() []string {
	f.tb.Helper()
	return f.list("?list-type=2")
}

// UnfinishedUploads lists the keys of the multipart uploads that have been neither completed nor aborted.
func (f *S3Folder) UnfinishedUploads() []string {
	f.tb.Helper()
	return f.list("?uploads")
}

func (f *S3Folder) list(query string) (keys []string) {
	f.tb.Helper()
	_, answer, err := f.service.request(f.tb, http.MethodGet, "", query+"&prefix="+f.Name+"/", nil, "")
	Must(f.tb, err)
	var listing struct {
		Objects []string `xml:"Contents>Key"`
		Uploads []string `xml:"Upload>Key"`
	}
	Must(f.tb, xml.Unmarshal(answer, &listing))
	for _, key := range append(listing.Objects, listing.Uploads...) {
		keys = append(keys, strings.TrimPrefix(key, f.Name+"/"))
	}
	return keys
}
