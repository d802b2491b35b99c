package autoscale

import (
	"fmt"
	"maps"
	"slices"
)

// checker finds the errors that do not depend on inputs. Statements run in order and
// always assign, so it knows exactly which names exist at each point.
type checker struct {
	variables map[string]kind
	uses      map[Metric]bool
}

// checkStatements type-checks a formula, and returns the metrics whose samples it reads.
func checkStatements(statements []statement) ([]Metric, *Error) {
	c := checker{variables: maps.Clone(writable), uses: map[Metric]bool{}}
	for _, s := range statements {
		if err := c.statement(s); err != nil {
			return nil, err
		}
	}
	return slices.Sorted(maps.Keys(c.uses)), nil
}

func (c *checker) statement(s statement) *Error {
	if s.name == "" {
		return nil
	}
	if _, ok := constants[s.name]; ok {
		return s.syntaxErrorf("%s is a constant, so it cannot be assigned. Choose another name.", s.name)
	}
	if _, ok := metricNamed(s.name); ok {
		return s.syntaxErrorf("%s is read-only. Assign %s, %s or a name of your own.", s.name, targetDedicated, targetLowPriority)
	}
	if s.name == deallocationOption {
		return c.deallocation(s.value)
	}
	assigned, err := c.kindOf(s.value)
	if err != nil {
		return err
	}
	if wanted, ok := writable[longName(s.name)]; ok {
		return s.syntaxError(assigned.expect(wanted, s.name))
	}
	c.variables[s.name] = assigned
	return nil
}

// deallocation checks a value assigned to $NodeDeallocationOption. Each branch of a conditional is checked by itself.
func (c *checker) deallocation(e expression) *Error {
	switch e := e.(type) {
	case *conditional:
		if err := c.condition(e); err != nil {
			return err
		}
		if err := c.deallocation(e.then); err != nil {
			return err
		}
		return c.deallocation(e.otherwise)
	case *literal:
		return e.syntaxError(checkDeallocation(e.value.String()))
	case *reference:
		if _, assigned := c.variables[e.name]; !assigned {
			return e.syntaxError(checkDeallocation(e.name))
		}
	}
	k, err := c.kindOf(e)
	if err == nil && !k.mayBe(str) {
		return e.pos().syntaxErrorf("%s cannot be %s. %s", deallocationOption, k, useOneOf(deallocations))
	}
	return err
}

func (c *checker) kindOf(e expression) (kind, *Error) {
	switch e := e.(type) {
	case *literal:
		return e.value.kind, nil
	case *reference:
		return c.reference(e)
	case *unary:
		operand, err := c.kindOf(e.operand)
		if err != nil {
			return 0, err
		}
		result, p := unaryKind(e.operator, operand)
		return result, e.syntaxError(p)
	case *binary:
		sides, err := c.kindsOf(e.left, e.right)
		if err != nil {
			return 0, err
		}
		result, p := binaryKind(e.operator, sides[0], sides[1])
		return result, e.syntaxError(p)
	case *conditional:
		return c.conditional(e)
	case *functionCall:
		return c.functionCall(e)
	case *methodCall:
		return c.methodCall(e)
	case *member:
		return c.member(e)
	case *stop:
		return anyKind, nil
	default:
		panic(fmt.Sprintf("autoscale: cannot check %T", e))
	}
}

func (c *checker) kindsOf(list ...expression) ([]kind, *Error) {
	kinds := make([]kind, len(list))
	for i, e := range list {
		var err *Error
		if kinds[i], err = c.kindOf(e); err != nil {
			return nil, err
		}
	}
	return kinds, nil
}

func (c *checker) reference(e *reference) (kind, *Error) {
	if k, ok := c.variables[longName(e.name)]; ok {
		return k, nil
	}
	if metric, ok := metricNamed(e.name); ok {
		if plainMetrics[metric] == nil {
			c.uses[metric] = true
		}
		return double, nil
	}
	if _, ok := functions[e.name]; ok {
		return 0, e.syntaxErrorf("%s is a function. Call it with parentheses.", e.name)
	}
	known := slices.AppendSeq(readOnlyNames(), maps.Keys(c.variables))
	return 0, e.syntaxErrorf("%.100s has no value here. %s", e.name, suggest(e.name, known, "Assign it in an earlier statement."))
}

func (c *checker) condition(e *conditional) *Error {
	k, err := c.kindOf(e.condition)
	if err != nil {
		return err
	}
	return e.syntaxError(checkCondition(k))
}

func checkCondition(k kind) *problem {
	return k.expect(double, "The condition before ?")
}

func (c *checker) conditional(e *conditional) (kind, *Error) {
	if err := c.condition(e); err != nil {
		return 0, err
	}
	branches, err := c.kindsOf(e.then, e.otherwise)
	if err != nil {
		return 0, err
	}
	return branches[0] | branches[1], nil
}

func (c *checker) functionCall(e *functionCall) (kind, *Error) {
	if f, ok := functions[e.name]; ok {
		return c.arguments(e.position, e.name, f.signature, e.args)
	}
	if _, ok := methods[e.name]; ok {
		return 0, e.syntaxError(needsMetric(e.name))
	}
	known := append(slices.Sorted(maps.Keys(functions)), "stop")
	return 0, e.syntaxErrorf("%.100s is not a function. %s", e.name, suggest(e.name, known, useOneOf(known)))
}

func (c *checker) methodCall(e *methodCall) (kind, *Error) {
	if _, err := c.kindOf(e.receiver); err != nil {
		return 0, err
	}
	if _, ok := timestampMembers[e.name]; ok {
		return 0, e.syntaxErrorf("%s is a member, not a method. Remove the parentheses.", e.name)
	}
	m, ok := methods[e.name]
	if !ok {
		known := slices.Sorted(maps.Keys(methods))
		return 0, e.syntaxErrorf("%.100s is not a method. %s", e.name, suggest(e.name, known, useOneOf(known)))
	}
	metric, ok := e.metric()
	if !ok {
		return 0, e.syntaxError(needsMetric(e.name))
	}
	c.uses[metric] = true
	return c.arguments(e.position, e.name, m.signature, e.args)
}

func needsMetric(method string) *problem {
	return problemf("%s is a method of the read-only service variables. Call it on one, as in $PendingTasks.%[1]s.", method)
}

func (c *checker) arguments(at position, name string, s signature, args []expression) (kind, *Error) {
	kinds, err := c.kindsOf(args...)
	if err != nil {
		return 0, err
	}
	result, p := s.resultKind(name, kinds)
	if p != nil {
		return 0, at.syntaxError(p)
	}
	for i, arg := range args {
		if known, ok := arg.(*literal); ok && s.checkValue != nil {
			if p := s.checkValue(i, known.value); p != nil {
				return 0, known.syntaxError(p)
			}
		}
	}
	return result, nil
}

func (c *checker) member(e *member) (kind, *Error) {
	receiver, err := c.kindOf(e.receiver)
	if err != nil {
		return 0, err
	}
	if _, ok := methods[e.name]; ok {
		return 0, e.syntaxErrorf("%s is a method. Call it with parentheses.", e.name)
	}
	if _, ok := timestampMembers[e.name]; !ok {
		known := slices.Sorted(maps.Keys(timestampMembers))
		return 0, e.syntaxErrorf("%.100s is not a member of a timestamp. %s", e.name, suggest(e.name, known, useOneOf(known)))
	}
	return double, e.syntaxError(checkMemberReceiver(receiver, e.name))
}

func checkMemberReceiver(k kind, name string) *problem {
	return k.expect(timestamp, "The value before ."+name)
}
