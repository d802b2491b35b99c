package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/blob"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/store"
)

const metadataLimit = 16 << 20

var errNotABackup = errors.New("this is not a batchhub backup, or its beginning is damaged; name a file that \"batchhub backup\" wrote")

func damaged(cause error) error {
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return errors.New("the backup is cut short; copy it again from where it came from, or use another")
	}
	return fmt.Errorf("the backup is damaged (%w); copy it again from where it came from, or use another", cause)
}

// archiveReader reads a backup in one pass, so it knows only at the end whether everything was intact.
type archiveReader struct {
	wire.Backup
	gzip *gzip.Reader
	tar  *tar.Reader
	// sums hashes the text that SHA256SUMS must have, so that no list of entries is kept in memory.
	sums hash.Hash
}

// openArchive reads the manifest.
func openArchive(from io.Reader) (*archiveReader, error) {
	unzipped, err := gzip.NewReader(bufio.NewReaderSize(from, bufferSize))
	if err != nil {
		return nil, errNotABackup
	}
	r := &archiveReader{gzip: unzipped, tar: tar.NewReader(unzipped), sums: sha256.New()}
	header, err := r.tar.Next()
	if err != nil || header.Name != manifestName || r.readEntry(header, decodeInto(&r.Backup)) != nil || r.Format < 1 || r.EngineID == "" {
		return nil, errNotABackup
	}
	if newest := store.NewestSchema(); r.Format > Format || r.Schema > newest {
		return nil, fmt.Errorf("the backup has format %d and schema %d, from batchhub %.40s, "+
			"and this one reads up to format %d and schema %d; upgrade batchhub",
			r.Format, r.Schema, r.Version, Format, newest)
	}
	return r, nil
}

func decodeInto(value any) func(io.Reader) error {
	return func(body io.Reader) error {
		return json.NewDecoder(io.LimitReader(body, metadataLimit)).Decode(value)
	}
}

// readEntry passes the current entry's body to use, and records its checksum.
func (r *archiveReader) readEntry(header *tar.Header, use func(io.Reader) error) error {
	sum := sha256.New()
	if err := use(io.TeeReader(r.tar, sum)); err != nil {
		return err
	}
	if _, err := io.Copy(sum, r.tar); err != nil {
		return damaged(err)
	}
	_, err := io.WriteString(r.sums, sumLine(sum.Sum(nil), header.Name))
	return err
}

// eachEntry visits the parts of the tables and then the files. It rejects a file whose name would escape its folder.
func (r *archiveReader) eachEntry(visit func(header *tar.Header, body io.Reader) error) error {
	for inFiles := false; ; {
		header, err := r.tar.Next()
		if err != nil {
			return damaged(err)
		}
		use := func(body io.Reader) error { return visit(header, body) }
		switch name := header.Name; {
		case header.Typeflag != tar.TypeReg:
			return damaged(fmt.Errorf("its entry %.200q is not a plain file", name))
		case name == sumsName:
			return r.verifyChecksums()
		case name == summaryName:
			if err := r.readEntry(header, decodeInto(&r.BackupContents)); err != nil {
				return damaged(err)
			}
			continue
		case blob.IsFileName(name):
			inFiles = true
		case inFiles || !strings.HasPrefix(name, tablesFolder):
			return damaged(fmt.Errorf("its entry %.200q has no place there", name))
		}
		if err := r.readEntry(header, use); err != nil {
			return err
		}
	}
}

func (r *archiveReader) verifyChecksums() error {
	listed := sha256.New()
	if _, err := io.Copy(listed, r.tar); err != nil {
		return damaged(err)
	}
	if !bytes.Equal(listed.Sum(nil), r.sums.Sum(nil)) {
		return damaged(errors.New("its entries do not match their checksums"))
	}
	if _, err := r.tar.Next(); err == nil {
		return damaged(errors.New("it goes on after its checksums"))
	} else if err != io.EOF {
		return damaged(err)
	}
	// Only at the end of its stream does gzip check its own sum.
	if _, err := io.Copy(io.Discard, r.gzip); err != nil {
		return damaged(err)
	}
	return nil
}

// HasHeader reports whether a file starts like a backup of any version.
func HasHeader(file io.Reader) bool {
	_, err := openArchive(file)
	return !errors.Is(err, errNotABackup)
}

// Verify reads a whole backup, and describes it if it is intact and this version can restore it.
func Verify(ctx context.Context, from io.Reader) (*wire.Backup, error) {
	r, err := openArchive(interruptible{ctx, from})
	if err == nil {
		err = r.eachEntry(func(*tar.Header, io.Reader) error { return nil })
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, err
	}
	return &r.Backup, nil
}
