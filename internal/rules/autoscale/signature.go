package autoscale

import (
	"fmt"
	"slices"
	"strings"
)

// signature is what a function or a method takes and returns.
type signature struct {
	// usage shows a correct call, with %[1]s for the name.
	usage string
	forms []form
	// checkValue, if set, refuses an argument of the right kind by its value.
	// Parse tries it on literals, and a run on every argument.
	checkValue func(index int, arg value) *problem
}

// form is one way to call a function or a method.
type form struct {
	params []kind
	// rest is the kind of any number of further arguments, or 0 if there are none.
	rest   kind
	result kind
}

func returns(result kind, params ...kind) form {
	return form{params: params, result: result}
}

func (f form) takes(count int) bool {
	return count == len(f.params) || count > len(f.params) && f.rest != 0
}

func (f form) fits(args []kind) bool {
	for i, arg := range args {
		param := f.rest
		if i < len(f.params) {
			param = f.params[i]
		}
		if !arg.mayBe(param) {
			return false
		}
	}
	return f.takes(len(args))
}

// resultKind returns the types that a call may yield, and a problem if no form can fit.
func (s signature) resultKind(name string, args []kind) (kind, *problem) {
	var result kind
	for _, f := range s.forms {
		if f.fits(args) {
			result |= f.result
		}
	}
	if result != 0 {
		return result, nil
	}
	return 0, problemf("%s cannot take %s. Write %s.", name, s.describeMismatch(args), fmt.Sprintf(s.usage, name))
}

func (s signature) describeMismatch(args []kind) string {
	if !slices.ContainsFunc(s.forms, func(f form) bool { return f.takes(len(args)) }) {
		if len(args) == 1 {
			return "1 argument"
		}
		return fmt.Sprintf("%d arguments", len(args))
	}
	var names []string
	for _, arg := range args {
		if !slices.Contains(names, arg.String()) {
			names = append(names, arg.String())
		}
	}
	return strings.Join(names, " and ")
}

// checkArguments checks the arguments of a run, whose kinds Parse may have known only as sets.
func (s signature) checkArguments(name string, args []value) *problem {
	kinds := make([]kind, len(args))
	for i, arg := range args {
		kinds[i] = arg.kind
	}
	_, p := s.resultKind(name, kinds)
	for i := 0; p == nil && s.checkValue != nil && i < len(args); i++ {
		p = s.checkValue(i, args[i])
	}
	return p
}

func checkPercent(arg value) *problem {
	if arg.kind == double && (arg.number < 0 || arg.number > 100) {
		return problemf("%s is not a percentage. Use a number from 0 to 100.", formatDouble(arg.number))
	}
	return nil
}
