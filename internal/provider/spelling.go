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

	accountID, poolID, jobID         = tfschema.ParsedBy(wire.ParseAccountID), tfschema.ParsedBy(wire.ParsePoolID), tfschema.ParsedBy(wire.ParseJobID)
	taskID, arrayID                  = tfschema.ParsedBy(wire.ParseTaskID), tfschema.ParsedBy(wire.ParseArrayID)
	scheduleID, storageID, packageID = tfschema.ParsedBy(wire.ParseScheduleID), tfschema.ParsedBy(wire.ParseStorageID), tfschema.ParsedBy(wire.ParsePackageID)
)
