package blob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/aws/smithy-go"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

var (
	errNoBucket = fmt.Errorf("there is no such bucket or container (%w)", fs.ErrNotExist)

	secretVariables = []string{
		"AZURE_STORAGE_CONNECTION_STRING", "AZURE_STORAGE_KEY", "AZURE_STORAGE_SAS_TOKEN",
		"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_ACCESS_KEY_ID",
	}
)

// redactCloudError reduces an SDK's error to its cause, since the full text may quote a signed URL or request.
// Only the service's own answer counts as missing: a failed DNS lookup must not pass for a deleted blob.
func redactCloudError(err error) error {
	if _, refused := errors.AsType[*wire.Error](err); err == nil || refused || errors.Is(err, errPaused) {
		return err
	}
	code := ""
	if azure, ok := errors.AsType[*azcore.ResponseError](err); ok {
		code = cmp.Or(azure.ErrorCode, fmt.Sprint("status ", azure.StatusCode))
	} else if s3, ok := errors.AsType[smithy.APIError](err); ok {
		code = s3.ErrorCode()
	}
	switch {
	case code == "BlobNotFound" || code == "NoSuchKey" || code == "NotFound":
		return errMissing
	case code == "ContainerNotFound" || code == "NoSuchBucket":
		return errNoBucket
	case code != "":
		return fmt.Errorf("the service answered %.100s", code)
	case errors.Is(err, context.Canceled):
		return context.Canceled
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("the service did not answer in time")
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	text := err.Error()
	for _, name := range secretVariables {
		if secret := os.Getenv(name); secret != "" {
			text = strings.ReplaceAll(text, secret, "$"+name)
		}
	}
	return errors.New(text)
}
