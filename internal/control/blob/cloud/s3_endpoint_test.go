package cloud

import (
	"fmt"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const endpointProfiles = `[profile general]
aws_access_key_id = key
aws_secret_access_key = secret
region = eu-west-3
endpoint_url = https://general.invalid
[profile specific]
aws_access_key_id = key
aws_secret_access_key = secret
region = eu-west-3
endpoint_url = https://general.invalid
services = mine
[services mine]
s3 =
  endpoint_url = https://specific.invalid
[profile strict]
aws_access_key_id = key
aws_secret_access_key = secret
region = us-east-2
use_fips_endpoint = true
use_dualstack_endpoint = true
`

// This makes no request. Each case is a URL and variables, and gives the bucket's address with the region and service that are signed for.
// The addresses are those that the SDK's own S3 client uses.
func TestAnS3URLNamesItsEndpoint(t *testing.T) {
	const (
		fips, dualStack = " AWS_USE_FIPS_ENDPOINT=true", " AWS_USE_DUALSTACK_ENDPOINT=true"
		custom          = "?region=r&endpoint=https://s3.invalid"
		onOutpost       = "test-accessp-o0b1d075431d83bebde8xz5w8ijx1qzlbp3i3kuse10--op-s3"
		onEC2           = "test-accessp-e0000075431d83bebde8xz5w8ijx1qzlbp3i3kuse10--op-s3"
	)
	profiles := "AWS_CONFIG_FILE=" + tempFile(t, endpointProfiles)
	for _, c := range [][2]string{
		{"results/folder?region=eu-west-1", "https://results.s3.eu-west-1.amazonaws.com eu-west-1/s3"},
		{"results?region=us-east-1 AWS_REGION=eu-west-2", "https://results.s3.us-east-1.amazonaws.com us-east-1/s3"},
		{"results?region= AWS_REGION=eu-west-2", "https://results.s3.eu-west-2.amazonaws.com eu-west-2/s3"},
		{"results AWS_DEFAULT_REGION=eu-west-2", "https://results.s3.eu-west-2.amazonaws.com eu-west-2/s3"},
		{"results?region=aws-global", "https://results.s3.amazonaws.com us-east-1/s3"},
		{"results?region=aws-global" + fips, "https://results.s3-fips.us-east-1.amazonaws.com us-east-1/s3"},
		{"results?region=cn-north-1", "https://results.s3.cn-north-1.amazonaws.com.cn cn-north-1/s3"},
		{"results?region=cn-north-1" + dualStack, "https://results.s3.dualstack.cn-north-1.amazonaws.com.cn cn-north-1/s3"},
		{"results?region=us-gov-west-1" + fips, "https://results.s3-fips.us-gov-west-1.amazonaws.com us-gov-west-1/s3"},
		{"results?region=fips-us-gov-west-1", "https://results.s3-fips.us-gov-west-1.amazonaws.com us-gov-west-1/s3"},
		{"results?region=us-east-1-fips", "https://results.s3-fips.us-east-1.amazonaws.com us-east-1/s3"},
		{"results?profile=strict", "https://results.s3-fips.dualstack.us-east-2.amazonaws.com us-east-2/s3"},
		{"results?region=eusc-de-east-1", "https://results.s3.eusc-de-east-1.amazonaws.eu eusc-de-east-1/s3"},
		{"results?region=us-iso-east-1", "https://results.s3.us-iso-east-1.c2s.ic.gov us-iso-east-1/s3"},

		{"my.results?region=eu-west-1", "https://s3.eu-west-1.amazonaws.com/my.results eu-west-1/s3"},
		{"My_Results?region=eu-west-1", "https://s3.eu-west-1.amazonaws.com/My_Results eu-west-1/s3"},
		{"ab?region=eu-west-1", "https://s3.eu-west-1.amazonaws.com/ab eu-west-1/s3"},
		{"point-abcdefgh-s3alias?region=eu-west-1", "https://point-abcdefgh-s3alias.s3.eu-west-1.amazonaws.com eu-west-1/s3"},
		{onOutpost + "?region=us-east-1", "https://" + onOutpost + ".op-0b1d075431d83bebd.s3-outposts.us-east-1.amazonaws.com us-east-1/s3-outposts"},
		{onEC2 + "?region=us-east-1", "https://" + onEC2 + ".ec2.s3-outposts.us-east-1.amazonaws.com us-east-1/s3-outposts"},
		{"results?region=eu-west-1&use_path_style=true", "https://s3.eu-west-1.amazonaws.com/results eu-west-1/s3"},
		{"results?region=eu-west-1&hostname_immutable=true", "https://results.s3.eu-west-1.amazonaws.com eu-west-1/s3"},

		{"results" + custom, "https://results.s3.invalid r/s3"},
		{"results" + custom + " AWS_ENDPOINT_URL=https://other.invalid", "https://results.s3.invalid r/s3"},
		{"results" + custom + ":9000/base", "https://results.s3.invalid:9000/base r/s3"},
		{"results" + custom + ":9000/base/&use_path_style=1", "https://s3.invalid:9000/base/results r/s3"},
		{"results" + custom + "&hostname_immutable=true", "https://s3.invalid/results r/s3"},
		{"my.results" + custom, "https://s3.invalid/my.results r/s3"},
		{"my.results?region=r&endpoint=http://s3.invalid", "http://my.results.s3.invalid r/s3"},

		{"results?region=r AWS_ENDPOINT_URL=https://s3.invalid/base", "https://results.s3.invalid/base r/s3"},
		{"results?region=r AWS_ENDPOINT_URL=https://other.invalid AWS_ENDPOINT_URL_S3=https://s3.invalid", "https://results.s3.invalid r/s3"},
		{"results?region=r AWS_ENDPOINT_URL=http://127.0.0.1:9000", "http://127.0.0.1:9000/results r/s3"},
		{"my.results?region=r AWS_ENDPOINT_URL=http://s3.invalid", "http://s3.invalid/my.results r/s3"},
		{
			"results?region=r AWS_ENDPOINT_URL_S3=https://s3.invalid AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=true",
			"https://results.s3.r.amazonaws.com r/s3",
		},
		{"results?profile=general", "https://results.general.invalid eu-west-3/s3"},
		{"results?profile=specific", "https://results.specific.invalid eu-west-3/s3"},
		{"results?profile=specific AWS_ENDPOINT_URL=https://s3.invalid", "https://results.s3.invalid eu-west-3/s3"},
	} {
		t.Run(c[0], func(t *testing.T) {
			fields := strings.Fields(c[0])
			bucket, err := open(t, "s3://"+fields[0], append(fields[1:], profiles)...)
			testbed.Must(t, err)
			endpoint := bucket.service.(*s3).endpoint
			if got := endpoint.bucketURL + " " + endpoint.signingRegion + "/" + endpoint.signingName; got != c[1] {
				t.Errorf("got %s, want %s", got, c[1])
			}
		})
	}
}

func TestAnS3URLThatCannotWorkIsRefused(t *testing.T) {
	for _, c := range [][2]string{
		{"", "must name a region"},
		{"region=a/b", "must name a region"},
		{"region=r AWS_SECRET_ACCESS_KEY=", "has no credentials"},
		{"region=r&profile=missing", "missing"},
		{"region=r&endpoint=s3.invalid", "http:// or https://"},
		{"region=r&use_path_style=maybe", "use_path_style must be true or false"},
		{"region=r&hostname_immutable=", "hostname_immutable must be true or false"},
		{"region=r&ssetype=rot13", "ssetype must be one of AES256"},
		{"region=r&kmskeyid=", "kmskeyid is empty"},
		{"request_checksum_calculation=never", "request_checksum_calculation must be one of"},
		{"response_checksum_validation=never", "response_checksum_validation must be one of"},
		{"region=r AWS_ENDPOINT_URL=https://s3.invalid AWS_USE_FIPS_ENDPOINT=true", "cannot be combined"},
	} {
		t.Run(c[0], func(t *testing.T) {
			fields := strings.Fields("s3://results?" + c[0])
			_, err := open(t, fields[0], fields[1:]...)
			testbed.Contains(t, fmt.Sprint(err), c[1])
		})
	}
}
