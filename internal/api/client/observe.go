package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Exchange is what may be logged of a request. It has no query, header, body or message, since any of those can hold a secret.
type Exchange struct {
	// Method is an HTTP method, or "gRPC" for a call to a task hub.
	Method, Path string
	// Status is the HTTP status of the last attempt, or 0 if that got none.
	Status int
	// Code is the engine's error code, or the status of a gRPC call.
	Code string
	// Duration is the time since the first attempt began, and Retries counts the attempts after that one.
	Duration time.Duration
	Retries  int
	// Retrying is true if another attempt follows.
	Retrying bool
}

type (
	exchangeObserver struct{}
	progressObserver struct{}
)

// ObservingRequests makes calls that report each request when it ends, and each attempt that is retried.
func ObservingRequests(ctx context.Context, observe func(Exchange)) context.Context {
	return context.WithValue(ctx, exchangeObserver{}, observe)
}

// ObservingProgress makes waits that say how things stand each time that they look.
func ObservingProgress(ctx context.Context, observe func(string)) context.Context {
	return context.WithValue(ctx, progressObserver{}, observe)
}

// ReportProgress tells the context's observer, if it has one, how a wait stands. Give it only names, states and counts.
func ReportProgress(ctx context.Context, format string, args ...any) {
	if observe, ok := ctx.Value(progressObserver{}).(func(string)); ok {
		observe(fmt.Sprintf(format, args...))
	}
}

// trace follows one request through its attempts. It is nil if nothing observes the request.
type trace struct {
	observe  func(Exchange)
	exchange Exchange
	began    time.Time
}

func startTrace(ctx context.Context, method, path string) *trace {
	observe, ok := ctx.Value(exchangeObserver{}).(func(Exchange))
	if !ok {
		return nil
	}
	return &trace{observe: observe, exchange: Exchange{Method: method, Path: path}, began: time.Now()}
}

// attempted records an attempt's response, which is nil if none came.
func (t *trace) attempted(response *http.Response) {
	if t == nil {
		return
	}
	t.exchange.Status = 0
	if response != nil {
		t.exchange.Status = response.StatusCode
	}
}

func (t *trace) retrying(code wire.Code) {
	if t != nil {
		t.report(string(code), true)
		t.exchange.Retries++
	}
}

func (t *trace) end(err error) {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		t.report(string(refusal.Code), false)
	} else {
		t.report("", false)
	}
}

func (t *trace) report(code string, retrying bool) {
	if t != nil {
		t.exchange.Code, t.exchange.Retrying, t.exchange.Duration = code, retrying, time.Since(t.began)
		t.observe(t.exchange)
	}
}

// traceGRPC reports each attempt as a request of its own, since Instances retries above it.
func traceGRPC(ctx context.Context, method string, in, out any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	t := startTrace(ctx, "gRPC", method)
	err := invoke(ctx, method, in, out, conn, options...)
	t.report(status.Code(err).String(), false)
	return err
}
