package agent

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/process"
)

// output is a run's standard output and error.
type output struct {
	stdout, stderr stream
	// warning ends the tail of stderr, if the file had no room for it.
	warning string
}

// stream has a writer for the program, and a reader that outlasts both that and the file's name.
type stream struct {
	writer, reader *os.File
	// pipe is nil for a run without secrets or a quota, whose writer is the file itself.
	pipe *outputPipe
}

func openOutput(dir string, rules outputRules) (*output, error) {
	o := new(output)
	err := errors.Join(o.stdout.open(filepath.Join(dir, wire.StdoutFile), rules), o.stderr.open(filepath.Join(dir, wire.StderrFile), rules))
	if err != nil {
		o.close()
		return nil, err
	}
	return o, nil
}

func (s *stream) open(path string, rules outputRules) (err error) {
	s.writer, err = openRegular(path, os.O_RDWR|os.O_CREATE|os.O_APPEND)
	if err == nil {
		s.reader, err = openRegular(path, os.O_RDONLY)
	}
	if err != nil || len(rules.secrets) == 0 && rules.quota == nil {
		return err
	}
	pipe, writer, err := startPipe(s.writer, rules)
	if err == nil {
		s.pipe, s.writer = pipe, writer
	}
	return err
}

// openRegular is os.OpenFile without the five system calls by which that finds out that a regular file cannot be polled.
func openRegular(path string, flags int) (*os.File, error) {
	for {
		descriptor, err := syscall.Open(path, flags|syscall.O_CLOEXEC, 0o600)
		if err == nil {
			return os.NewFile(uintptr(descriptor), path), nil
		} else if !errors.Is(err, syscall.EINTR) {
			return nil, &os.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

func (o *output) hasWriter() bool {
	if o.stdout.pipe == nil {
		return process.HasWriter(o.stdout.reader) || process.HasWriter(o.stderr.reader)
	}
	return o.stdout.pipe.catchUp() || o.stderr.pipe.catchUp()
}

// flush brings the files up to date. It gives a failure if they lack some output, of which a program that writes to a pipe cannot know.
func (o *output) flush() *wire.FailureInfo {
	if o.stdout.pipe == nil {
		return nil
	}
	err := cmp.Or(o.stdout.pipe.flush(), o.stderr.pipe.flush())
	if err == nil {
		return nil
	}
	err = cmp.Or(errors.Unwrap(err), err) // The user has no use for the path.
	return &wire.FailureInfo{Category: wire.ServerError, Code: wire.FileUploadMiscError,
		Message: fmt.Sprintf("Some of its output could not be written: %v. Make room on the node's disk, and run it again.", err)}
}

// closeWriters may be called twice. It drops errors, since the agent itself has written nothing through them.
func (o *output) closeWriters() {
	_ = o.stdout.writer.Close()
	_ = o.stderr.writer.Close()
}

func (o *output) close() {
	o.closeWriters()
	_ = o.stdout.reader.Close()
	_ = o.stderr.reader.Close()
}

// warn adds a line of the agent's own to stderr.
func (o *output) warn(text string) {
	line := fmt.Sprintln("batchhub:", text)
	file, err := o.stderr.openToAppend()
	if err == nil {
		_, err = file.WriteString(line)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		o.warning = line
	}
}

// openToAppend follows no link out of the task's directory, which a sandboxed task could have put in the file's place.
func (s *stream) openToAppend() (*os.File, error) {
	root, err := os.OpenRoot(filepath.Dir(s.reader.Name()))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.OpenFile(filepath.Base(s.reader.Name()), os.O_WRONLY|os.O_APPEND|syscall.O_NONBLOCK, 0)
}

func (o *output) tails() wire.Output {
	return wire.Output{Stdout: o.stdout.tail(""), Stderr: o.stderr.tail(o.warning)}
}

func (s *stream) tail(suffix string) wire.Tail {
	var size int64
	if info, err := s.reader.Stat(); err == nil {
		size = info.Size()
	}
	if size == 0 && suffix == "" {
		return wire.Tail{}
	}
	data := make([]byte, min(size, int64(wire.OutputTailSize-len(suffix))))
	offset := size - int64(len(data))
	n, _ := s.reader.ReadAt(data, offset) // What could be read is the best there is.
	return wire.Tail{Data: append(data[:n], suffix...), Size: offset + int64(n+len(suffix))}
}
