package cloud

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// mockS3 records requests and accepts them all, except those that its test answers. It speaks TLS, with a certificate of its own.
type mockS3 struct {
	*httptest.Server
	mu       sync.Mutex
	requests []*http.Request
}

// newMockS3 lets answer, unless that is nil, see each request first and report whether it has answered.
func newMockS3(t *testing.T, answer func(w http.ResponseWriter, r *http.Request) bool) *mockS3 {
	m := &mockS3{}
	m.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		m.mu.Lock()
		m.requests = append(m.requests, r)
		m.mu.Unlock()
		if answer != nil && answer(w, r) {
			return
		}
		w.Header().Set("ETag", "etag"+r.URL.Query().Get("partNumber"))
		w.Header().Set(crc32Header, r.Header.Get(crc32Header))
		if r.Method == http.MethodPost {
			_, _ = io.WriteString(w, "<Result><UploadId>upload</UploadId></Result>")
		}
	}))
	t.Cleanup(m.Close)
	return m
}

// open gives a bucket that retries without pausing, and connects to the mock whatever host it names.
func (m *mockS3) open(t *testing.T, parameters string, variables ...string) *Bucket {
	t.Helper()
	authority := tempFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: m.Certificate().Raw})))
	bucket, err := open(t, "s3://results?region=test&endpoint=https://s3.localhost"+parameters, append(variables, "AWS_CA_BUNDLE="+authority)...)
	testbed.Must(t, err)
	config := &bucket.service.(*s3).config
	retryer := retry.AddWithMaxBackoffDelay(config.Retryer(), time.Nanosecond)
	config.Retryer = func() aws.Retryer { return retryer }
	config.HTTPClient = config.HTTPClient.(*awshttp.BuildableClient).WithTransportOptions(func(transport *http.Transport) {
		transport.Proxy, transport.TLSClientConfig.ServerName = nil, "127.0.0.1"
		transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, m.Listener.Addr().String())
		}
	})
	return bucket
}

// take gives the requests that have come since it was last called.
func (m *mockS3) take() (requests []*http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	requests, m.requests = m.requests, nil
	return requests
}

func upload(ctx context.Context, bucket *Bucket, key string, content []byte) error {
	_, err := bucket.Upload(ctx, key, bytes.NewReader(content), nil, func(commit func() error) error { return commit() })
	return err
}

func download(ctx context.Context, bucket *Bucket, key string) (string, error) {
	reader, err := bucket.Download(ctx, key)
	if err != nil {
		return "", err
	}
	defer reader.Close()
	var text strings.Builder
	_, err = io.CopyN(&text, reader, reader.Size) // This is how http.ServeContent reads.
	return text.String(), err
}

func hasHeaders(t *testing.T, r *http.Request, want map[string]string) {
	t.Helper()
	for name, value := range want {
		if got := r.Header.Get(name); got != value {
			t.Errorf("%s %s has %s: %q, want %q", r.Method, r.URL, name, got, value)
		}
	}
}

func TestARequestNamesTheBucketInItsHostAndCarriesTheSessionToken(t *testing.T) {
	mock := newMockS3(t, nil)
	testbed.Must(t, upload(t.Context(), mock.open(t, "", "AWS_SESSION_TOKEN=token"), "a b+c%é/~*", []byte("hi")))
	request := mock.take()[0]
	if got := request.Host + request.RequestURI; got != "results.s3.localhost/a%20b%2Bc%25%C3%A9/~%2A" {
		t.Errorf("it went to %s", got)
	}
	hasHeaders(t, request, map[string]string{"X-Amz-Security-Token": "token", "X-Amz-Content-Sha256": "UNSIGNED-PAYLOAD"})
	testbed.Contains(t, request.Header.Get("Authorization"), "Credential=key/", "/test/s3/aws4_request", "x-amz-security-token")
}

func TestAProfileAssumesItsRole(t *testing.T) {
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `<Response><%[1]sResult><Credentials><AccessKeyId>%[1]s</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
			<SessionToken>assumed</SessionToken><Expiration>2200-01-01T00:00:00Z</Expiration></Credentials></%[1]sResult></Response>`,
			map[bool]string{false: "AssumeRole", true: "AssumeRoleWithWebIdentity"}[r.FormValue("WebIdentityToken") == "identity"])
	}))
	defer sts.Close()
	const role = "role_arn = arn:aws:iam::000000000000:role/writer\n"
	profiles := tempFile(t, "[profile keys]\naws_access_key_id = key\naws_secret_access_key = secret\n"+
		"[profile AssumeRole]\nsource_profile = keys\n"+role+
		"[profile AssumeRoleWithWebIdentity]\nweb_identity_token_file = "+tempFile(t, "identity")+"\n"+role)
	mock := newMockS3(t, nil)
	for _, profile := range []string{"AssumeRole", "AssumeRoleWithWebIdentity"} {
		_, err := mock.open(t, "&profile="+profile, "AWS_CONFIG_FILE="+profiles, "AWS_ENDPOINT_URL_STS="+sts.URL).Stat(t.Context(), "a")
		testbed.Must(t, err)
		request := mock.take()[0]
		hasHeaders(t, request, map[string]string{"X-Amz-Security-Token": "assumed"})
		testbed.Contains(t, request.Header.Get("Authorization"), "Credential="+profile+"/")
	}
}

