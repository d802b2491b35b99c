//go:build clients

package blob_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// storedNames are the names under which 0.1.0 stores blobs. Users' buckets hold such objects, so these never change.
var storedNames = []struct{ blob, s3, azure string }{
	{"plain", "plain", "plain"},
	{
		"a b+c&d=e;f,g:h@i$j*k(l)m'n!o~p[q]r{s}t<u>v|w^x`y",
		"a b+c&d=e;f,g:h@i$j*k(l)m'n!o~p[q]r{s}t<u>v|w^x`y",
		"a b+c&d=e;f,g:h@i$j*k(l)m'n!o~p[q]r{s}t<u>v|w^x`y",
	},
	{"café/日本語/🙂", "café/日本語/🙂", "café/日本語/🙂"},
	{`"#%?`, `"#%?`, "__0x22____0x23____0x25____0x3f__"},
	{`back\slash`, `back\slash`, "back__0x5c__slash"},
	{"100%25", "100%25", "100__0x25__25"},
	{"dots../x", "dots..__0x2f__x", "dots..__0x2f__x"},
	{"dots.../x..", "dots...__0x2f__x..", "dots...__0x2f__x.."},
	{"__0x41__", "__0x5f___0x41__", "__0x5f___0x41__"},
	{"__0x41__0x42__", "__0x5f___0x41__0x5f___0x42__", "__0x5f___0x41__0x5f___0x42__"},
	{"___0x+Fe___", "___0x5f___0x+Fe___", "___0x5f___0x+Fe___"},
	{
		"__0xzz__ __0x__ __0xfffffffff__ __init__",
		"__0xzz__ __0x__ __0xfffffffff__ __init__",
		"__0xzz__ __0x__ __0xfffffffff__ __init__",
	},
	{"__0x41#", "__0x41#", "__0x5f___0x41__0x23__"},
	{"__0x41_?", "__0x41_?", "__0x5f___0x41___0x3f__"},
	{"__0x1__0x2%", "__0x5f___0x1__0x2%", "__0x5f___0x1__0x5f___0x2__0x25__"},
}

// storedOwner is how 0.1.0 marks the objects of the storage account that checkStoredFormat makes.
const storedOwner = "2495a5857c7349a2"

// storedObject is an object as its service has it.
type storedObject struct {
	contentType string
	metadata    map[string]string
}

// rawBucket goes around the engine.
type rawBucket struct {
	put     func(key, content string, metadata map[string]string)
	objects func() map[string]storedObject
	// lacks are the characters that the service cannot have in a key.
	lacks string
}

// checkStoredFormat shows that the engine writes what 0.1.0 writes, and reads what that has written. The URL's bucket must be empty.
func checkStoredFormat(t *testing.T, site *testbed.Site, url string, raw rawBucket) {
	ctx, spec := t.Context(), storageSpec(wire.LRS, url)
	spec.CreationID = "fixed"
	r := addStorage(t, site, spec)
	stored := map[string]string{}
	for _, name := range storedNames {
		if strings.ContainsAny(name.blob, raw.lacks) {
			continue
		}
		stored["in/"+name.blob] = "in/" + name.s3
		if strings.HasPrefix(url, "azblob:") {
			stored["in/"+name.blob] = "in/" + name.azure
		}
	}
	metadataOf := func(content string) map[string]string {
		return map[string]string{"batchhubsha256": sha(content), "batchhubowner": storedOwner}
	}

	for blob := range stored {
		r.put(blob, blob)
	}
	objects := raw.objects()
	for blob, key := range stored {
		if o := objects[key]; o.contentType != "application/octet-stream" || !maps.Equal(o.metadata, metadataOf(blob)) {
			t.Errorf("%s should be at %s, which has %+v", blob, key, o)
		}
		testbed.Must(t, r.DeleteBlob(ctx, r.blob(blob)))
	}

	for blob, key := range stored {
		raw.put(key, "old "+blob, metadataOf("old "+blob))
	}
	listed, err := r.Blobs(ctx, r.id, "in", "")
	testbed.Must(t, err)
	var names []string
	for _, blob := range listed {
		name := "in/" + blob.Name
		names = append(names, name)
		r.holds(ctx, name, "old "+name)
		if blob.SHA256 != sha("old "+name) {
			t.Errorf("%s has the hash %q", name, blob.SHA256)
		}
	}
	slices.Sort(names)
	if want := slices.Sorted(maps.Keys(stored)); !slices.Equal(names, want) {
		t.Errorf("listed %q, want %q", names, want)
	}
	r.lists(ctx, "in", `"#`, `in/"#%?`)
	r.lists(ctx, "in", "dots../", "in/dots../x")

	// Only objects that it knows for its own keep a storage account from being deleted, and are deleted with it.
	refused(t, r.DeleteStorage(ctx, r.id, false), wire.StorageNotEmpty)
	testbed.Must(t, r.DeleteStorage(ctx, r.id, true))
	if left := raw.objects(); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}
