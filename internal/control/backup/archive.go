// Package backup copies all that an engine holds to one file, and back.
//
// The file is a gzipped tar archive of these entries, in this order:
//
//	manifest.json               the format, and whose backup it is
//	tables/TABLE/NUMBER.jsonl   a line that names the columns, and then one array for each row
//	storage/..., contents/...   blobs and uploaded files, as in the data directory
//	summary.json                how much there is
//	SHA256SUMS                  of all the others, as sha256sum writes them
//
// Nothing in it is particular to one kind of database.
package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"time"
)

const (
	// Format numbers the layout of the archive.
	Format = 1

	manifestName = "manifest.json"
	summaryName  = "summary.json"
	sumsName     = "SHA256SUMS"
	tablesFolder = "tables/"

	bufferSize = 256 << 10
)

func sumLine(sum []byte, name string) string { return fmt.Sprintf("%x  %s\n", sum, name) }

// archiveWriter adds entries, and collects their checksums for the final SHA256SUMS entry.
type archiveWriter struct {
	ctx    context.Context
	buffer *bufio.Writer
	gzip   *gzip.Writer
	tar    *tar.Writer
	sums   bytes.Buffer
	taken  time.Time
}

func newArchiveWriter(ctx context.Context, to io.Writer, taken time.Time) *archiveWriter {
	w := &archiveWriter{ctx: ctx, buffer: bufio.NewWriterSize(to, bufferSize), taken: taken}
	w.gzip, _ = gzip.NewWriterLevel(w.buffer, gzip.BestSpeed) // The level is valid.
	w.tar = tar.NewWriter(w.gzip)
	return w
}

func (w *archiveWriter) add(name string, size int64, modified time.Time, body io.Reader) error {
	header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size, Mode: 0o600, ModTime: modified, Format: tar.FormatPAX}
	if err := w.tar.WriteHeader(header); err != nil {
		return err
	}
	sum := sha256.New()
	if _, err := io.CopyN(io.MultiWriter(w.tar, sum), interruptible{w.ctx, body}, size); err != nil {
		return fmt.Errorf("copying %s: %w", name, err)
	}
	w.sums.WriteString(sumLine(sum.Sum(nil), name))
	return nil
}

func (w *archiveWriter) addBytes(name string, data []byte) error {
	return w.add(name, int64(len(data)), w.taken, bytes.NewReader(data))
}

func (w *archiveWriter) addJSON(name string, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return w.addBytes(name, append(text, '\n'))
}

// finish writes the checksums, without which an archive is invalid, so one that failed midway is never mistaken for complete.
func (w *archiveWriter) finish() error {
	err := w.addBytes(sumsName, w.sums.Bytes())
	for _, step := range []func() error{w.tar.Close, w.gzip.Close, w.buffer.Flush} {
		if err == nil {
			err = step()
		}
	}
	return err
}

// interruptible is a reader that fails once its context ends, so that a large file does not delay an interrupt.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	return r.Reader.Read(p)
}
