package agent

import (
	"cmp"
	"os"
	"sync"
	"syscall"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/mask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	pipeReadSize = 64 << 10
	// pipeReadLimit reads empty the largest pipe that Linux allows by default. More can come only from a process that is still writing.
	pipeReadLimit = 16
)

// pipeBuffers spares each quiet task a buffer of its own.
var pipeBuffers = sync.Pool{New: func() any { return new([pipeReadSize]byte) }}

// maskingPipe stands between a program and an output file, so that no secret reaches the disk.
// It outlives its run for as long as a daemon holds it open.
type maskingPipe struct {
	pipe syscall.RawConn

	mu     sync.Mutex
	file   *os.File
	stream mask.Stream
	ended  bool
	// err is the first error in writing the file. Nothing is written after it.
	err error
}

// startMasking gives the end for the program to write to. Unless it fails, it takes over the file.
func startMasking(file *os.File, secrets mask.Secrets) (*maskingPipe, *os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	raw, _ := reader.SyscallConn() // It fails only for a nil file.
	p := &maskingPipe{pipe: raw, file: file, stream: mask.Stream{Secrets: secrets}}
	go func() {
		defer reader.Close()
		_ = raw.Read(func(descriptor uintptr) bool { // Nothing else closes the reader, or gives it a deadline.
			for {
				if empty := p.copyOnce(descriptor); empty {
					return !p.isOpen()
				}
			}
		})
	}()
	return p, writer, nil
}

// copyOnce never waits for the program. It reports whether the pipe was empty.
func (p *maskingPipe) copyOnce(descriptor uintptr) (empty bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended {
		return true
	}
	buffer := pipeBuffers.Get().(*[pipeReadSize]byte)
	defer pipeBuffers.Put(buffer)
	n, ended := readNow(descriptor, buffer[:])
	if n > 0 {
		p.write(p.stream.Append(nil, buffer[:n]))
	} else if ended {
		p.write(p.stream.Flush(nil))
		p.err = cmp.Or(p.err, p.file.Close())
		p.ended = true
	}
	return n <= 0
}

func (p *maskingPipe) write(data []byte) {
	if p.err == nil && len(data) > 0 {
		_, p.err = p.file.Write(data)
	}
}

// isOpen reports whether the end of the pipe has yet to be read.
func (p *maskingPipe) isOpen() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.ended
}

// catchUp copies what the pipe holds now, and reports whether any process may still write to it.
func (p *maskingPipe) catchUp() (open bool) {
	_ = p.pipe.Control(func(descriptor uintptr) { // It fails once the pipe has ended.
		for range pipeReadLimit + 1 {
			if empty := p.copyOnce(descriptor); empty {
				return
			}
		}
	})
	return p.isOpen()
}

// flush puts all that has been printed so far in the file.
func (p *maskingPipe) flush() error {
	p.catchUp()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.write(p.stream.Flush(nil))
	return p.err
}

// maskFailures covers the messages that quote a variable, such as PATH or one in an output's path.
func maskFailures(result *agentwire.RunResult, secrets mask.Secrets) {
	for _, failure := range []*wire.FailureInfo{result.Failure, result.UploadFailure} {
		if failure != nil {
			failure.Message = string(secrets.Text([]byte(failure.Message)))
		}
	}
}
