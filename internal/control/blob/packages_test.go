package blob_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestUploadedFilesAreVerifiedAndBelongToOneAccount(t *testing.T) {
	t.Parallel()
	site, ctx := testbed.NewSite(t), t.Context()
	account, other := site.NewAccount("main"), site.NewAccount("other")
	testbed.Must(t, site.PutContent(ctx, account, sha("a"), strings.NewReader("a")))
	refused(t, site.PutContent(ctx, account, sha("b"), strings.NewReader("not b")), wire.ContentMismatch, sha("not b"))
	refused(t, site.PutContent(ctx, account, "../../token", strings.NewReader("a")), wire.InvalidPropertyValue, "SHA-256")
	refused(t, site.PutContent(ctx, wire.AccountID{Location: "..", Name: ".."}, sha("a"), strings.NewReader("a")), wire.AccountNotFound)

	if missing, err := site.MissingContents(ctx, account, []string{sha("a"), sha("b")}); err != nil || !slices.Equal(missing, []string{sha("b")}) {
		t.Errorf("missing %v (%v)", missing, err)
	}
	if text, err := readAll(site.OpenContent(ctx, account, sha("a"))); err != nil || text != "a" {
		t.Errorf("read %q (%v)", text, err)
	}
	_, err := readAll(site.OpenContent(ctx, other, sha("a")))
	refused(t, err, wire.NoSuchBlob)

	several := func(name string) map[string][]byte {
		return map[string][]byte{sha(""): nil, sha("c"): []byte("c"), name: []byte("d")}
	}
	refused(t, site.PutSmallContents(ctx, account, several(sha("not d"))), wire.ContentMismatch, sha("d"))
	refused(t, site.PutSmallContents(ctx, account, several("../../token")), wire.InvalidPropertyValue, "SHA-256")
	tooMany := map[string][]byte{}
	for i := range wire.SmallContentsLimit + 1 {
		tooMany[sha(strconv.Itoa(i))] = []byte(strconv.Itoa(i))
	}
	refused(t, site.PutSmallContents(ctx, account, tooMany), wire.InvalidPropertyValue, "the limit is 400")
	_, err = readAll(site.OpenContent(ctx, account, sha("c")))
	refused(t, err, wire.NoSuchBlob)
	testbed.Must(t, site.PutSmallContents(ctx, account, several(sha("d"))))
	for _, want := range []string{"", "c", "d"} {
		if text, err := readAll(site.OpenContent(ctx, account, sha(want))); err != nil || text != want {
			t.Errorf("read %q (%v), want %q", text, err, want)
		}
	}
	if kept, err := os.ReadDir(filepath.Join(site.Data.Contents(), account.String())); err != nil || len(kept) != 4 {
		t.Errorf("the account has the files %v (%v)", kept, err)
	}
}

func TestAPackageIsAZipInStorageUntilItIsDeleted(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, wire.LRS, ""), t.Context()
	id := wire.PackageID{Account: r.linkedAccount(), Name: "Tool", Version: "1.0"}
	refused(t, r.PutPackage(ctx, id, wire.Package{}, strings.NewReader("text")), wire.InvalidPropertyValue, "not a zip")
	refused(t, r.PutPackage(ctx, id, wire.Package{SHA256: sha("other")}, zipOf(t, "one")), wire.ContentMismatch)
	refused(t, r.PutPackage(ctx, id, wire.Package{SHA256: sha("other")}, nil), wire.InvalidPropertyValue, "Send the zip")
	unlinked := wire.PackageID{Account: r.NewAccount("bare"), Name: "a", Version: "1"}
	refused(t, r.PutPackage(ctx, unlinked, wire.Package{}, zipOf(t, "one")), wire.StorageNotLinked)
	r.lists(ctx, "", "")

	testbed.Must(t, r.PutPackage(ctx, id, wire.Package{}, zipOf(t, "one")))
	testbed.Must(t, r.PutPackage(ctx, id, wire.Package{}, zipOf(t, "two")))
	testbed.Must(t, r.PutPackage(ctx, id, wire.Package{Default: true}, nil))
	stored, err := r.Package(ctx, id)
	testbed.Must(t, err)
	if text, err := readAll(r.OpenBlob(ctx, stored.Blob)); err != nil || sha(text) != stored.SHA256 || !stored.Default {
		t.Errorf("the package is %+v (%v)", stored, err)
	}
	refused(t, r.DeleteStorage(ctx, r.id, false), wire.StorageNotEmpty)

	testbed.Must(t, r.DeletePackage(ctx, id))
	testbed.Must(t, r.DeletePackage(ctx, id))
	r.lists(ctx, "", "")
}