func TestUploadsAskForEncryptionAndCarryChecksums(t *testing.T) {
	mock := newMockS3(t, nil)
	bucket := mock.open(t, "&ssetype=AWS:KMS&kmskeyid=alias/team")
	testbed.Must(t, upload(t.Context(), bucket, "small", []byte("hi")))
	testbed.Must(t, upload(t.Context(), bucket, "large", bytes.Repeat([]byte("x"), multipartThreshold)))
	requests := mock.take()
	if len(requests) != 5 {
		t.Fatalf("there were %d requests", len(requests))
	}
	small, create, part, complete := requests[0], requests[1], requests[2], requests[4]
	for _, request := range []*http.Request{small, create} {
		hasHeaders(t, request, map[string]string{
			"X-Amz-Server-Side-Encryption": "aws:kms", "X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id": "alias/team",
		})
	}
	hasHeaders(t, small, map[string]string{crc32Header: "2JMqrA=="})
	hasHeaders(t, create, map[string]string{"X-Amz-Checksum-Algorithm": "CRC32"})
	hasHeaders(t, part, map[string]string{crc32Header: "MIHo9w==", "X-Amz-Server-Side-Encryption": ""})
	list, _ := io.ReadAll(complete.Body)
	testbed.Contains(t, string(list), `<CompleteMultipartUpload xmlns="http://s3.amazonaws.com/doc/2006-03-01/">`+
		"<Part><ChecksumCRC32>MIHo9w==</ChecksumCRC32><ETag>etag1</ETag><PartNumber>1</PartNumber></Part>"+
		"<Part><ChecksumCRC32>MIHo9w==</ChecksumCRC32><ETag>etag2</ETag><PartNumber>2</PartNumber></Part></CompleteMultipartUpload>")
}

func TestChecksumsCanBeTurnedOff(t *testing.T) {
	mock := newMockS3(t, func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodGet {
			w.Header().Set(crc32Header, "AAAAAA==")
			_, _ = io.WriteString(w, "damaged")
		}
		return r.Method == http.MethodGet
	})
	for _, bucket := range []*Bucket{
		mock.open(t, "&request_checksum_calculation=when_required&response_checksum_validation=WHEN_REQUIRED"),
		mock.open(t, "", "AWS_REQUEST_CHECKSUM_CALCULATION=when_required", "AWS_RESPONSE_CHECKSUM_VALIDATION=when_required"),
	} {
		testbed.Must(t, upload(t.Context(), bucket, "small", []byte("hi")))
		testbed.Must(t, upload(t.Context(), bucket, "large", make([]byte, multipartThreshold)))
		_, err := download(t.Context(), bucket, "small")
		testbed.Must(t, err)
		for _, request := range mock.take() {
			body, _ := io.ReadAll(io.LimitReader(request.Body, 1000))
			if text := fmt.Sprint(request.Header, string(body)); strings.Contains(text, "Checksum") {
				t.Errorf("%s %s has a checksum: %s", request.Method, request.URL, text)
			}
		}
	}
}

func TestADownloadIsCheckedAgainstItsChecksum(t *testing.T) {
	// These are the published check values of each algorithm, for the text 123456789.
	checksums := map[string]string{
		"Crc32": "y/Q5Jg==", "Crc32c": "4waSgw==", "Crc64nvme": "rosUhgp5mIg=",
		"Sha1": "98O8HYCOBHMq32eZZczDTKeuNEE=", "Sha256": "FeKw08M4keuw8e9gnsQZQgwg4yDOlMZfvIwzEkSOsiU=",
	}
	bucket := newMockS3(t, func(w http.ResponseWriter, r *http.Request) bool {
		algorithm, damaged := strings.CutSuffix(r.URL.Path[1:], "/damaged")
		text := "123456789"
		if damaged {
			text = "123456780"
		}
		if algorithm == "multipart" {
			w.Header().Set(crc32Header, "AAAAAA==-2")
		} else if r.Header.Get("X-Amz-Checksum-Mode") == "ENABLED" {
			w.Header().Set("X-Amz-Checksum-"+algorithm, checksums[algorithm])
		}
		_, _ = io.WriteString(w, text)
		return true
	}).open(t, "")
	for algorithm := range checksums {
		if text, err := download(t.Context(), bucket, algorithm); err != nil || text != "123456789" {
			t.Errorf("with %s, read %q (%v)", algorithm, text, err)
		}
		if _, err := download(t.Context(), bucket, algorithm+"/damaged"); !errors.Is(err, errDamaged) {
			t.Errorf("with %s, damage gave %v", algorithm, err)
		}
	}
	_, err := download(t.Context(), bucket, "multipart")
	testbed.Must(t, err)
}

