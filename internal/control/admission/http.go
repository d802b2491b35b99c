package admission

import (
	"context"
	"net"
	"net/http"
)

type replyHeaderKey struct{}

// Handler makes each request show a credential of its own, since a proxy may put many callers' on one connection.
// The reply to one that shows none is its connection's last.
func Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if address, ok := r.Context().Value(http.LocalAddrContextKey).(localAddr); ok {
			address.conn.demandCredential()
		}
		w.Header().Set("Connection", "close")
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), replyHeaderKey{}, w.Header())))
	})
}

// AdmitRequest lets a request take any time, and its connection stay afterwards, for as long as valid holds.
func AdmitRequest(r *http.Request, valid func() bool) {
	if header, ok := r.Context().Value(replyHeaderKey{}).(http.Header); ok {
		header.Del("Connection")
	}
	local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	Admit(local, nil, valid)
}
