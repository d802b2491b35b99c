package provider

import (
	"fmt"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

var (
	location = tfschema.Spelling{Parse: func(text string) (string, error) { return wire.FoldLocation(text), nil }}
	anyLines = tfschema.Spelling{Parse: func(text string) (string, error) { return wire.UnixLines(text), nil }}
	trimmed  = tfschema.Spelling{Parse: func(text string) (string, error) { return strings.TrimSpace(wire.UnixLines(text)), nil }}
	oneLine  = tfschema.Spelling{Parse: func(text string) (string, error) { return wire.TrimLine(text), nil }}
	pemText  = tfschema.Spelling{Parse: func(text string) (string, error) { return wire.NormalPEM(text), nil }}
	duration = tfschema.ParsedBy(wire.ParseDuration)
	age      = tfschema.ParsedBy(parseAge)
	// timeLimit takes Batch's endless duration to mean the same as no limit.
	timeLimit = tfschema.Spelling{Parse: func(text string) (string, error) {
		if limit, err := wire.ParseDuration(text); err != nil || limit != wire.Unlimited {
			return limit.String(), err
		}
		return "", nil
	}}

	accountID  = tfschema.ParsedBy(wire.ParseAccountID)
	poolID     = tfschema.ParsedBy(wire.ParsePoolID)
	jobID      = tfschema.ParsedBy(wire.ParseJobID)
	taskID     = tfschema.ParsedBy(wire.ParseTaskID)
	arrayID    = tfschema.ParsedBy(wire.ParseArrayID)
	scheduleID = tfschema.ParsedBy(wire.ParseScheduleID)
	storageID  = tfschema.ParsedBy(wire.ParseStorageID)
	packageID  = tfschema.ParsedBy(wire.ParsePackageID)
)

// parseAge reads how far back the history is to reach.
func parseAge(text string) (time.Duration, error) {
	age, err := wire.ParseAge(text)
	if err == nil && age < time.Second {
		err = fmt.Errorf("%.100q is less than a second; give a time such as 12h or 30d", text)
	}
	return age, err
}

var timeSpelling = tfschema.Spelling{Parse: func(text string) (string, error) {
	parsed, err := time.Parse(time.RFC3339, strings.ToUpper(strings.TrimSpace(text)))
	if err != nil {
		return "", fmt.Errorf("%.100q is not a time with its zone; write it like 2030-04-30T02:00:00Z or 2030-04-30T04:00:00+02:00", text)
	}
	return timeText(parsed), nil
}}
