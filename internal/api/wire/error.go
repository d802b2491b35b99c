package wire

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// The keys of the values that name an error's property, the region that is down, and the seconds to wait before another try.
const (
	PropertyName      = "PropertyName"
	DownLocation      = "Location"
	RetryAfterSeconds = "RetryAfterSeconds"
)

// Error is the body of a refused call.
type Error struct {
	Code    Code         `json:"code"`
	Message ErrorMessage `json:"message"`
	Values  []ErrorValue `json:"values,omitempty"`
}

// ErrorMessage is an error's text.
type ErrorMessage struct {
	Lang  string `json:"lang"`
	Value string `json:"value"`
}

// ErrorValue is one detail of an error.
type ErrorValue struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Errorf makes an error with a formatted message.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: ErrorMessage{Lang: "en-US", Value: fmt.Sprintf(format, args...)}}
}

// With adds a detail.
func (e *Error) With(key, value string) *Error {
	e.Values = append(e.Values, ErrorValue{Key: key, Value: value})
	return e
}

// About names the property that the error is about, as a dotted path.
func (e *Error) About(property string) *Error {
	return e.With(PropertyName, property)
}

// RetryAfter says how long to wait before another try.
func (e *Error) RetryAfter(seconds int) *Error {
	return e.With(RetryAfterSeconds, strconv.Itoa(seconds))
}

// Property is the property that the error is about, or "".
func (e *Error) Property() string {
	return e.Value(PropertyName)
}

// Value is the detail with that key, or "".
func (e *Error) Value(key string) string {
	for _, value := range e.Values {
		if value.Key == key {
			return value.Value
		}
	}
	return ""
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s (%s)", e.Message.Value, e.Code)
}

// HasCode reports whether err is an Error with one of the codes.
func HasCode(err error, codes ...Code) bool {
	apiErr, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(codes, apiErr.Code)
}

// HasKind reports whether err is an Error of one of the kinds.
func HasKind(err error, kinds ...Kind) bool {
	apiErr, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(kinds, apiErr.Code.Kind())
}

// IsNotFound reports whether err says that an object, or its owner, does not exist.
func IsNotFound(err error) bool { return HasKind(err, KindNotFound) }
