// Package httpjson reads requests and writes replies as Batch's REST API does.
package httpjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"regexp"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// BodyLimit is the size, in bytes, past which an ordinary request is refused.
const BodyLimit = 1 << 20

// drainLimit is how much of an oversized body is read and discarded. A client that is cut off while it sends
// never sees the error, and Batch's clients rely on that error to split a call.
const drainLimit = 32 << 20

// embeddedType matches the Go names that the decoder puts in a property's path. No property begins with a capital.
var embeddedType = regexp.MustCompile(`\b[A-Z]\w*\.`)

// Read decodes a body over the defaults that into holds. An empty body leaves them unchanged.
func Read(r *http.Request, limit int64, into any) error {
	body, err := Body(r, limit)
	if err != nil || len(body) == 0 {
		return err
	}
	return Decode(body, into)
}

// Body reads a request's body, of up to limit bytes.
func Body(r *http.Request, limit int64) ([]byte, error) {
	tooLarge := wire.Errorf(wire.RequestBodyTooLarge, "The request body is over the limit of %d MiB. Send less at a time.", limit>>20)
	if r.ContentLength > limit+drainLimit {
		return nil, tooLarge
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, limit+1))
	switch {
	case err != nil:
		return nil, wire.Errorf(wire.InvalidRequestBody, "The request body could not be read: %v.", err)
	case int64(len(body)) > limit:
		_, _ = io.CopyN(io.Discard, r.Body, drainLimit) // However it ends, the answer is the same.
		return nil, tooLarge
	}
	return body, nil
}

// Decode fails, naming the property, if the body has one that into has no field for, so that none is silently ignored.
// What it accepts can be stored: each time is in UTC, and within the years that JSON has.
func Decode(body []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil && len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		err = errors.New("text follows the value")
	}
	if err == nil {
		return normalize(reflect.ValueOf(into), "")
	}
	if quoted, unknown := strings.CutPrefix(err.Error(), "json: unknown field "); unknown {
		return wire.Errorf(wire.UnsupportedProperty, "The property %.100s is not supported here. Leave it out.", quoted).About(strings.Trim(quoted, `"`))
	}
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		mismatch = findBadTime(body, reflect.TypeOf(into), "")
	}
	if mismatch != nil && mismatch.Field != "" {
		return refuseValue(mismatch)
	}
	return wire.Errorf(wire.InvalidRequestBody, "The request body is not the JSON object expected: %v.", err)
}

func refuseValue(mismatch *json.UnmarshalTypeError) error {
	property, wanted := embeddedType.ReplaceAllString(mismatch.Field, ""), reflect.Zero(mismatch.Type)
	// The decoder quotes a number only if the property takes one.
	if number, quoted := strings.CutPrefix(mismatch.Value, "number "); quoted && (wanted.CanFloat() || !strings.ContainsAny(number, ".eE")) {
		return wire.Errorf(wire.InvalidPropertyValue,
			"The property %s cannot hold the number %.100s. Use one nearer to 0.", property, number).About(property)
	}
	return wire.Errorf(wire.InvalidPropertyValue,
		"The property %s takes %s, not %.100s.", property, describe(mismatch.Type), mismatch.Value).About(property)
}

func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[wire.Duration]():
		return "a duration such as PT15M"
	case t == timeType:
		return "a time with its zone, such as 2030-04-30T02:00:00Z"
	case kind == reflect.Struct || kind == reflect.Map:
		return "an object"
	case kind == reflect.Slice:
		return "an array"
	case kind == reflect.Int || kind == reflect.Int64:
		return "a whole number"
	case kind == reflect.Float64:
		return "a number"
	default:
		return "a " + kind.String()
	}
}

const contentType = "application/json; charset=utf-8"

// WriteEncoded is Write for a body that is JSON already.
func WriteEncoded(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = w.Write(body) // This fails only if the client has disconnected.
}

// Write sends a reply. A nil body sends the status alone.
func Write(w http.ResponseWriter, status int, body any) {
	if body == nil {
		w.WriteHeader(status)
		return
	}
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // This fails only if the client has disconnected.
}
