package blob

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"testing"
)

func TestAFailedLookupIsNoMissingBlobAndQuotesNoSignature(t *testing.T) {
	t.Parallel()
	failed := &url.Error{Op: "Get", URL: "https://storage.invalid/c?sig=hidden", Err: &net.DNSError{Err: "no such host", Name: "storage.invalid"}}
	err := redactCloudError(fmt.Errorf("blob: %w", failed))
	if errors.Is(err, errMissing) || isNotExist(err) || strings.Contains(err.Error(), "hidden") || !strings.Contains(err.Error(), "no such host") {
		t.Errorf("got %v", err)
	}
}
