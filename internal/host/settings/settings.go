// Package settings names the environment variables that the provider and the command line share.
package settings

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Variable is an environment variable. Each stands in for an argument or a flag.
type Variable string

// The variables.
const (
	DataDir             Variable = "BATCHHUB_DATA_DIR"
	MaxLifetime         Variable = "BATCHHUB_MAX_LIFETIME"
	KeepHistory         Variable = "BATCHHUB_KEEP_HISTORY"
	RecreateOnNewEngine Variable = "BATCHHUB_RECREATE_ON_NEW_ENGINE"
	Endpoint            Variable = "BATCHHUB_ENDPOINT"
	Token               Variable = "BATCHHUB_TOKEN"      //nolint:gosec // A name, not a secret.
	JoinToken           Variable = "BATCHHUB_JOIN_TOKEN" //nolint:gosec // A name, not a secret.
	CAFile              Variable = "BATCHHUB_CA_FILE"
	Database            Variable = "BATCHHUB_DATABASE"
	RetryTimeout        Variable = "BATCHHUB_RETRY_TIMEOUT"
)

// Or is the given text, or else the variable's.
func (v Variable) Or(given string) string {
	if given != "" {
		return given
	}
	return strings.TrimSpace(os.Getenv(string(v)))
}

// Duration reads the given text, or else the variable's, or else gives the fallback.
func (v Variable) Duration(given string, fallback time.Duration) (time.Duration, error) {
	text := v.Or(given)
	if text == "" {
		return fallback, nil
	}
	span, err := wire.ParseDuration(text)
	if err != nil && given == "" {
		err = fmt.Errorf("%s: %w", v, err)
	}
	return time.Duration(span), err
}
