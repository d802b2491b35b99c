package cli

import (
	"log/slog"
	"os"

	"github.com/batchhub/terraform-provider-batchhub/internal/host/background"
)

func logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, nil))
}

// rotatingLogger is logger for a process that may have been started in the background, with path as its standard error.
func rotatingLogger(path string) *slog.Logger {
	return slog.New(slog.NewTextHandler(background.RotatingStderr(path, background.LogLimit), nil))
}
