package admission

import (
	"context"
	"net"
	"net/http"
)

type replyHeaderKey struct{}

// Handler makes each request show a credential of its own, since a proxy may send many callers' requests over one connection.
// If a request shows none, its connection is closed after the reply.
func Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if address, ok := r.Context().Value(http.LocalAddrContextKey).(localAddr); ok {
			address.conn.requireNewCredential()
		}
		w.Header().Set("Connection", "close")
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), replyHeaderKey{}, w.Header())))
	})
}

// AdmitRequest lifts the time limit on a request, and keeps its connection open afterwards, for as long as valid returns true.
func AdmitRequest(r *http.Request, valid func() bool) {
	if header, ok := r.Context().Value(replyHeaderKey{}).(http.Header); ok {
		header.Del("Connection")
	}
	local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	Admit(local, nil, valid)
}

// CloseWhenDone closes a request's connection as soon as a context ends, and not at the next check. stop is as for context.AfterFunc.
func CloseWhenDone(ctx context.Context, r *http.Request) (stop func() bool) {
	address, ok := r.Context().Value(http.LocalAddrContextKey).(localAddr)
	return context.AfterFunc(ctx, func() {
		if ok {
			_ = address.conn.Close()
		}
	})
}
