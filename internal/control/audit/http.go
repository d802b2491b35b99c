package audit

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// headLimit is how many bytes of a body are searched for the name of the object that it creates.
const headLimit = 16 << 10

type entryKey struct{}

// Identify notes in a request's audit entry which credential authenticated it.
func Identify(r *http.Request, kind, name string) {
	if entry, ok := r.Context().Value(entryKey{}).(*wire.AuditEntry); ok {
		entry.Credential, entry.Name = kind, name
	}
}

// InAccount notes in a request's audit entry which account a Batch call was for.
func InAccount(r *http.Request, id wire.AccountID) {
	if entry, ok := r.Context().Value(entryKey{}).(*wire.AuditEntry); ok {
		entry.Account = id.String()
	}
}

// IsChange reports whether a request may change something. A few POST routes only query.
func IsChange(r *http.Request) bool {
	if r.Method != http.MethodPost {
		return r.Method != http.MethodGet && r.Method != http.MethodHead && r.Method != http.MethodOptions
	}
	route := r.URL.Path
	return !strings.HasSuffix(route, "/contents/missing") && !strings.HasSuffix(route, "/evaluateautoscale") &&
		(!strings.HasPrefix(route, wire.AdminPrefix+"/") || path.Base(route) != "query") && !isPeer(r, "changes")
}

func isPeer(r *http.Request, operation string) bool {
	return strings.HasPrefix(r.URL.Path, wire.PeerPrefix+"/") && path.Base(r.URL.Path) == operation
}

// Handler records each change that next answers.
func (l *Log) Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !IsChange(r) {
			next.ServeHTTP(w, r)
			return
		}
		entry := &wire.AuditEntry{From: r.RemoteAddr, Operation: r.Method, Account: r.Header.Get(wire.AccountHeader), Object: r.URL.Path}
		r = r.WithContext(context.WithValue(r.Context(), entryKey{}, entry))
		reply, body := &statusWriter{ResponseWriter: w}, &headReader{ReadCloser: r.Body}
		if r.Method == http.MethodPost && collections[path.Base(r.URL.Path)] {
			r.Body = body
		}
		next.ServeHTTP(reply, r)

		status := cmp.Or(reply.status, http.StatusOK)
		entry.Status = strconv.Itoa(status)
		entry.Refused = status >= http.StatusBadRequest
		entry.RequestID = w.Header().Get("request-id")
		// A failover calls "pair" several times a second as its health probe, which would flood the log.
		if isPeer(r, "pair") && entry.Credential != "" {
			return
		}
		if name := objectName(body.head); name != "" {
			entry.Object += "/" + name
		} else if query := r.URL.Query(); query.Has("container") {
			entry.Object += "/" + query.Get("container") + "/" + query.Get("name")
		}
		l.Record(*entry)
	})
}

// collections holds the path segments at which a POST creates the object that its body names.
var collections = map[string]bool{
	"accounts": true, "pools": true, "jobs": true, "tasks": true, "jobschedules": true,
	"regions": true, "faults": true, "failovers": true, "hubs": true, "storage": true, "tokens": true, "machines": true,
}

// objectName finds the "id" or "name" of a JSON object, of which head may be only the beginning.
func objectName(head []byte) (name string) {
	decoder := json.NewDecoder(bytes.NewReader(head))
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		return ""
	}
	for {
		var value json.RawMessage
		key, err := decoder.Token()
		if err != nil || decoder.Decode(&value) != nil {
			return ""
		}
		if (key == "id" || key == "name") && json.Unmarshal(value, &name) == nil && name != "" {
			return name
		}
	}
}

// headReader keeps a copy of the first headLimit bytes that are read through it.
type headReader struct {
	io.ReadCloser
	head []byte
}

func (r *headReader) Read(data []byte) (int, error) {
	n, err := r.ReadCloser.Read(data)
	r.head = append(r.head, data[:min(n, headLimit-len(r.head))]...)
	return n, err
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap serves http.ResponseController.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