func TestAnObjectStoredAsGzipIsNotUnpacked(t *testing.T) {
	bucket := newMockS3(t, func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = io.WriteString(w, "as stored")
		return true
	}).open(t, "")
	if text, err := download(t.Context(), bucket, "a"); err != nil || text != "as stored" {
		t.Errorf("read %q (%v)", text, err)
	}
}

func TestOnlyTransientFaultsAreRetried(t *testing.T) {
	answer := func(status int, code string) func(http.ResponseWriter) {
		return func(w http.ResponseWriter) { http.Error(w, "<Error><Code>"+code+"</Code></Error>", status) }
	}
	for name, c := range map[string]struct {
		fault            func(http.ResponseWriter)
		faults, requests int
		want             string
	}{
		"a busy service":        {answer(http.StatusServiceUnavailable, "SlowDown"), 2, 3, "<nil>"},
		"a slow request":        {answer(http.StatusBadRequest, "RequestTimeout"), 1, 2, "<nil>"},
		"an error after 200":    {answer(http.StatusOK, "InternalError"), 1, 2, "<nil>"},
		"a broken connection":   {func(http.ResponseWriter) { panic(http.ErrAbortHandler) }, 1, 2, "<nil>"},
		"a fault that persists": {func(w http.ResponseWriter) { w.WriteHeader(http.StatusBadGateway) }, 9, 3, "BadGateway"},
		"a refusal":             {answer(http.StatusForbidden, "AccessDenied"), 9, 1, "AccessDenied"},
		"the wrong region":      {answer(http.StatusMovedPermanently, "PermanentRedirect"), 9, 1, "PermanentRedirect"},
	} {
		t.Run(name, func(t *testing.T) {
			var seen atomic.Int64
			mock := newMockS3(t, func(w http.ResponseWriter, _ *http.Request) bool {
				fails := seen.Add(1) <= int64(c.faults)
				if fails {
					c.fault(w)
				}
				return fails
			})
			testbed.Contains(t, fmt.Sprint(upload(t.Context(), mock.open(t, ""), "a", []byte("hi"))), c.want)
			requests := mock.take()
			if body, _ := io.ReadAll(requests[len(requests)-1].Body); len(requests) != c.requests || string(body) != "hi" {
				t.Errorf("there were %d requests, the last with %q", len(requests), body)
			}
		})
	}
}

func TestRequestsAreSignedByTheServicesClock(t *testing.T) {
	mock := newMockS3(t, func(w http.ResponseWriter, r *http.Request) bool {
		now := time.Now().Add(24 * time.Hour).UTC()
		w.Header().Set("Date", now.Format(http.TimeFormat))
		if signed, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date")); now.Sub(signed).Abs() > time.Hour {
			http.Error(w, "<Error><Code>RequestTimeTooSkewed</Code></Error>", http.StatusForbidden)
		}
		return true
	})
	bucket := mock.open(t, "")
	testbed.Must(t, upload(t.Context(), bucket, "a", nil))
	testbed.Must(t, upload(t.Context(), bucket, "b", nil))
	if requests := mock.take(); len(requests) != 3 {
		t.Errorf("there were %d requests, and only the first should have been refused", len(requests))
	}
}

func TestAMultipartUploadThatFailsIsAborted(t *testing.T) {
	for _, failure := range []string{"a part", "the completion", "the caller"} {
		t.Run(failure, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			mock := newMockS3(t, func(w http.ResponseWriter, r *http.Request) bool {
				switch part := r.URL.Query().Get("partNumber"); {
				case failure == "a part" && part == "1":
					w.WriteHeader(http.StatusForbidden)
				case failure == "the completion" && r.Method == http.MethodPost && r.URL.Query().Has("uploadId"):
					_, _ = io.WriteString(w, " \n<Error><Code>InternalError</Code></Error>")
				case failure == "the caller" && part == "1":
					cancel()
				default:
					return false
				}
				return true
			})
			if upload(ctx, mock.open(t, ""), "large", make([]byte, multipartThreshold)) == nil {
				t.Error("it succeeded")
			}
			if !slices.ContainsFunc(mock.take(), func(r *http.Request) bool {
				return r.Method == http.MethodDelete && r.URL.RawQuery == "uploadId=upload"
			}) {
				t.Error("it was not aborted")
			}
		})
	}
}

// zeros calls a function before each read.
type zeros func(size int)

func (before zeros) Read(p []byte) (int, error) {
	before(len(p))
	clear(p)
	return len(p), nil
}

func TestAnUploadReadsOnlyAFewPartsAheadOfTheService(t *testing.T) {
	var unsent atomic.Int64
	mock := newMockS3(t, func(_ http.ResponseWriter, r *http.Request) bool {
		unsent.Add(-r.ContentLength)
		r.Body = http.NoBody // The mock would keep it.
		return false
	})
	var most int64
	body := io.LimitReader(zeros(func(size int) { most = max(most, unsent.Add(int64(size))) }), 8*partSize)
	_, err := mock.open(t, "").Upload(t.Context(), "large", body, nil, func(commit func() error) error { return commit() })
	testbed.Must(t, err)
	if most > (partsAtOnce+2)*partSize {
		t.Errorf("it held %d MiB", most>>20)
	}
}
