package autoscale_test

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/rules/autoscale"
)

// edgeOperands go through a variable, so that they reach a run and not only the check of literals.
var edgeOperands = []string{
	"0", "-1", "100", "5e-324", "1.7976931348623157e308", "-1.7976931348623157e308", "9223372036854775808",
	"TimeInterval_Zero", "290 * TimeInterval_Year", "-290 * TimeInterval_Year",
	`time("9999-12-31T23:59:59-05:00")`, `time("0000-01-01T00:00:00+14:00")`, "$CPUPercent.GetSample(0)", "$CPUPercent.GetSample(3)",
}

func TestEveryOperationOnEdgesGivesFiniteValuesOrAnError(t *testing.T) {
	expressions := []string{
		"-a", "a.year", "val(a, b)", "percentile(a, b)", "$CPUPercent.GetSample(a)", "$CPUPercent.GetSample(a, b)", "$CPUPercent.GetSamplePercent(a, b)",
	}
	for operator := range strings.FieldsSeq("+ - * / <") {
		expressions = append(expressions, "a "+operator+" b")
	}
	for function := range strings.FieldsSeq("avg min max range std sum norm len lg ln log ceil floor round") {
		expressions = append(expressions, function+"(a)", function+"(a, b)")
	}
	in, notFinite, results := sampled(now, histories{autoscale.CPUPercent: {0, math.MaxFloat64, 1}}), regexp.MustCompile(`NaN|Inf`), 0
	var formulas []string
	for _, expression := range expressions {
		for _, a := range edgeOperands {
			for _, b := range edgeOperands {
				text := fmt.Sprintf("a = %s; b = %s; x = %s;", a, b, expression)
				formulas = append(formulas, text, text+"$TargetDedicatedNodes = x;")
			}
		}
	}
	for _, text := range formulas {
		formula, err := autoscale.Parse(text)
		if err != nil {
			continue // Its types do not fit.
		}
		result, err := formula.Evaluate(in)
		if err != nil {
			wantPlacedError(t, err, autoscale.InsufficientSampleData, autoscale.AutoScalingFormulaEvaluationError)
			continue
		}
		results++
		if notFinite.MatchString(result.Text) || result.TargetDedicated < 0 || result.TargetDedicated > math.MaxInt32 {
			t.Errorf("%s gives %+v", text, result)
		}
	}
	if results < len(expressions)*len(edgeOperands) {
		t.Errorf("only %d formulas gave a result", results)
	}
}
