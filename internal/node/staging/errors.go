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

// cause is the kind of a transfer's error, which decides on retries, the failure's code and the remedy.
type cause int

const (
	other cause = iota
	noBlob
	noContainer
	denied
	superseded
	// cutOff is a blob whose last change a failed-over storage account lacks. changing is inputs that are being made again.
	cutOff
	changing
	// The last two are transient.
	transientAtEngine
	transientOnWeb
)

func (c cause) transient() bool { return c == transientAtEngine || c == transientOnWeb }

// transferError is an error whose text is fit to show: it holds no SAS and no token.
type transferError struct {
	cause cause
	text  string
	// from is kept so that a full disk can be recognised.
	from error
}

func (f *transferError) Error() string { return f.text }
func (f *transferError) Unwrap() error { return f.from }

func causeOf(err error) cause {
	if f, ok := errors.AsType[*transferError](err); ok {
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
		return &transferError{transientAtEngine, err.Error(), err}
	}
	f := &transferError{text: strings.TrimSuffix(refusal.Message.Value, ".")}
	switch refusal.Code {
	case wire.NoSuchBlob:
		f.cause = noBlob
	case wire.StorageNotFound, wire.StorageNotLinked:
		f.cause = noContainer
	case wire.RunSuperseded:
		f.cause = superseded
	case wire.BlobCutOff:
		f.cause = cutOff
	case wire.InputsChanging:
		f.cause = changing
	case wire.BlobChanged, wire.ContentMismatch:
		f.cause = transientAtEngine
	default:
		if refusal.Code.Kind().Transient() {
			f.cause = transientAtEngine
		}
	}
	return f
}

// classifyingReader classifies the errors of a download, which sets them apart from those of the file that it is copied to.
type classifyingReader struct {
	io.ReadCloser
	classify func(error) error
}

func (c classifyingReader) Read(data []byte) (int, error) {
	n, err := c.ReadCloser.Read(data)
	if err != nil && !errors.Is(err, io.EOF) {
		err = c.classify(err)
	}
	return n, err
}

// taskFailure is the error of a transfer that will not be retried, as the user is told of it.
type taskFailure struct {
	wire.FailureInfo
	from error
}

func (f *taskFailure) Error() string { return f.Message }
func (f *taskFailure) Unwrap() error { return f.from }

// transferKind is a kind of transfer, with Batch's codes for its failures.
type transferKind struct {
	codes map[cause]string
	// permission is what a SAS must allow.
	permission string
}

var (
	fetching = transferKind{permission: "reading, and for a container listing", codes: map[cause]string{
		other: wire.BlobDownloadMiscError, noBlob: wire.BlobNotFound, noContainer: wire.ResourceContainerNotFound, denied: wire.BlobAccessDenied,
	}}
	uploading = transferKind{permission: "writing", codes: map[cause]string{
		other: wire.FileUploadMiscError, noBlob: wire.FileUploadContainerNotFound, noContainer: wire.FileUploadContainerNotFound,
		denied: wire.FileUploadAccessDenied,
	}}
	installing = transferKind{codes: map[cause]string{other: wire.ApplicationPackageError}}
)

// explain makes a failure of an error. The format says what could not be done.
func (a transferKind) explain(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	kind := causeOf(err)
	message := fmt.Sprintf(format, args...) + ": " + reason(err) + "."
	f := &taskFailure{wire.FailureInfo{Category: wire.UserError, Code: a.codes[other], Message: message}, err}
	if code := a.codes[kind]; code != "" {
		f.Code = code
	}
	switch kind {
	case noBlob, noContainer:
		f.Message += " Check the name, and that it exists before the task runs."
	case denied:
		f.Message += " Give a URL whose SAS has not expired and allows " + a.permission + "."
	case transientAtEngine, transientOnWeb:
		f.Category = wire.ServerError
		f.Message += " Retrying did not help. Run it again once that can be reached."
	default:
	}
	return f
}

// reason leaves out this machine's paths, which the user has no use for.
func reason(err error) string {
	switch e := err.(type) { //nolint:errorlint // An error that wraps one of these has a better message.
	case *fs.PathError:
		return reason(e.Err)
	case *os.LinkError:
		return reason(e.Err)
	}
	return err.Error()
}

// Failure is how an error of this package is reported.
func Failure(err error) *wire.FailureInfo {
	if f, ok := errors.AsType[*taskFailure](err); ok {
		return &f.FailureInfo
	}
	return &wire.FailureInfo{Category: wire.ServerError, Code: wire.BlobDownloadMiscError, Message: reason(err)}
}
