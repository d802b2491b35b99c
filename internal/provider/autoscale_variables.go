package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/autoscale"
)

var olderVariableNames = map[string]string{
	"TargetDedicated": "TargetDedicatedNodes", "TargetLowPriority": "TargetLowPriorityNodes", "CurrentDedicated": "CurrentDedicatedNodes",
}

// scenario is the made-up pool that evaluate_autoscale runs a formula on.
type scenario struct {
	autoscale.Inputs
	histories map[autoscale.Metric][]float64
}

// formulaInputs reads the function's argument "variables".
func formulaInputs(ctx context.Context, variables types.Dynamic) (autoscale.Inputs, error) {
	s := &scenario{histories: map[autoscale.Metric][]float64{}}
	s.Inputs = autoscale.Inputs{Now: time.Unix(0, 0).UTC(), SamplePeriod: autoscale.DefaultSamplePeriod, TaskSlotsPerNode: 1, Samples: s.samples}
	object, err := variables.ToTerraformValue(ctx)
	if err != nil {
		return s.Inputs, err
	}
	var fields map[string]tftypes.Value
	if object.As(&fields) != nil {
		return s.Inputs, errors.New("it must be an object, such as { PendingTasks = [2, 4, 6] }")
	}
	keys := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		name := strings.TrimPrefix(key, "$")
		if newer, ok := olderVariableNames[name]; ok {
			name = newer
		}
		if twin, taken := keys[name]; taken {
			return s.Inputs, fmt.Errorf("%q and %q are the same variable; remove one", twin, key)
		}
		keys[name] = key
		set := s.setters()[name]
		if set == nil {
			return s.Inputs, fmt.Errorf("%.100q is not a variable; use one of: %s", key, strings.Join(slices.Sorted(maps.Keys(s.setters())), ", "))
		}
		if fields[key].IsNull() {
			continue
		}
		if err := set(fields[key]); err != nil {
			return s.Inputs, fmt.Errorf("%s %w", key, err)
		}
	}
	return s.Inputs, nil
}

// setters has one for each key. Their errors continue a sentence that starts with the key.
func (s *scenario) setters() map[string]func(tftypes.Value) error {
	setters := map[string]func(tftypes.Value) error{"now": s.setNow, "sample_period": s.setPeriod, "NodeDeallocationOption": s.setDeallocation}
	counts := map[autoscale.Metric]*int{
		"TargetDedicatedNodes": &s.TargetDedicated, "TargetLowPriorityNodes": &s.TargetLowPriority,
		autoscale.CurrentDedicatedNodes: &s.CurrentDedicated, autoscale.CurrentLowPriorityNodes: &s.CurrentLowPriority,
		autoscale.TaskSlotsPerNode: &s.TaskSlotsPerNode,
	}
	for _, metric := range slices.AppendSeq(slices.Clone(autoscale.Metrics), maps.Keys(counts)) {
		setters[string(metric)] = func(v tftypes.Value) error { return s.setHistory(metric, v, counts[metric]) }
	}
	return setters
}

func (s *scenario) setNow(v tftypes.Value) error {
	now, err := time.Parse(time.RFC3339, tfschema.As[string](v))
	if err != nil {
		return errors.New(`must be a time such as "2025-03-04T14:30:00Z"`)
	}
	s.Now = now.UTC()
	return nil
}

func (s *scenario) setPeriod(v tftypes.Value) error {
	period, err := wire.ParseDuration(tfschema.As[string](v))
	s.SamplePeriod = time.Duration(period)
	if err != nil || s.SamplePeriod < time.Second || s.SamplePeriod > 24*time.Hour {
		return errors.New(`must be a duration from 1 second to 24 hours, such as "30s" or "PT30S"`)
	}
	return nil
}

func (s *scenario) setDeallocation(v tftypes.Value) error {
	option, err := deallocationMethod.Parse(tfschema.As[string](v))
	if err != nil {
		return fmt.Errorf("must be one of: %s", wire.Fold(strings.Join(deallocationMethod.Choices, ", ")))
	}
	s.Deallocation = wire.Deallocation(wire.Fold(option))
	return nil
}

// setHistory takes a number for a history of one sample. A count that formulas read as a plain number gets the latest.
func (s *scenario) setHistory(metric autoscale.Metric, v tftypes.Value, count *int) error {
	elements := []tftypes.Value{v}
	if v.Type().Is(tftypes.List{}) || v.Type().Is(tftypes.Tuple{}) {
		elements = tfschema.As[[]tftypes.Value](v)
	}
	for _, element := range elements {
		number, ok := finiteNumber(element)
		if !ok {
			return errors.New("must be a number, or a list of numbers")
		}
		if count != nil {
			if number != math.Trunc(number) || number < 0 || number > math.MaxInt32 {
				return fmt.Errorf("is a count, so it must be a whole number from 0 to %d, not %v", math.MaxInt32, number)
			}
			*count = int(number)
		}
		s.histories[metric] = append(s.histories[metric], number)
	}
	return nil
}

// finiteNumber also reads a string, which is what Terraform makes of the numbers in a map that has "now".
func finiteNumber(v tftypes.Value) (float64, bool) {
	number, err := strconv.ParseFloat(tfschema.As[string](v), 64)
	if tfschema.Present(v) && v.Type().Is(tftypes.Number) {
		number, err = tfschema.Float(v), nil
	}
	return number, err == nil && !math.IsInf(number, 0) && !math.IsNaN(number)
}

func (s *scenario) samples(metric autoscale.Metric) []autoscale.Sample {
	samples, at := make([]autoscale.Sample, len(s.histories[metric])), s.Now
	for i, value := range slices.Backward(s.histories[metric]) {
		samples[i] = autoscale.Sample{At: at, Value: value}
		at = at.Add(-s.SamplePeriod)
	}
	return samples
}
