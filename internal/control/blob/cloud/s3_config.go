package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
)

var (
	encryptionTypes = []string{"AES256", "aws:kms", "aws:kms:dsse", "aws:fsx", "aws:backup"}
	checksumModes   = []string{"when_supported", "when_required"}

	// machineIdentities are what the SDK falls back on: the roles of an instance, a container and a Kubernetes pod.
	machineIdentities = []aws.CredentialSource{aws.CredentialSourceIMDS, aws.CredentialSourceHTTP, aws.CredentialSourceEnvVarsSTSWebIDToken}
)

// openS3 takes only credentials that the user has named, by keys or by a profile.
func openS3(ctx context.Context, bucket string, parameters url.Values) (*s3, error) {
	hasKeys := os.Getenv("AWS_ACCESS_KEY_ID") != "" && os.Getenv("AWS_SECRET_ACCESS_KEY") != ""
	if !hasKeys && cmp.Or(os.Getenv("AWS_PROFILE"), parameters.Get("profile")) == "" {
		return nil, errNoCredentials
	}
	s := &s3{}
	var err error
	if s.encryption, err = encryptionHeader(parameters); err != nil {
		return nil, err
	}
	if s.config, err = loadAWSConfig(ctx, parameters); err != nil {
		return nil, err
	}
	if err := refuseMachineIdentity(s.config.Credentials); err != nil {
		return nil, err
	}
	s.endpoint, err = resolveS3Endpoint(ctx, s.config, bucket, parameters)
	return s, err
}

// loadAWSConfig reads the environment and the profile, and lets the URL's parameters override them.
func loadAWSConfig(ctx context.Context, parameters url.Values) (aws.Config, error) {
	calculation, calculationErr := choice(parameters, "request_checksum_calculation", checksumModes)
	validation, validationErr := choice(parameters, "response_checksum_validation", checksumModes)
	if err := cmp.Or(calculationErr, validationErr); err != nil {
		return aws.Config{}, err
	}
	// With the default rate limit, a long outage would use up the retries of the calls that follow it.
	retryer := retry.NewStandard(func(options *retry.StandardOptions) { options.RateLimiter = ratelimit.None })
	loaded, err := config.LoadDefaultConfig(ctx,
		config.WithRegion(parameters.Get("region")),
		config.WithSharedConfigProfile(parameters.Get("profile")),
		config.WithRetryer(func() aws.Retryer { return retryer }),
		config.WithRequestChecksumCalculation(map[string]aws.RequestChecksumCalculation{
			"when_supported": aws.RequestChecksumCalculationWhenSupported, "when_required": aws.RequestChecksumCalculationWhenRequired,
		}[calculation]),
		config.WithResponseChecksumValidation(map[string]aws.ResponseChecksumValidation{
			"when_supported": aws.ResponseChecksumValidationWhenSupported, "when_required": aws.ResponseChecksumValidationWhenRequired,
		}[validation]),
	)
	if loaded.HTTPClient == nil { // The SDK makes one only for settings such as AWS_CA_BUNDLE.
		loaded.HTTPClient = awshttp.NewBuildableClient()
	}
	return loaded, err
}

// refuseMachineIdentity looks at which credentials the SDK has chosen, before it has asked anyone for them.
// It allows the machine's role only if a profile names that, with credential_source.
func refuseMachineIdentity(credentials aws.CredentialsProvider) error {
	chosen, ok := credentials.(aws.CredentialProviderSource)
	if !ok {
		return errNoCredentials
	}
	sources := chosen.ProviderSources()
	fallsBack := slices.ContainsFunc(sources, func(source aws.CredentialSource) bool { return slices.Contains(machineIdentities, source) })
	if fallsBack && !slices.Contains(sources, aws.CredentialSourceProfileNamedProvider) {
		return errors.New("the AWS profile gives it no credentials, and the engine does not fall back on the role of its machine, container or pod")
	}
	return nil
}

func encryptionHeader(parameters url.Values) (http.Header, error) {
	header := http.Header{}
	kind, err := choice(parameters, "ssetype", encryptionTypes)
	if kind != "" {
		header.Set("X-Amz-Server-Side-Encryption", kind)
	}
	if key := parameters.Get("kmskeyid"); key != "" {
		header.Set("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id", key)
	} else if parameters.Has("kmskeyid") {
		return nil, errors.New("kmskeyid is empty")
	}
	return header, err
}

// choice gives the allowed value that a parameter has, ignoring case. It is empty if the URL lacks the parameter.
func choice(parameters url.Values, name string, allowed []string) (string, error) {
	if !parameters.Has(name) {
		return "", nil
	}
	for _, value := range allowed {
		if strings.EqualFold(value, parameters.Get(name)) {
			return value, nil
		}
	}
	return "", fmt.Errorf("%s must be one of %s", name, strings.Join(allowed, ", "))
}
