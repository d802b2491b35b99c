package fleet

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"sync"
)

// Program is the file that agents run from. It is held open, so that an upgrade on disk changes nothing that is served.
type Program struct {
	file     *os.File
	size     int64
	checksum func() (string, error)
}

// OpenProgram opens the file, and does not read it yet: most engines never serve it.
func OpenProgram(path string) (*Program, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	p := &Program{file: file}
	p.checksum = sync.OnceValues(func() (string, error) {
		hash := sha256.New()
		_, err := io.Copy(hash, p.Reader())
		return hex.EncodeToString(hash.Sum(nil)), err
	})
	p.size, err = file.Seek(0, io.SeekEnd)
	return p, err
}

// Checksum gives its SHA-256, in hexadecimal.
func (p *Program) Checksum() (string, error) { return p.checksum() }

// Reader reads it from the start.
func (p *Program) Reader() io.ReadSeeker { return io.NewSectionReader(p.file, 0, p.size) }

// Close closes the file.
func (p *Program) Close() error { return p.file.Close() }
