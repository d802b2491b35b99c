package cloud

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	smithytime "github.com/aws/smithy-go/time"
)

const s3MetadataPrefix = "x-amz-meta-"

// s3 is one bucket of Amazon S3, or of a service with its API.
type s3 struct {
	config   aws.Config
	endpoint s3Endpoint
	// encryption holds the headers that ask for server-side encryption.
	encryption http.Header
	// clockSkew is how far the service's clock is ahead of ours, in nanoseconds.
	clockSkew atomic.Int64
}

func (s *s3) stat(ctx context.Context, key string) (Properties, error) {
	header, err := s.call(ctx, s3Request{method: http.MethodHead, key: key}, nil)
	return s3Properties(header), err
}

func (s *s3) download(ctx context.Context, key string, offset int64) (body io.ReadCloser, properties Properties, err error) {
	header := http.Header{}
	if offset > 0 {
		header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	validates := s.config.ResponseChecksumValidation == aws.ResponseChecksumValidationWhenSupported
	if validates {
		header.Set("X-Amz-Checksum-Mode", "ENABLED")
	}
	err = s.send(ctx, s3Request{method: http.MethodGet, key: key, header: header}, func(response *http.Response) error {
		if response.ContentLength < 0 {
			return errors.New("the service did not give the object's size")
		}
		body, properties = response.Body, s3Properties(response.Header)
		if validates && offset == 0 { // A checksum is of the whole object.
			body = validated(response)
		}
		return nil
	})
	return body, properties, err
}

func (s *s3) list(ctx context.Context, prefix, token string, limit int32) (keys []string, next string, err error) {
	query := url.Values{"list-type": {"2"}, "max-keys": {fmt.Sprint(limit)}}
	if prefix != "" {
		query.Set("prefix", prefix)
	}
	if token != "" {
		query.Set("continuation-token", token)
	}
	var page struct {
		Keys                  []string `xml:"Contents>Key"`
		NextContinuationToken string
	}
	_, err = s.call(ctx, s3Request{method: http.MethodGet, query: query}, &page)
	return page.Keys, page.NextContinuationToken, err
}

// remove looks first, since deleting a key that is not there would add a delete marker to a versioned bucket.
func (s *s3) remove(ctx context.Context, key string) error {
	if _, err := s.stat(ctx, key); err != nil {
		return err
	}
	_, err := s.call(ctx, s3Request{method: http.MethodDelete, key: key}, nil)
	return err
}

// s3Properties leaves at zero what the header lacks.
func s3Properties(header http.Header) Properties {
	properties := Properties{ETag: header.Get("ETag"), Metadata: map[string]string{}}
	properties.Size, _ = strconv.ParseInt(header.Get("Content-Length"), 10, 64)
	properties.Modified, _ = smithytime.ParseHTTPDate(header.Get("Last-Modified"))
	for name, values := range header {
		if name, found := strings.CutPrefix(strings.ToLower(name), s3MetadataPrefix); found {
			properties.Metadata[name] = values[0]
		}
	}
	return properties
}
