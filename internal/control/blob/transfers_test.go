//go:build clients

package blob_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/batchhub/terraform-provider-batchhub/internal/control/blob/cloud"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// openBucket reaches a bucket with no engine in between. It sets variables, so its test cannot be parallel.
func openBucket(t *testing.T, address string, credentials ...string) *cloud.Bucket {
	t.Helper()
	for _, variable := range onlyCredentials(credentials) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	parsed, err := url.Parse(address)
	testbed.Must(t, err)
	bucket, err := cloud.Open(t.Context(), parsed)
	testbed.Must(t, err)
	return bucket
}

// checkTransfers tries what an engine's caller cannot steer. It leaves the objects "large", of three parts, and "small".
func checkTransfers(t *testing.T, bucket *cloud.Bucket) {
	ctx := t.Context()
	put := func(key string, content []byte) {
		t.Helper()
		_, err := bucket.Upload(ctx, key, bytes.NewReader(content), nil, func(commit func() error) error { return commit() })
		testbed.Must(t, err)
	}
	large := make([]byte, 17<<20)
	_, _ = rand.Read(large)

	for key, content := range map[string][]byte{"large": large, "small": large[:100]} {
		hidden := func() {
			t.Helper()
			if _, err := bucket.Stat(ctx, key); err == nil || !strings.Contains(err.Error(), "NotFound") {
				t.Errorf("%s shows before a commit: %v", key, err)
			}
		}
		refusal := errors.New("refused")
		if _, err := bucket.Upload(ctx, key, bytes.NewReader(content), nil, func(func() error) error { return refusal }); !errors.Is(err, refusal) {
			t.Errorf("a refused upload gave %v", err)
		}
		broken := io.MultiReader(bytes.NewReader(content), iotest.ErrReader(io.ErrUnexpectedEOF))
		if _, err := bucket.Upload(ctx, key, broken, nil, func(commit func() error) error { return commit() }); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("a broken upload gave %v", err)
		}
		size, err := bucket.Upload(ctx, key, bytes.NewReader(content), map[string]string{"kind": key}, func(commit func() error) error {
			hidden()
			return commit()
		})
		testbed.Must(t, err)
		got, err := bucket.Stat(ctx, key)
		if err != nil || size != int64(len(content)) || got.Size != size || got.Metadata["kind"] != key || got.Modified.IsZero() {
			t.Errorf("%d bytes of %s became %+v (%v)", size, key, got, err)
		}
	}

	reader, err := bucket.Download(ctx, "large")
	testbed.Must(t, err)
	defer reader.Close()
	for _, offset := range []int{0, 16<<20 - 3, len(large), len(large) - 1} {
		_, err := reader.Seek(int64(offset-len(large)), io.SeekEnd)
		testbed.Must(t, err)
		if rest, err := io.ReadAll(reader); err != nil || !bytes.Equal(rest, large[offset:]) {
			t.Errorf("from %d, read %d bytes (%v)", offset, len(rest), err)
		}
	}

	put("replaced", []byte("first"))
	reader, err = bucket.Download(ctx, "replaced")
	testbed.Must(t, err)
	defer reader.Close()
	put("replaced", []byte("other"))
	_, err = reader.Seek(2, io.SeekStart)
	testbed.Must(t, err)
	if rest, err := io.ReadAll(reader); err == nil {
		t.Errorf("read %q of another version", rest)
	}

	keys := []string{"page/1", "page/2 +&=", "page/3#%", "page/4é", "page/5"}
	for _, key := range keys {
		put(key, nil)
	}
	var listed []string
	for token, first := "", true; first || token != ""; first = false {
		var page []string
		page, token, err = bucket.List(ctx, "page/", token, 2)
		if err != nil || len(page) > 2 {
			t.Fatalf("got the page %q (%v)", page, err)
		}
		listed = append(listed, page...)
	}
	if !slices.Equal(listed, keys) {
		t.Errorf("listed %q", listed)
	}
}
