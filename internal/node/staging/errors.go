package staging

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// cause is the kind of a fault, which decides on retries, the failure's code and the remedy.
type cause int

const (
	other cause = iota
	noBlob
	noContainer
	denied
	superseded
	// These may pass.
	engineFault
	webFault
)

func (c cause) transient() bool { return c == engineFault || c == webFault }

// fault is an error whose text is fit to show: it holds no SAS and no token.
type fault struct {
	cause cause
	text  string
	// from is kept so that a lack of room can be told.
	from error
}

func (f *fault) Error() string { return f.text }
func (f *fault) Unwrap() error { return f.from }

func causeOf(err error) cause {
	if f, ok := errors.AsType[*fault](err); ok {
		return f.cause
	}
	return other
}

// fromEngine classifies an error of the engine's client.
func fromEngine(err error) error {
	refusal, refused := errors.AsType[*wire.Error](err)
	switch {
	case err == nil:
		return nil
	case !refused:
		return &fault{engineFault, err.Error(), err}
	}
	f := &fault{text: strings.TrimSuffix(refusal.Message.Value, ".")}
	switch refusal.Code {
	case wire.NoSuchBlob:
		f.cause = noBlob
	case wire.StorageNotFound, wire.StorageNotLinked:
		f.cause = noContainer
	case wire.RunSuperseded:
		f.cause = superseded
	case wire.BlobChanged, wire.ContentMismatch:
		f.cause = engineFault
	default:
		if refusal.Code.Kind().Transient() {
			f.cause = engineFault
		}
	}
	return f
}

// classified tells the faults of a download from those of the file that it is copied to.
type classified struct {
	io.ReadCloser
	classify func(error) error
}

func (c classified) Read(data []byte) (int, error) {
	n, err := c.ReadCloser.Read(data)
	if err != nil && !errors.Is(err, io.EOF) {
		err = c.classify(err)
	}
	return n, err
}

// failed is a transfer that is over, as the user is told of it.
type failed struct {
	wire.FailureInfo
	from error
}

func (f *failed) Error() string { return f.Message }
func (f *failed) Unwrap() error { return f.from }

// action is what the failures of fetching, or of uploading, are called.
type action struct {
	codes map[cause]string
	// leave is what a SAS must allow.
	leave string
}

var (
	fetching = action{leave: "reading, and for a container listing", codes: map[cause]string{
		other: wire.BlobDownloadMiscError, noBlob: wire.BlobNotFound, noContainer: wire.ResourceContainerNotFound, denied: wire.BlobAccessDenied,
	}}
	uploading = action{leave: "writing", codes: map[cause]string{
		other: wire.FileUploadMiscError, noBlob: wire.FileUploadContainerNotFound, noContainer: wire.FileUploadContainerNotFound, denied: wire.FileUploadAccessDenied,
	}}
	installing = action{codes: map[cause]string{other: wire.ApplicationPackageError}}
)

// explain makes a failure of an error. The format says what could not be done.
func (a action) explain(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	kind := causeOf(err)
	f := &failed{wire.FailureInfo{Category: wire.UserError, Code: a.codes[other], Message: fmt.Sprintf(format, args...) + ": " + reason(err) + "."}, err}
	if code := a.codes[kind]; code != "" {
		f.Code = code
	}
	switch kind {
	case noBlob, noContainer:
		f.Message += " Check the name, and that it exists before the task runs."
	case denied:
		f.Message += " Give a URL whose SAS has not expired and allows " + a.leave + "."
	case engineFault, webFault:
		f.Category = wire.ServerError
		f.Message += " Retrying did not help. Run it again once that can be reached."
	default:
	}
	return f
}

// reason leaves out this machine's paths, which the user has no use for.
func reason(err error) string {
	switch e := err.(type) { //nolint:errorlint // What wraps one of these has said more.
	case *fs.PathError:
		return reason(e.Err)
	case *os.LinkError:
		return reason(e.Err)
	}
	return err.Error()
}

// Failure is how an error of this package is reported.
func Failure(err error) *wire.FailureInfo {
	if f, ok := errors.AsType[*failed](err); ok {
		return &f.FailureInfo
	}
	return &wire.FailureInfo{Category: wire.ServerError, Code: wire.BlobDownloadMiscError, Message: reason(err)}
}
