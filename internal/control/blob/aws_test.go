package blob_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const awsProfiles = `[profile bare]
region = test
[profile role]
role_arn = arn:aws:iam::000000000000:role/reader
[profile keys]
aws_access_key_id = testbed
aws_secret_access_key = ` + s3Secret + `
[profile asks]
role_arn = arn:aws:iam::000000000000:role/reader
credential_source = Ec2InstanceMetadata
`

func TestAProfileWithNoKeysDoesNotFallBackOnTheMachinesRole(t *testing.T) {
	t.Parallel()
	config := filepath.Join(t.TempDir(), "config")
	testbed.Must(t, os.WriteFile(config, []byte(awsProfiles), 0o600))
	for _, machine := range []string{"instance", "container", "pod"} {
		t.Run(machine, func(t *testing.T) {
			t.Parallel()
			var calls atomic.Int64
			// It stands in for the metadata service, the container's endpoint and STS, so that no call can leave loopback.
			mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				calls.Add(1)
				w.WriteHeader(http.StatusNotFound)
			}))
			t.Cleanup(mock.Close)
			environment := map[string][]string{
				"container": {"AWS_CONTAINER_CREDENTIALS_FULL_URI=" + mock.URL},
				"pod":       {"AWS_WEB_IDENTITY_TOKEN_FILE=" + config, "AWS_ROLE_ARN=arn:aws:iam::000000000000:role/pod"},
			}[machine]
			environment = append(environment,
				"AWS_EC2_METADATA_SERVICE_ENDPOINT="+mock.URL, "AWS_EC2_METADATA_DISABLED=false", "AWS_ENDPOINT_URL_STS="+mock.URL,
				"AWS_CONFIG_FILE="+config, "AWS_PROFILE=bare")
			s3, site := newS3(t), siteWith(t, environment...)
			add := func(profile string) error {
				return site.AddStorage(t.Context(), storageSpec(wire.LRS, "s3://results"+s3.parameters+profile))
			}
			for _, profile := range []string{"", "&profile=bare", "&profile=role"} {
				err := add(profile)
				if calls.Load() > 0 {
					t.Fatalf("the engine asked for the role of its %s", machine)
				}
				refused(t, err, wire.InvalidPropertyValue, "profile gives it no credentials", "AWS_ACCESS_KEY_ID")
			}
			if err := add("&profile=asks"); err == nil || calls.Load() == 0 {
				t.Errorf("a profile that names the instance's role did not ask for it: %v", err)
			}
			testbed.Must(t, add("&profile=keys"))
		})
	}
}
