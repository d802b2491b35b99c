package cloud

import (
	"crypto/sha1" //nolint:gosec // It detects damage, and only where another program chose it.
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"io"
	"net/http"
	"strings"
)

const (
	crc32Header    = "X-Amz-Checksum-Crc32"
	nvmePolynomial = 0x9a6c9329ac4bc9b5
)

var errDamaged = errors.New("what the service sent does not match its checksum")

// checksumHeaders has an algorithm for each header that a download may carry. Uploads use CRC-32.
var checksumHeaders = map[string]func() hash.Hash{
	crc32Header:                func() hash.Hash { return crc32.NewIEEE() },
	"X-Amz-Checksum-Crc32c":    func() hash.Hash { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) },
	"X-Amz-Checksum-Crc64nvme": func() hash.Hash { return crc64.New(crc64.MakeTable(nvmePolynomial)) },
	"X-Amz-Checksum-Sha1":      sha1.New,
	"X-Amz-Checksum-Sha256":    sha256.New,
	"X-Amz-Checksum-Sha512":    sha512.New,
}

func checksumText(sum hash.Hash) string { return base64.StdEncoding.EncodeToString(sum.Sum(nil)) }

func crc32Of(data []byte) string {
	sum := crc32.NewIEEE()
	_, _ = sum.Write(data) // A hash never fails.
	return checksumText(sum)
}

// validated gives a response's body, checked against its checksum if it has one.
// That of a multipart object ends in -N and is made from its parts' checksums, so the bytes alone cannot confirm it.
func validated(response *http.Response) io.ReadCloser {
	for name, algorithm := range checksumHeaders {
		if want := response.Header.Get(name); want != "" && !strings.Contains(want, "-") {
			return &validator{response.Body, algorithm(), want, response.ContentLength}
		}
	}
	return response.Body
}

type validator struct {
	io.ReadCloser
	sum       hash.Hash
	want      string
	remaining int64
}

// Read holds back the last bytes of a damaged object, since a caller that knows the size would not read on to find an error.
func (v *validator) Read(p []byte) (int, error) {
	n, err := v.ReadCloser.Read(p)
	_, _ = v.sum.Write(p[:n])
	v.remaining -= int64(n)
	if v.remaining == 0 && checksumText(v.sum) != v.want {
		return 0, errDamaged
	}
	return n, err
}
