package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/autoscale"
)

// evaluateAutoscale is a provider function. Terraform needs it to be pure, so it has no engine and no clock.
type evaluateAutoscale struct{}

type evaluationModel struct {
	TargetDedicated   int               `tfsdk:"target_dedicated_nodes"`
	TargetLowPriority int               `tfsdk:"target_low_priority_nodes"`
	Deallocation      wire.Deallocation `tfsdk:"node_deallocation_option"`
	Text              string            `tfsdk:"results"`
}

var evaluationAttributes = tfschema.Attributes{
	"target_dedicated_nodes":    {Type: types.Int64Type},
	"target_low_priority_nodes": {Type: types.Int64Type},
	"node_deallocation_option":  {Type: types.StringType},
	"results":                   {Type: types.StringType},
}

func (evaluateAutoscale) Metadata(_ context.Context, _ function.MetadataRequest, resp *function.MetadataResponse) {
	resp.Name = "evaluate_autoscale"
}

func (evaluateAutoscale) Definition(_ context.Context, _ function.DefinitionRequest, resp *function.DefinitionResponse) {
	resp.Definition = function.Definition{
		Summary: "Runs an autoscale formula on given samples.",
		MarkdownDescription: "Runs an [autoscale formula](../guides/autoscale-formulas.md#testing-a-formula) " +
			"once on the figures that you give, with no engine. " +
			"The result has `target_dedicated_nodes`, `target_low_priority_nodes`, `node_deallocation_option` and `results`. A run that fails is an error.",
		Parameters: []function.Parameter{
			function.StringParameter{Name: "formula", MarkdownDescription: "The formula."},
			function.DynamicParameter{Name: "variables",
				MarkdownDescription: "An object whose keys are service variables, with or without `$`. Each is a number, or a list of samples: " +
					"oldest first, one period apart, and ending now. " +
					"The keys `now` (RFC 3339; default: the start of 1970) and `sample_period` (default: `30s`) set the clock."},
		},
		Return: function.ObjectReturn{AttributeTypes: evaluationAttributes.ObjectType().AttrTypes},
	}
}

func (evaluateAutoscale) Run(ctx context.Context, req function.RunRequest, resp *function.RunResponse) {
	var text string
	var variables types.Dynamic
	if resp.Error = req.Arguments.Get(ctx, &text, &variables); resp.Error != nil {
		return
	}
	formula, formulaErr := autoscale.Parse(text)
	if formulaErr != nil {
		resp.Error = function.NewArgumentFuncError(0, describeFormulaError(formulaErr))
		return
	}
	inputs, err := formulaInputs(ctx, variables)
	if err != nil {
		resp.Error = function.NewArgumentFuncError(1, err.Error())
		return
	}
	result, formulaErr := formula.Evaluate(inputs)
	if formulaErr != nil {
		resp.Error = function.NewFuncError(describeFormulaError(formulaErr))
		return
	}
	resp.Error = resp.Result.Set(ctx, evaluationModel(result))
}

// describeFormulaError ends without a full stop, since Terraform adds one.
func describeFormulaError(formulaErr *autoscale.Error) string {
	return fmt.Sprintf("%s (%s)", formulaErr.Message, formulaErr.Code)
}
