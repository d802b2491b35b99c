// Package workdir reads and writes the files on the machine that runs Terraform:
// sources and inputs on their way in, and results on their way back.
package workdir

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
)

const smallestBuffer, largestBuffer = 512, 32 << 10

// Hasher reads a file once, unless its size or time changes. The zero value is ready.
type Hasher struct {
	known sync.Map
}

type fileVersion struct {
	path           string
	size, modified int64
}

// File gives a file's SHA-256, in hex.
func (h *Hasher) File(ctx context.Context, path string) (string, error) {
	info, err := statRegular(path)
	if err != nil {
		return "", err
	}
	version := fileVersion{path, info.Size(), info.ModTime().UnixNano()}
	if sum, ok := h.known.Load(version); ok {
		return sum.(string), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", unreadable(path, err)
	}
	defer file.Close()
	// A buffer of the usual size would be most of the cost of a small file.
	sum, err := copyWith(ctx, io.Discard, file, make([]byte, min(info.Size()+smallestBuffer, largestBuffer)))
	if err != nil {
		return "", unreadable(path, err)
	}
	h.known.Store(version, sum)
	return sum, nil
}

// statRegular refuses all but a regular file. It is called before a file is opened, since opening a named pipe would block.
func statRegular(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, unreadable(path, err)
	case info.IsDir():
		return nil, fmt.Errorf("%q is a folder. Name one file, or ship the folder as an application package", path)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%q is not a regular file. Copy what it holds to one", path)
	}
	return info, nil
}

func unreadable(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%q does not exist. It must be there when the plan is made, and a relative path starts where Terraform runs. "+
			"To destroy without it, add -refresh=false", path)
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("%q cannot be read: %w", path, err)
}

// Copy streams until the context ends, and gives the SHA-256 of what it copied.
func Copy(ctx context.Context, to io.Writer, from io.Reader) (string, error) {
	return copyWith(ctx, to, from, make([]byte, largestBuffer))
}

func copyWith(ctx context.Context, to io.Writer, from io.Reader, buffer []byte) (string, error) {
	hash := sha256.New()
	_, err := io.CopyBuffer(io.MultiWriter(hash, to), contextReader{ctx, from}, buffer)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// Sum gives the SHA-256 of a text.
func Sum(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

type contextReader struct {
	ctx  context.Context
	from io.Reader
}

func (r contextReader) Read(data []byte) (int, error) {
	if err := context.Cause(r.ctx); err != nil {
		return 0, err
	}
	return r.from.Read(data)
}
