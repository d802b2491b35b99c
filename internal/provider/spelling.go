package provider

import (
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

var (
	location = tfschema.Spelling{Parse: func(text string) (string, error) { return wire.FoldLocation(text), nil }}
	anyLines = tfschema.Spelling{Parse: func(text string) (string, error) { return wire.UnixLines(text), nil }}
	duration = tfschema.ParsedBy(wire.ParseDuration)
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
