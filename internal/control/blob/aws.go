package blob

import (
	"errors"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	cloud "gocloud.dev/blob"
)

// machineIdentities are what the SDK falls back on: the roles of an instance, a container and a Kubernetes pod.
var machineIdentities = []aws.CredentialSource{aws.CredentialSourceIMDS, aws.CredentialSourceHTTP, aws.CredentialSourceEnvVarsSTSWebIDToken}

// checkAWSIdentity looks at which credentials the SDK has chosen, before it has asked anyone for them.
// A profile may name the machine's role itself, with credential_source.
func checkAWSIdentity(opened *cloud.Bucket) error {
	var client *s3.Client
	if !opened.As(&client) {
		return nil
	}
	chosen, ok := client.Options().Credentials.(aws.CredentialProviderSource)
	if !ok {
		return errors.New("the engine has no credentials for it")
	}
	sources := chosen.ProviderSources()
	fallsBack := slices.ContainsFunc(sources, func(source aws.CredentialSource) bool { return slices.Contains(machineIdentities, source) })
	if fallsBack && !slices.Contains(sources, aws.CredentialSourceProfileNamedProvider) {
		return errors.New("the AWS profile gives it no credentials, and the engine does not fall back on the role of its machine, container or pod")
	}
	return nil
}
