package cloud

import (
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/sync/errgroup"
)

const (
	// multipartThreshold is the size from which an object is uploaded in parts.
	multipartThreshold = 2 * partSize
	maxParts           = 10_000
	abortTimeout       = 10 * time.Second
)

type s3Part struct {
	ChecksumCRC32 string `xml:",omitempty"`
	ETag          string
	PartNumber    int
}

func (s *s3) sendsChecksums() bool {
	return s.config.RequestChecksumCalculation == aws.RequestChecksumCalculationWhenSupported
}

func (s *s3) upload(ctx context.Context, key string, body io.Reader, metadata map[string]string) error {
	header := s.encryption.Clone()
	header.Set("Content-Type", contentType)
	for name, value := range metadata {
		header.Set(s3MetadataPrefix+name, value)
	}
	start, err := io.ReadAll(io.LimitReader(body, multipartThreshold))
	if err != nil {
		return err
	}
	if len(start) < multipartThreshold {
		_, err := s.put(ctx, key, nil, header, start)
		return err
	}
	return s.uploadMultipart(ctx, key, header, io.MultiReader(bytes.NewReader(start), body))
}

// put sends a whole object or one part, and gives the answer's header.
func (s *s3) put(ctx context.Context, key string, query url.Values, header http.Header, data []byte) (http.Header, error) {
	if s.sendsChecksums() {
		header.Set("X-Amz-Sdk-Checksum-Algorithm", "CRC32")
		header.Set(crc32Header, crc32Of(data))
	}
	return s.call(ctx, s3Request{http.MethodPut, key, query, header, data}, nil)
}

func (s *s3) uploadMultipart(ctx context.Context, key string, header http.Header, body io.Reader) error {
	if s.sendsChecksums() {
		header.Set("X-Amz-Checksum-Algorithm", "CRC32")
	}
	var created struct {
		ID string `xml:"UploadId"`
	}
	if _, err := s.call(ctx, s3Request{http.MethodPost, key, url.Values{"uploads": {""}}, header, nil}, &created); err != nil {
		return err
	}
	parts, err := s.uploadParts(ctx, key, created.ID, body)
	if err == nil {
		err = s.completeMultipart(ctx, key, created.ID, parts)
	}
	if err != nil {
		// S3 keeps the parts, and charges for them, until it is told otherwise. If this fails too, the first error says more.
		aborting, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
		defer cancel()
		_, _ = s.call(aborting, s3Request{method: http.MethodDelete, key: key, query: url.Values{"uploadId": {created.ID}}}, nil)
	}
	return err
}

func (s *s3) uploadParts(ctx context.Context, key, uploadID string, body io.Reader) (parts []*s3Part, err error) {
	puts, putting := errgroup.WithContext(ctx)
	puts.SetLimit(partsAtOnce)
	for putting.Err() == nil {
		var data []byte
		if data, err = readPart(body); err != nil || len(data) == 0 {
			break
		}
		if len(parts) == maxParts {
			err = fmt.Errorf("S3 takes no more than %d parts of %d MiB", maxParts, partSize>>20)
			break
		}
		part := &s3Part{PartNumber: len(parts) + 1}
		parts = append(parts, part)
		puts.Go(func() error {
			query := url.Values{"uploadId": {uploadID}, "partNumber": {fmt.Sprint(part.PartNumber)}}
			answer, err := s.put(putting, key, query, http.Header{"Content-Type": {contentType}}, data)
			part.ETag, part.ChecksumCRC32 = answer.Get("ETag"), answer.Get(crc32Header)
			return err
		})
	}
	// The context's error counts too: if it ended the loop, the parts are not the whole object.
	return parts, cmp.Or(puts.Wait(), err, ctx.Err())
}

// readPart gives less than a whole part only at the end of body.
func readPart(body io.Reader) ([]byte, error) {
	part := bytes.NewBuffer(make([]byte, 0, partSize+bytes.MinRead)) // With that much to spare, it never grows.
	_, err := part.ReadFrom(io.LimitReader(body, partSize))
	return part.Bytes(), err
}

func (s *s3) completeMultipart(ctx context.Context, key, uploadID string, parts []*s3Part) error {
	list, err := xml.Marshal(struct {
		XMLName xml.Name  `xml:"http://s3.amazonaws.com/doc/2006-03-01/ CompleteMultipartUpload"`
		Parts   []*s3Part `xml:"Part"`
	}{Parts: parts})
	if err != nil {
		return err
	}
	// Decoding the answer shows that it arrived whole: its status is sent before the outcome is known.
	var completed struct{}
	header := http.Header{"Content-Type": {"application/xml"}}
	_, err = s.call(ctx, s3Request{http.MethodPost, key, url.Values{"uploadId": {uploadID}}, header, list}, &completed)
	return err
}
