package autoscale

// statement is an assignment, or stop() with no name.
type statement struct {
	position
	name  string
	value expression
}

// expression is one of the types below.
type expression interface {
	// pos is where an error in the expression is reported: at its operator or its name.
	pos() position
}

func (p position) pos() position { return p }

type (
	literal struct {
		position
		value value
	}
	reference struct {
		position
		name string
	}
	unary struct {
		position
		operator string
		operand  expression
	}
	binary struct {
		position
		operator    string
		left, right expression
	}
	conditional struct {
		position
		condition, then, otherwise expression
	}
	functionCall struct {
		position
		name string
		args []expression
	}
	methodCall struct {
		position
		receiver expression
		name     string
		args     []expression
	}
	member struct {
		position
		receiver expression
		name     string
	}
	stop struct{ position }
)

// metric gives the metric that the method is called on, if its receiver is one.
func (call *methodCall) metric() (Metric, bool) {
	if receiver, ok := call.receiver.(*reference); ok {
		return metricNamed(receiver.name)
	}
	return "", false
}
