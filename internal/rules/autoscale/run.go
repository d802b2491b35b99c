package autoscale

import (
	"cmp"
	"fmt"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// maxElements bounds a run's time and memory. Formulas have no loops, but
// "v = lg(v, v)" doubles a vector in each statement.
const maxElements = 2_000_000

// errStopped carries stop() out of the expression that it is in.
var errStopped = &Error{}

// run is the state of one evaluation.
type run struct {
	in Inputs
	// variables holds the writable service variables under their long names, and the user's.
	variables map[string]value
	// assigned holds names as they were written, so it tells an alias from its long name.
	assigned  map[string]bool
	histories map[Metric]*history
	elements  int
}

func newRun(in Inputs) *run {
	return &run{
		in: in,
		variables: map[string]value{
			targetDedicated:    doubleValue(float64(in.TargetDedicated)),
			targetLowPriority:  doubleValue(float64(in.TargetLowPriority)),
			deallocationOption: stringValue(string(cmp.Or(in.Deallocation, wire.DeallocateRequeue))),
		},
		assigned:  map[string]bool{},
		histories: map[Metric]*history{},
	}
}

func (r *run) execute(s statement) *Error {
	v, err := r.evaluate(s.value)
	if err != nil {
		return err
	}
	return s.locate(r.assign(s.name, v))
}

func (r *run) assign(name string, v value) *problem {
	long := longName(name)
	if long == deallocationOption {
		if p := checkDeallocation(v.String()); p != nil {
			return p
		}
	}
	if wanted, ok := writable[long]; ok && v.kind != wanted {
		return v.kind.expect(wanted, name)
	}
	// Once the long name is assigned, its alias no longer counts.
	if name == long || !r.assigned[long] {
		r.variables[long] = v
	}
	r.assigned[name] = true
	return nil
}

// evaluate counts every vector against maxElements as it appears. The work of an operator or
// a function follows the size of its operands, so the limit applies before that work is done.
func (r *run) evaluate(e expression) (value, *Error) {
	v, err := r.compute(e)
	if err != nil {
		return value{}, err
	}
	r.elements += len(v.elements)
	if r.elements > maxElements {
		return value{}, e.pos().locate(problemf("The run has handled more than %d vector elements. Use shorter windows or fewer vectors.", maxElements))
	}
	if !v.finite() {
		return value{}, e.pos().locate(problemf("The result is not a finite number. Look for an overflow, or a logarithm of 0 or less."))
	}
	return v, nil
}

func (r *run) evaluateAll(list []expression) ([]value, *Error) {
	values := make([]value, len(list))
	for i, e := range list {
		var err *Error
		if values[i], err = r.evaluate(e); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (r *run) compute(e expression) (value, *Error) {
	switch e := e.(type) {
	case *literal:
		return e.value, nil
	case *reference:
		v, p := r.read(e.name)
		return v, e.locate(p)
	case *unary:
		operand, err := r.evaluate(e.operand)
		if err != nil {
			return value{}, err
		}
		v, p := applyUnary(e.operator, operand)
		return v, e.locate(p)
	case *binary:
		return r.binary(e)
	case *conditional:
		return r.conditional(e)
	case *functionCall:
		return r.functionCall(e)
	case *methodCall:
		return r.methodCall(e)
	case *member:
		receiver, err := r.evaluate(e.receiver)
		if err != nil {
			return value{}, err
		}
		return doubleValue(float64(timestampMembers[e.name](receiver.moment))), e.locate(checkMemberReceiver(receiver.kind, e.name))
	case *stop:
		return value{}, errStopped
	default:
		panic(fmt.Sprintf("autoscale: cannot evaluate %T", e))
	}
}

func (r *run) read(name string) (value, *problem) {
	metric, ok := metricNamed(name)
	if !ok {
		return r.variables[longName(name)], nil
	}
	if field, ok := plainMetrics[metric]; ok {
		return doubleValue(float64(field(r.in))), nil
	}
	return r.history(metric).latest()
}

func (r *run) history(metric Metric) *history {
	if r.histories[metric] == nil {
		r.histories[metric] = newHistory(metric, r.in)
	}
	return r.histories[metric]
}

func (r *run) binary(e *binary) (value, *Error) {
	left, err := r.evaluate(e.left)
	if err != nil {
		return value{}, err
	}
	if holds := left.number != 0; left.kind == double && (e.operator == "||" && holds || e.operator == "&&" && !holds) {
		return truthValue(holds), nil
	}
	right, err := r.evaluate(e.right)
	if err != nil {
		return value{}, err
	}
	v, p := applyBinary(e.operator, left, right)
	return v, e.locate(p)
}

func (r *run) conditional(e *conditional) (value, *Error) {
	condition, err := r.evaluate(e.condition)
	if err != nil {
		return value{}, err
	}
	if p := checkCondition(condition.kind); p != nil {
		return value{}, e.locate(p)
	}
	if condition.number != 0 {
		return r.evaluate(e.then)
	}
	return r.evaluate(e.otherwise)
}

func (r *run) functionCall(e *functionCall) (value, *Error) {
	args, err := r.evaluateAll(e.args)
	if err != nil {
		return value{}, err
	}
	called := functions[e.name]
	if p := called.checkArguments(e.name, args); p != nil {
		return value{}, e.locate(p)
	}
	v, p := called.call(r.in, args)
	return v, e.locate(p)
}

func (r *run) methodCall(e *methodCall) (value, *Error) {
	args, err := r.evaluateAll(e.args)
	if err != nil {
		return value{}, err
	}
	called := methods[e.name]
	if p := called.checkArguments(e.name, args); p != nil {
		return value{}, e.locate(p)
	}
	metric, _ := e.metric()
	v, p := called.call(r.history(metric), args)
	// What can fail now is the variable's history, so the error points at the variable.
	return v, e.receiver.pos().locate(p)
}
