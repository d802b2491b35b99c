package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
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

var exitOptions = attributes{
	"job_action": {of: types.StringType, spelling: oneOf("none", "disable", "terminate"),
		doc: "What happens to the job; unset, nothing."},
	"dependency_action": {of: types.StringType, spelling: oneOf("satisfy", "block"),
		doc: "Whether the tasks that depend on this one run; unset, only after success. A failure that satisfies them fails no apply, and is not run again."},
}

var exitConditions = attribute{property: "exitConditions",
	doc: "What follows from the way in which a task's last try ended.",
	object: attributes{
		"exit_codes": {doc: "For single exit codes.", list: exitOptions.with(attributes{
			"code": {of: types.Int64Type, required: true, doc: "The exit code."},
		})},
		"exit_code_ranges": {doc: "For the exit codes that `exit_codes` does not list.", list: exitOptions.with(attributes{
			"start": {of: types.Int64Type, required: true, doc: "The first exit code."},
			"end":   {of: types.Int64Type, required: true, doc: "The last exit code."},
		})},
		"pre_processing_error": {object: exitOptions, doc: "For a resource file or a package that could not be fetched."},
		"file_upload_error":    {object: exitOptions, doc: "For an output file that could not be uploaded."},
		"default":              {object: exitOptions, doc: "For every other failure."},
	}}

func (m exitOptionsModel) options() wire.ExitOptions          { return wire.ExitOptions(m) }
func exitOptionsOf(options wire.ExitOptions) exitOptionsModel { return exitOptionsModel(options) }

func (m exitConditionsModel) spec() wire.ExitConditions {
	return wire.ExitConditions{
		ExitCodes: each(m.ExitCodes, func(m exitCodeModel) wire.ExitCode { return wire.ExitCode{Code: m.Code, ExitOptions: m.options()} }),
		ExitCodeRanges: each(m.ExitCodeRanges, func(m exitRangeModel) wire.ExitCodeRange {
			return wire.ExitCodeRange{Range: wire.Range{Start: m.Start, End: m.End}, ExitOptions: m.options()}
		}),
		PreProcessingError: maybe(m.PreProcessingError, exitOptionsModel.options),
		FileUploadError:    maybe(m.FileUploadError, exitOptionsModel.options),
		Default:            maybe(m.Default, exitOptionsModel.options),
	}
}

func exitConditionsOf(spec wire.ExitConditions) exitConditionsModel {
	return exitConditionsModel{
		ExitCodes: each(spec.ExitCodes, func(listed wire.ExitCode) exitCodeModel {
			return exitCodeModel{listed.Code, exitOptionsOf(listed.ExitOptions)}
		}),
		ExitCodeRanges: each(spec.ExitCodeRanges, func(listed wire.ExitCodeRange) exitRangeModel {
			return exitRangeModel{listed.Start, listed.End, exitOptionsOf(listed.ExitOptions)}
		}),
		PreProcessingError: maybe(spec.PreProcessingError, exitOptionsOf),
		FileUploadError:    maybe(spec.FileUploadError, exitOptionsOf),
		Default:            maybe(spec.Default, exitOptionsOf),
	}
}
