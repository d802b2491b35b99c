package blob_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const s3Secret = "not-a-real-secret" //nolint:gosec // Only the emulator sees it.

var s3Keys = []string{"AWS_ACCESS_KEY_ID=testbed", "AWS_SECRET_ACCESS_KEY=" + s3Secret}

// onlyCredentials gives the variables that put these credentials in place of the user's.
func onlyCredentials(credentials []string) (environment []string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "AZURE_") {
			environment = append(environment, name+"=")
		}
	}
	environment = append(environment, "AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull)
	return append(environment, credentials...)
}

// siteWith starts an engine with these credentials, and none of the user's. An account keeps it running.
func siteWith(t *testing.T, credentials ...string) *testbed.Site {
	t.Helper()
	site := testbed.NewSite(t)
	testbed.Start(t, site.Dir, onlyCredentials(credentials), testbed.Binary(t), "start").Succeeds()
	site.NewAccount("idle")
	return site
}

// fakeS3 holds the bucket "results".
type fakeS3 struct {
	*s3mem.Backend
	parameters string
	denies     atomic.Bool
}

func newS3(t *testing.T) *fakeS3 {
	t.Helper()
	s := &fakeS3{Backend: s3mem.New()}
	testbed.Must(t, s.CreateBucket("results"))
	routes := gofakes3.New(s.Backend).Server()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.denies.Load() {
			http.Error(w, "<Error><Code>AccessDenied</Code><Message>"+s3Secret+"</Message></Error>", http.StatusForbidden)
			return
		}
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.parameters = "?region=test&use_path_style=true&request_checksum_calculation=when_required&endpoint=" + server.URL
	return s
}

// put stores an object as another program would.
func (s *fakeS3) put(t *testing.T, key, content string, metadata map[string]string) {
	t.Helper()
	header := map[string]string{"Last-Modified": "Mon, 02 Jan 2006 15:04:05 GMT"}
	for name, value := range metadata {
		header[http.CanonicalHeaderKey("X-Amz-Meta-"+name)] = value
	}
	_, err := s.PutObject("results", key, header, strings.NewReader(content), int64(len(content)), nil)
	testbed.Must(t, err)
}

func (s *fakeS3) keys(t *testing.T) (keys []string) {
	t.Helper()
	objects, err := s.ListBucket("results", nil, gofakes3.ListBucketPage{})
	testbed.Must(t, err)
	for _, object := range objects.Contents {
		keys = append(keys, object.Key)
	}
	return keys
}

func TestS3MakesTheRoundTripAndKeepsWhatIsNotItsOwn(t *testing.T) {
	t.Parallel()
	s3, site := newS3(t), siteWith(t, s3Keys...)
	s3.put(t, "team/in/theirs", "theirs", nil)
	roundTrip(t, addStorage(t, site, storageSpec(wire.LRS, "s3://results/other"+s3.parameters)))
	sharing(t, site, "s3://results/team"+s3.parameters)
	if keys := s3.keys(t); !slices.Equal(keys, []string{"team/in/theirs"}) {
		t.Errorf("left %v", keys)
	}
}

func TestABucketThatCannotBeOpenedIsRefusedWithCauseAndRemedy(t *testing.T) {
	t.Parallel()
	s3, site := newS3(t), siteWith(t, s3Keys...)
	add := func(site *testbed.Site, url string, phrases ...string) {
		t.Helper()
		err := site.AddStorage(t.Context(), storageSpec(wire.LRS, url))
		refused(t, err, wire.InvalidPropertyValue, phrases...)
		if strings.Contains(err.Error(), s3Secret) {
			t.Errorf("the secret is in: %v", err)
		}
	}
	add(siteWith(t), "s3://results"+s3.parameters, "has no credentials", "AWS_ACCESS_KEY_ID", "batchhub stop")
	add(site, "s3://missing"+s3.parameters, "no such bucket")
	add(site, "s3://me:"+s3Secret+"@results"+s3.parameters, "holds credentials")
	add(site, "s3://results"+s3.parameters+"&password="+s3Secret, `"password" is not supported`)
	add(site, "s3://results/../other"+s3.parameters, "may add a folder")
	s3.denies.Store(true)
	add(site, "s3://results"+s3.parameters, "AccessDenied", "may read, write, list and delete")
}

func TestCredentialsReachNoTaskLogOrError(t *testing.T) {
	t.Parallel()
	s3, ctx := newS3(t), client.ReportingOutages(t.Context())
	r := addStorage(t, siteWith(t, s3Keys...), storageSpec(wire.GRS, "s3://results"+s3.parameters))
	r.awaitCopy()
	r.put("in/a", "a")
	s3.denies.Store(true)
	_, err := r.Blobs(ctx, r.id, "in", "")
	refused(t, err, wire.StorageUnavailable, "AccessDenied")
	refused(t, r.DeleteStorage(ctx, r.id, true), wire.StorageUnavailable)
	var log []byte
	testbed.Eventually(t, "the engine has logged the fault", func() bool {
		log, _ = os.ReadFile(r.Data.EngineLog())
		return strings.Contains(string(log), "cannot be reached")
	})
	task := r.Tenant(t).WithJob(1, 1).Complete(testbed.TaskSpec("a", "env"))
	text := fmt.Sprint(err, string(log), string(task.Extra.Output.Stdout.Data))
	if strings.Contains(text, s3Secret) || !strings.Contains(text, "AZ_BATCH_TASK_ID") {
		t.Errorf("the secret is in, or the task's variables are not in:\n%s", text)
	}
}
