package cloud

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/smithy-go"
	smithytime "github.com/aws/smithy-go/time"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const (
	// maxAnswerSize is well above a page of a thousand keys.
	maxAnswerSize = 32 << 20
	// A body of continueThreshold or more is sent only once the service has accepted the request's headers.
	continueThreshold = 2 << 20
	// toleratedSkew is how far off a signature's time may be before a refusal is put down to that.
	toleratedSkew = 4 * time.Minute
)

// s3Signer escapes no path, since S3 signs a path as it is sent.
var s3Signer = v4.NewSigner(func(options *v4.SignerOptions) { options.DisableURIPathEscaping = true })

// s3Request is about an object, or about the bucket if it has no key.
type s3Request struct {
	method, key string
	query       url.Values
	header      http.Header
	body        []byte
}

// call makes a request whose answer is small, and decodes its XML into result unless that is nil.
func (s *s3) call(ctx context.Context, r s3Request, result any) (header http.Header, err error) {
	err = s.send(ctx, r, func(response *http.Response) error {
		defer response.Body.Close()
		header = response.Header
		answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerSize))
		if err != nil {
			return &smithyhttp.RequestSendError{Err: err}
		}
		// S3 may begin a slow answer with 200, and fail afterwards.
		if code := errorCode(answer); code != "" {
			return s3Error(http.StatusInternalServerError, code)
		}
		if result == nil {
			return nil
		}
		return xml.Unmarshal(answer, result)
	})
	return header, err
}

// send retries a request as the SDK's policy says. If receive accepts a response, it must see that the body is closed.
func (s *s3) send(ctx context.Context, r s3Request, receive func(*http.Response) error) error {
	retryer := s.config.Retryer()
	for attempt := 1; ; attempt++ {
		skew := s.clockSkew.Load()
		err := s.attempt(ctx, r, receive)
		if err == nil {
			return nil
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
		signedAtWrongTime := time.Duration(s.clockSkew.Load()-skew).Abs() > toleratedSkew
		if attempt >= retryer.MaxAttempts() || !retryer.IsErrorRetryable(err) && !signedAtWrongTime {
			return err
		}
		delay, delayErr := retryer.RetryDelay(attempt, err)
		if delayErr != nil {
			return err
		}
		if err := smithytime.SleepWithContext(ctx, delay); err != nil {
			return err
		}
	}
}

func (s *s3) attempt(ctx context.Context, r s3Request, receive func(*http.Response) error) error {
	request, err := s.sign(ctx, r)
	if err != nil {
		return err
	}
	response, err := s.config.HTTPClient.Do(request)
	if err != nil {
		return &smithyhttp.RequestSendError{Err: err}
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil && !s.config.DisableClockSkewCorrection {
		s.clockSkew.Store(int64(time.Until(date)))
	}
	if response.StatusCode < http.StatusMultipleChoices {
		err = receive(response)
	} else {
		answer, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerSize)) // Without it, the status says enough.
		err = s3Error(response.StatusCode, errorCode(answer))
	}
	if err != nil {
		_ = response.Body.Close()
	}
	return err
}

func (s *s3) sign(ctx context.Context, r s3Request) (*http.Request, error) {
	credentials, err := s.config.Credentials.Retrieve(ctx)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, r.method, s.endpoint.address(r.key), bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = r.query.Encode()
	maps.Copy(request.Header, r.header)
	request.Header.Set("User-Agent", "batchhub")
	request.Header.Set("Accept-Encoding", "identity") // Otherwise Go would unpack an object that is stored as gzip.
	if len(r.body) >= continueThreshold {
		request.Header.Set("Expect", "100-continue")
	}
	hash := "UNSIGNED-PAYLOAD" // TLS protects an upload, so it need not be hashed again.
	if r.method != http.MethodPut || request.URL.Scheme != "https" {
		hash = fmt.Sprintf("%x", sha256.Sum256(r.body))
	}
	request.Header.Set("X-Amz-Content-Sha256", hash)
	now := time.Now().Add(time.Duration(s.clockSkew.Load()))
	return request, s3Signer.SignHTTP(ctx, credentials, request, hash, s.endpoint.signingName, s.endpoint.signingRegion, now)
}

// errorCode is empty unless the answer is one of S3's error documents.
func errorCode(answer []byte) string {
	var document struct {
		XMLName xml.Name `xml:"Error"`
		Code    string
	}
	_ = xml.Unmarshal(answer, &document)
	return document.Code
}

// s3Error has the form that the SDK's retry policy understands.
// An answer with no code, as to a HEAD request, is named after its status: 404 is NotFound.
func s3Error(status int, code string) error {
	code = cmp.Or(code, strings.ReplaceAll(http.StatusText(status), " ", ""), "UnknownError")
	return &smithyhttp.ResponseError{
		Response: &smithyhttp.Response{Response: &http.Response{StatusCode: status}},
		Err:      &smithy.GenericAPIError{Code: code},
	}
}
