//go:build clients

package blob_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestARealS3ServerKeepsBlobs(t *testing.T) {
	server := testbed.SeaweedFS(t)
	keys := []string{"AWS_ACCESS_KEY_ID=" + server.AccessKey, "AWS_SECRET_ACCESS_KEY=" + server.SecretKey}
	in := func(folder *testbed.S3Folder) string { return "s3://" + server.Bucket + "/" + folder.Name }
	parameters := "?region=test&use_path_style=true&endpoint=" + server.Endpoint
	works := func(t *testing.T, site *testbed.Site, parameters string) {
		t.Helper()
		r := addStorage(t, site, storageSpec(wire.LRS, in(server.Folder(t))+parameters))
		r.put("in/a", "a")
		r.holds(t.Context(), "in/a", "a")
		testbed.Must(t, r.DeleteStorage(t.Context(), r.id, true))
	}

	folder := server.Folder(t)
	bucket := openBucket(t, in(folder)+parameters, keys...)
	t.Run("in parts, pages and ranges", func(t *testing.T) {
		t.Parallel()
		checkTransfers(t, bucket)
		if etag := folder.Header("large").Get("ETag"); !strings.HasSuffix(etag, `-3"`) {
			t.Errorf("the ETag %s is not that of three parts", etag)
		}
		if left := folder.UnfinishedUploads(); len(left) > 0 {
			t.Errorf("the uploads of %q were not aborted", left)
		}
	})

	t.Run("with keys", func(t *testing.T) {
		t.Parallel()
		site, folder := siteWith(t, keys...), server.Folder(t)
		// SeaweedFS turns a backslash into a slash, and lists a/b before a.txt, so these names avoid both.
		roundTripOf(t, addStorage(t, site, storageSpec(wire.LRS, in(server.Folder(t))+parameters)),
			"in/x b+c%20d#e?f&g=h.txt", "in/x.attrs", "in/dots../x", "out/.batchhub/x")
		folder.Put("in/theirs", "theirs", nil)
		sharing(t, site, in(folder)+parameters)
		if left := folder.Keys(); !slices.Equal(left, []string{"in/theirs"}) {
			t.Errorf("left %q", left)
		}
	})

	t.Run("in the format of 0.1.0", func(t *testing.T) {
		t.Parallel()
		folder := server.Folder(t)
		checkStoredFormat(t, siteWith(t, keys...), in(folder)+parameters, rawFolder(folder))
	})

	t.Run("with each parameter", func(t *testing.T) {
		t.Parallel()
		site := siteWith(t, keys...)
		works(t, site, "?region=test&hostname_immutable=true&endpoint="+server.Endpoint)
		works(t, site, parameters+"&request_checksum_calculation=when_required&response_checksum_validation=when_required")
		works(t, site, parameters+"&request_checksum_calculation=when_supported&response_checksum_validation=when_supported")

		folder := server.Folder(t)
		r := addStorage(t, site, storageSpec(wire.LRS, in(folder)+parameters+"&ssetype=aes256"))
		r.put("in/a", "secret")
		r.holds(t.Context(), "in/a", "secret")
		if got := folder.Header("in/a").Get("X-Amz-Server-Side-Encryption"); got != "AES256" {
			t.Errorf("it is encrypted with %q", got)
		}
	})

	t.Run("with the region and endpoint in the environment", func(t *testing.T) {
		t.Parallel()
		works(t, siteWith(t, append([]string{"AWS_REGION=test", "AWS_ENDPOINT_URL_S3=" + server.Endpoint}, keys...)...), "")
	})

	t.Run("with the bucket in the host name, through a proxy", func(t *testing.T) {
		t.Parallel()
		// The server accepts a request that is addressed as to a proxy, so it can be its own.
		proxy := []string{"HTTP_PROXY=" + server.Endpoint, "NO_PROXY=", "no_proxy="}
		works(t, siteWith(t, append(proxy, keys...)...), "?region=test&endpoint=http://"+testbed.S3Domain)
	})

	t.Run("with profiles", func(t *testing.T) {
		t.Parallel()
		dir := t.TempDir()
		config, credentials, answer := filepath.Join(dir, "config"), filepath.Join(dir, "credentials"), filepath.Join(dir, "answer")
		writeFile(t, config, "[profile team]\nregion = test\nendpoint_url = "+server.Endpoint+"\n"+
			"[profile helper]\ncredential_process = cat "+answer+"\n")
		writeFile(t, credentials, fmt.Sprintf("[team]\naws_access_key_id = %s\naws_secret_access_key = %s\n", server.AccessKey, server.SecretKey))
		writeFile(t, answer, fmt.Sprintf(`{"Version": 1, "AccessKeyId": %q, "SecretAccessKey": %q}`, server.AccessKey, server.SecretKey))
		files := []string{"AWS_CONFIG_FILE=" + config, "AWS_SHARED_CREDENTIALS_FILE=" + credentials}
		works(t, siteWith(t, append([]string{"AWS_PROFILE=team"}, files...)...), parameters)

		// The URL's profile comes before keys in the environment.
		site := siteWith(t, append(files, "AWS_ACCESS_KEY_ID=wrong", "AWS_SECRET_ACCESS_KEY=wrong")...)
		works(t, site, "?profile=team")
		works(t, site, parameters+"&profile=helper")
	})

	t.Run("but not with a wrong key", func(t *testing.T) {
		t.Parallel()
		err := siteWith(t, keys[0], "AWS_SECRET_ACCESS_KEY=wrong").AddStorage(t.Context(), storageSpec(wire.LRS, in(server.Folder(t))+parameters))
		refused(t, err, wire.InvalidPropertyValue, "the service answered SignatureDoesNotMatch", "AWS_SECRET_ACCESS_KEY")
	})
}

func TestS3ObjectsKeepTheirStoredFormat(t *testing.T) {
	t.Parallel()
	s3 := newS3(t)
	put := func(key, content string, metadata map[string]string) { s3.put(t, key, content, metadata) }
	checkStoredFormat(t, siteWith(t, s3Keys...), "s3://results"+s3.parameters, rawBucket{put: put, objects: func() map[string]storedObject {
		objects := map[string]storedObject{}
		for _, key := range s3.keys(t) {
			object, err := s3.HeadObject("results", key)
			testbed.Must(t, err)
			header := http.Header{}
			for name, value := range object.Metadata {
				header.Set(name, value)
			}
			objects[key] = storedInS3(header)
		}
		return objects
	}})
}

func TestAListingOfABucketFollowsItsPages(t *testing.T) {
	t.Parallel()
	s3 := newS3(t)
	var keys []string
	for i := range 1010 {
		keys = append(keys, fmt.Sprintf("in/%04d", i))
		s3.put(t, keys[i], "", nil)
	}
	addStorage(t, siteWith(t, s3Keys...), storageSpec(wire.LRS, "s3://results"+s3.parameters)).lists(t.Context(), "in", "", keys...)
}

func rawFolder(folder *testbed.S3Folder) rawBucket {
	return rawBucket{put: folder.Put, lacks: `\`, objects: func() map[string]storedObject {
		objects := map[string]storedObject{}
		for _, key := range folder.Keys() {
			objects[key] = storedInS3(folder.Header(key))
		}
		return objects
	}}
}

func storedInS3(header http.Header) storedObject {
	o := storedObject{header.Get("Content-Type"), map[string]string{}}
	for name := range header {
		if short, found := strings.CutPrefix(name, "X-Amz-Meta-"); found {
			o.metadata[strings.ToLower(short)] = header.Get(name)
		}
	}
	return o
}
