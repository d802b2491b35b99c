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
	err := cloudFault(fmt.Errorf("blob: %w", failed))
	if errors.Is(err, errMissing) || absent(err) || strings.Contains(err.Error(), "hidden") || !strings.Contains(err.Error(), "no such host") {
		t.Errorf("got %v", err)
	}
}
