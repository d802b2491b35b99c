package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/encoding/httpbinding"
)

var (
	regionName = regexp.MustCompile(`^[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*$`)
	// A region's name may ask for FIPS, as fips-us-gov-west-1 does.
	withoutFIPS = strings.NewReplacer("-fips-", "-", "fips-", "", "-fips", "")

	// These are the names of buckets that can be one label of a host name, and that can be several.
	labelBucket  = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{1,61}[a-z0-9]$`)
	dottedBucket = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*(\.[a-z0-9-]+)*$`)

	// outpostAlias is the alias of an access point on AWS Outposts. It holds the kind of hardware and the outpost's id.
	outpostAlias = regexp.MustCompile(`^[a-z0-9-]*([eo])([a-z0-9]{17})[a-z0-9-]{25}--op-s3$`)
)

// s3Endpoint is where a bucket's requests go, and what they are signed for.
type s3Endpoint struct {
	// bucketURL has the bucket's name in its host or in its path, and no final slash.
	bucketURL                  string
	signingName, signingRegion string
}

func (e s3Endpoint) address(key string) string {
	if key == "" {
		return e.bucketURL
	}
	return e.bucketURL + "/" + httpbinding.EscapePath(key, false)
}

// resolveS3Endpoint takes the URL's endpoint, or else one from the environment or the profile, or else Amazon's own.
func resolveS3Endpoint(ctx context.Context, config aws.Config, bucket string, parameters url.Values) (s3Endpoint, error) {
	pathStyle, pathStyleErr := flag(parameters, "use_path_style")
	immutable, immutableErr := flag(parameters, "hostname_immutable")
	if err := cmp.Or(pathStyleErr, immutableErr); err != nil {
		return s3Endpoint{}, err
	}
	if !regionName.MatchString(config.Region) {
		return s3Endpoint{}, errors.New("the URL, AWS_REGION or the profile must name a region, such as us-east-1")
	}
	if custom := parameters.Get("endpoint"); custom != "" {
		// A wildcard certificate covers one label, so a name with dots can be in the host only without TLS.
		fitsHost := dottedBucket.MatchString(bucket) && net.ParseIP(bucket) == nil &&
			(!strings.Contains(bucket, ".") || strings.HasPrefix(custom, "http:"))
		address, err := bucketURL(custom, bucket, fitsHost && !pathStyle && !immutable)
		return s3Endpoint{address, "s3", config.Region}, err
	}
	return endpointFromConfig(ctx, config, bucket, pathStyle)
}

// endpointFromConfig is for a URL that names no endpoint.
func endpointFromConfig(ctx context.Context, config aws.Config, bucket string, pathStyle bool) (s3Endpoint, error) {
	region := withoutFIPS.Replace(config.Region)
	fips := region != config.Region || setting(ctx, config, fipsSource.GetUseFIPSEndpoint) == aws.FIPSEndpointStateEnabled
	dualStack := setting(ctx, config, dualStackSource.GetUseDualStackEndpoint) == aws.DualStackEndpointStateEnabled
	global := region == "aws-global"
	if global {
		region = "us-east-1"
	}
	domain, err := regionDomain(ctx, region)
	if err != nil {
		return s3Endpoint{}, err
	}
	base, signingName := configuredEndpoint(ctx, config), "s3"
	switch alias := outpostAlias.FindStringSubmatch(bucket); {
	case base != "" && (fips || dualStack):
		return s3Endpoint{}, errors.New("a custom endpoint cannot be combined with FIPS or dual-stack")
	case alias != nil:
		outpost := "ec2"
		if alias[1] == "o" {
			outpost = "op-" + alias[2]
		}
		base, signingName, pathStyle = "https://"+outpost+".s3-outposts."+domain, "s3-outposts", false
	case base != "": // It is used as it is.
	case fips && dualStack:
		base = "https://s3-fips.dualstack." + domain
	case fips:
		base = "https://s3-fips." + domain
	case dualStack:
		base = "https://s3.dualstack." + domain
	case global:
		base = "https://s3.amazonaws.com"
	default:
		base = "https://s3." + domain
	}
	address, err := bucketURL(base, bucket, labelBucket.MatchString(bucket) && !pathStyle)
	return s3Endpoint{address, signingName, region}, err
}

// bucketURL puts the bucket's name in the path unless it is wanted in the host, and the host is not an IP address.
func bucketURL(endpoint, bucket string, inHost bool) (string, error) {
	base, err := url.Parse(endpoint)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return "", errors.New("the endpoint must be an http:// or https:// URL")
	}
	host, path := base.Host, strings.TrimSuffix(base.Path, "/")
	if inHost && net.ParseIP(base.Hostname()) == nil {
		host = bucket + "." + host
	} else {
		path += "/" + bucket
	}
	return base.Scheme + "://" + host + httpbinding.EscapePath(path, false), nil
}

// regionDomain gives a region with its partition's domain, such as cn-north-1.amazonaws.com.cn.
// The SDK does not export its table of partitions, so this reads the domain off the region's STS endpoint. It makes no request.
func regionDomain(ctx context.Context, region string) (string, error) {
	endpoint, err := sts.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, sts.EndpointParameters{Region: &region})
	return strings.TrimPrefix(endpoint.URI.Host, "sts."), err
}

// configuredEndpoint follows the SDK's order: AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL, the profile's endpoint for S3, and its general one.
func configuredEndpoint(ctx context.Context, config aws.Config) string {
	if setting(ctx, config, endpointSource.GetIgnoreConfiguredEndpoints) {
		return ""
	}
	general := aws.ToString(config.BaseEndpoint)
	if os.Getenv("AWS_ENDPOINT_URL") != "" && os.Getenv("AWS_ENDPOINT_URL_S3") == "" {
		return general
	}
	forS3 := setting(ctx, config, func(source endpointSource, _ context.Context) (string, bool, error) {
		return source.GetServiceBaseEndpoint(ctx, "S3")
	})
	return cmp.Or(forS3, general)
}

// The SDK keeps some settings only in their sources, which are the environment and the profile. These are the methods that read them.
type (
	fipsSource interface {
		GetUseFIPSEndpoint(context.Context) (aws.FIPSEndpointState, bool, error)
	}
	dualStackSource interface {
		GetUseDualStackEndpoint(context.Context) (aws.DualStackEndpointState, bool, error)
	}
	endpointSource interface {
		GetIgnoreConfiguredEndpoints(context.Context) (bool, bool, error)
		GetServiceBaseEndpoint(context.Context, string) (string, bool, error)
	}
)

// setting reads a value from the first source that has it.
func setting[Source, Value any](ctx context.Context, config aws.Config, get func(Source, context.Context) (Value, bool, error)) (unset Value) {
	for _, source := range config.ConfigSources {
		if source, ok := source.(Source); ok {
			if value, found, err := get(source, ctx); found && err == nil {
				return value
			}
		}
	}
	return unset
}

// flag is false if the URL lacks the parameter.
func flag(parameters url.Values, name string) (bool, error) {
	value, err := strconv.ParseBool(parameters.Get(name))
	if err != nil && parameters.Has(name) {
		return false, fmt.Errorf("%s must be true or false", name)
	}
	return value, nil
}
