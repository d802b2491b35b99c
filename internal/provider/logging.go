package provider

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

// This file is the provider's only use of tflog. It logs ids, names, states, counts and error codes.
// It logs no other argument and no error's text, since those can hold a secret or a task's output.

// debugLogging is true if Terraform keeps a provider's debug messages. tflog would encode and send them even if it does not.
var debugLogging = keepsDebug(cmp.Or(os.Getenv("TF_LOG_PROVIDER"), os.Getenv("TF_LOG")))

// keepsDebug is true of JSON and of an unknown level too, which Terraform takes for TRACE.
func keepsDebug(level string) bool {
	return !slices.Contains([]string{"", "OFF", "ERROR", "WARN", "INFO"}, strings.ToUpper(level))
}

// logOperation logs the start of an operation, such as "create", on the object that *v describes, and has its requests logged.
// The function that it returns logs the end. That reads *v again, since a create learns its id on the way.
func logOperation(ctx context.Context, operation, typeName string, v *tftypes.Value, diags *diag.Diagnostics) (context.Context, func()) {
	if !debugLogging {
		return ctx, func() {}
	}
	ctx = tflog.SetField(ctx, "operation", operation)
	ctx = tflog.SetField(ctx, "type", "batchhub_"+typeName)
	ctx = withObjectField(ctx, *v)
	tflog.Debug(ctx, "Operation started")
	began := time.Now()
	return client.ObservingRequests(ctx, func(exchange client.Exchange) { logRequest(ctx, exchange) }), func() {
		outcome := "succeeded"
		if diags.HasError() {
			outcome = "failed"
		}
		tflog.Debug(withObjectField(ctx, *v), "Operation ended", map[string]any{"outcome": outcome, "duration_ms": time.Since(began).Milliseconds()})
	}
}

// withObjectField adds an object's id to later messages, or its name while it has no id.
func withObjectField(ctx context.Context, v tftypes.Value) context.Context {
	for _, name := range []string{"id", "name"} {
		if text := tfschema.As[string](tfschema.Fields(v)[name]); text != "" {
			return tflog.SetField(ctx, name, text)
		}
	}
	return ctx
}

func logRequest(ctx context.Context, exchange client.Exchange) {
	message := "Request ended"
	if exchange.Retrying {
		message = "Request will be retried"
	}
	fields := map[string]any{
		"method": exchange.Method, "path": exchange.Path, "duration_ms": exchange.Duration.Milliseconds(), "retries": exchange.Retries,
	}
	if exchange.Status != 0 {
		fields["status"] = exchange.Status
	}
	if code := exchange.Code; code != "" || exchange.Status == 0 {
		fields["code"] = cmp.Or(code, "NoResponse")
	}
	tflog.Debug(ctx, message, fields)
}

// logWait runs a wait, and logs its start, each change in what it gives client.ReportProgress, and how it ended.
func logWait(ctx context.Context, subject string, wait func(context.Context) error) error {
	if !debugLogging {
		return wait(ctx)
	}
	about, began, last := map[string]any{"waiting_for": subject}, time.Now(), ""
	tflog.Debug(ctx, "Wait started", about)
	err := wait(client.ObservingProgress(ctx, func(progress string) {
		if progress != last {
			last = progress
			tflog.Debug(ctx, "Wait progressed", about, map[string]any{"progress": progress})
		}
	}))
	fields := outcomeFields(ctx, err)
	maps.Copy(fields, about)
	fields["duration_ms"] = time.Since(began).Milliseconds()
	tflog.Debug(ctx, "Wait ended", fields)
	return err
}

func outcomeFields(ctx context.Context, err error) map[string]any {
	refusal, refused := errors.AsType[*wire.Error](err)
	_, obstructed := errors.AsType[*client.Obstructed](err)
	switch {
	case err == nil:
		return map[string]any{"outcome": "done"}
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return map[string]any{"outcome": "timed out"}
	case ctx.Err() != nil:
		return map[string]any{"outcome": "interrupted"}
	case obstructed:
		return map[string]any{"outcome": "obstructed"}
	case refused:
		return map[string]any{"outcome": "failed", "code": string(refusal.Code)}
	default:
		return map[string]any{"outcome": "failed"}
	}
}

// ensureEngine is Launcher.Ensure, with a log of the times when that has to start or replace the bundled engine.
func ensureEngine(ctx context.Context, l *launcher.Launcher) (launcher.Found, error) {
	if !debugLogging {
		return l.Ensure(ctx)
	}
	began, about := time.Now(), map[string]any{"data_dir": string(l.Dir)}
	running, err := launcher.Find(ctx, l.Dir)
	if err != nil || running.Closing {
		tflog.Debug(ctx, "Starting the bundled engine", about)
	}
	found, err := l.Ensure(ctx)
	about["duration_ms"] = time.Since(began).Milliseconds()
	if err != nil {
		tflog.Debug(ctx, "The bundled engine did not start", about, outcomeFields(ctx, err))
	} else if found.PID != running.PID {
		tflog.Debug(ctx, "The bundled engine has started", about, map[string]any{"pid": found.PID, "endpoint": found.Endpoint, "version": found.Version})
	}
	return found, err
}
