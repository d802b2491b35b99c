package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

type exitConditionsModel struct {
	ExitCodes          []exitCodeModel   `tfsdk:"exit_codes"`
	ExitCodeRanges     []exitRangeModel  `tfsdk:"exit_code_ranges"`
	PreProcessingError *exitOptionsModel `tfsdk:"pre_processing_error"`
	FileUploadError    *exitOptionsModel `tfsdk:"file_upload_error"`
	Default            *exitOptionsModel `tfsdk:"default"`
}

type exitOptionsModel struct {
	JobAction        wire.JobAction        `tfsdk:"job_action"`
	DependencyAction wire.DependencyAction `tfsdk:"dependency_action"`
}

type exitCodeModel struct {
	Code int `tfsdk:"code"`
	exitOptionsModel
}

type exitRangeModel struct {
	Start int `tfsdk:"start"`
	End   int `tfsdk:"end"`
	exitOptionsModel
}

var exitOptions = tfschema.Attributes{
	"job_action": {Type: types.StringType, Spelling: tfschema.OneOf("none", "disable", "terminate"),
		Description: "What happens to the job; unset, nothing."},
	"dependency_action": {Type: types.StringType, Spelling: tfschema.OneOf("satisfy", "block"),
		Description: "Whether the tasks that depend on this one run; unset, only after success. " +
			"A failure that satisfies them fails no apply, and is not run again."},
}

var exitConditions = tfschema.Attribute{APIProperty: "exitConditions",
	Description: "What follows from the way in which a task's last attempt ended.",
	SingleNested: tfschema.Attributes{
		"exit_codes": {Description: "For single exit codes.", ListNested: exitOptions.With(tfschema.Attributes{
			"code": {Type: types.Int64Type, Required: true, Description: "The exit code."},
		})},
		"exit_code_ranges": {Description: "For the exit codes that `exit_codes` does not list.", ListNested: exitOptions.With(tfschema.Attributes{
			"start": {Type: types.Int64Type, Required: true, Description: "The first exit code."},
			"end":   {Type: types.Int64Type, Required: true, Description: "The last exit code."},
		})},
		"pre_processing_error": {SingleNested: exitOptions, Description: "For a resource file or a package that could not be fetched."},
		"file_upload_error":    {SingleNested: exitOptions, Description: "For an output file that could not be uploaded."},
		"default":              {SingleNested: exitOptions, Description: "For every other failure."},
	}}

func (m exitOptionsModel) options() wire.ExitOptions          { return wire.ExitOptions(m) }
func exitOptionsOf(options wire.ExitOptions) exitOptionsModel { return exitOptionsModel(options) }

func (m exitConditionsModel) spec() wire.ExitConditions {
	return wire.ExitConditions{
		ExitCodes: mapSlice(m.ExitCodes, func(m exitCodeModel) wire.ExitCode { return wire.ExitCode{Code: m.Code, ExitOptions: m.options()} }),
		ExitCodeRanges: mapSlice(m.ExitCodeRanges, func(m exitRangeModel) wire.ExitCodeRange {
			return wire.ExitCodeRange{Range: wire.Range{Start: m.Start, End: m.End}, ExitOptions: m.options()}
		}),
		PreProcessingError: mapPointer(m.PreProcessingError, exitOptionsModel.options),
		FileUploadError:    mapPointer(m.FileUploadError, exitOptionsModel.options),
		Default:            mapPointer(m.Default, exitOptionsModel.options),
	}
}

func exitConditionsOf(spec wire.ExitConditions) exitConditionsModel {
	return exitConditionsModel{
		ExitCodes: mapSlice(spec.ExitCodes, func(listed wire.ExitCode) exitCodeModel {
			return exitCodeModel{listed.Code, exitOptionsOf(listed.ExitOptions)}
		}),
		ExitCodeRanges: mapSlice(spec.ExitCodeRanges, func(listed wire.ExitCodeRange) exitRangeModel {
			return exitRangeModel{listed.Start, listed.End, exitOptionsOf(listed.ExitOptions)}
		}),
		PreProcessingError: mapPointer(spec.PreProcessingError, exitOptionsOf),
		FileUploadError:    mapPointer(spec.FileUploadError, exitOptionsOf),
		Default:            mapPointer(spec.Default, exitOptionsOf),
	}
}
