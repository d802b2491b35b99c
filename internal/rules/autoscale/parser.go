package autoscale

import (
	"strconv"
	"strings"
)

// precedence is C's. A higher number binds tighter, and any other token gets 0.
var precedence = map[string]int{
	"||": 1,
	"&&": 2,
	"==": 3, "!=": 3,
	"<": 4, "<=": 4, ">": 4, ">=": 4,
	"+": 5, "-": 5,
	"*": 6, "/": 6,
}

type parser struct {
	tokens []token
	depth  int
}

func parseStatements(tokens []token) ([]statement, *Error) {
	p := parser{tokens: tokens}
	var statements []statement
	for p.peek().class != endToken {
		if p.accept(";") {
			continue
		}
		if len(statements) == MaxStatements {
			return nil, p.peek().tooLong("The formula has more than %d statements. Merge some of them.", MaxStatements)
		}
		s, err := p.statement()
		if err != nil {
			return nil, err
		}
		if p.peek().class != endToken && !p.accept(";") {
			return nil, p.unexpected(`an operator, or ";" to end the statement`)
		}
		statements = append(statements, s)
	}
	if len(statements) == 0 {
		return nil, position{1, 1}.syntaxErrorf("The formula has no statements. Assign a target, as in $TargetDedicatedNodes = 1.")
	}
	return statements, nil
}

func (p *parser) peek() token {
	return p.tokens[0]
}

// next consumes a token, which must not be the end.
func (p *parser) next() token {
	t := p.peek()
	p.tokens = p.tokens[1:]
	return t
}

func (p *parser) accept(symbol string) bool {
	found := p.peek().text == symbol
	if found {
		p.next()
	}
	return found
}

func (p *parser) unexpected(wanted string) *Error {
	found := p.peek()
	return found.syntaxErrorf("Expected %s, but found %s.", wanted, found)
}

// expectClosing consumes the symbol that completes an expression. Where one belongs, "=" can only be a slip for "==".
func (p *parser) expectClosing(symbol, wanted string) *Error {
	switch {
	case p.accept(symbol):
		return nil
	case p.peek().text == "=":
		return p.peek().syntaxErrorf("A single = assigns. To compare, write ==.")
	default:
		return p.unexpected(wanted)
	}
}

func (p *parser) statement() (statement, *Error) {
	if p.peek().class != nameToken {
		return statement{}, p.unexpected("a statement such as name = value")
	}
	name := p.next()
	switch {
	case p.accept("="):
		assigned, err := p.expression()
		if err == nil && p.peek().text == "=" {
			err = p.peek().syntaxErrorf("A statement assigns once. To compare, write ==.")
		}
		return statement{position: name.position, name: name.text, value: assigned}, err
	case name.text == "stop" && p.accept("("):
		call, err := p.call(name)
		return statement{position: name.position, value: call}, err
	case name.text == "if":
		return statement{}, name.syntaxErrorf("There is no if statement. Write name = condition ? a : b.")
	default:
		return statement{}, p.unexpected(`"=" and a value to assign`)
	}
}

// nested parses one level further in. All recursion that the input can drive passes through here.
func (p *parser) nested(parse func() (expression, *Error)) (expression, *Error) {
	if p.depth == MaxDepth {
		return nil, p.peek().syntaxErrorf("The expression is nested more than %d deep. Assign a part of it to a variable.", MaxDepth)
	}
	p.depth++
	defer func() { p.depth-- }()
	return parse()
}

// expression reads "a ? b : c ? d : e" in a loop, since a long list of cases is not nesting.
func (p *parser) expression() (expression, *Error) {
	var whole expression
	last := &whole
	for {
		operand, err := p.binary(1)
		if err != nil {
			return nil, err
		}
		if p.peek().text != "?" {
			*last = operand
			return whole, nil
		}
		choice := &conditional{position: p.next().position, condition: operand}
		if choice.then, err = p.nested(p.expression); err != nil {
			return nil, err
		}
		if err := p.expectClosing(":", `":" and the value for a false condition`); err != nil {
			return nil, err
		}
		*last = choice
		last = &choice.otherwise
	}
}

func (p *parser) binary(loosest int) (expression, *Error) {
	left, err := p.unary()
	for err == nil && precedence[p.peek().text] >= loosest {
		operator := p.next()
		operation := &binary{position: operator.position, operator: operator.text, left: left}
		operation.right, err = p.binary(precedence[operator.text] + 1)
		left = operation
	}
	return left, err
}

func (p *parser) unary() (expression, *Error) {
	if operator := p.peek(); p.accept("-") || p.accept("!") {
		operand, err := p.nested(p.unary)
		return &unary{position: operator.position, operator: operator.text, operand: operand}, err
	}
	operand, err := p.primary()
	for err == nil && p.accept(".") {
		operand, err = p.selection(operand)
	}
	return operand, err
}

func (p *parser) selection(receiver expression) (expression, *Error) {
	if p.peek().class != nameToken {
		return nil, p.unexpected("the name of a method or a member")
	}
	name := p.next()
	if !p.accept("(") {
		return &member{position: name.position, receiver: receiver, name: name.text}, nil
	}
	args, err := p.arguments()
	return &methodCall{position: name.position, receiver: receiver, name: name.text, args: args}, err
}

func (p *parser) primary() (expression, *Error) {
	switch t := p.peek(); {
	case t.class == numberToken:
		number, err := strconv.ParseFloat(p.next().text, 64)
		if err != nil {
			return nil, t.syntaxErrorf("The number is too large. Keep it below 1e308.")
		}
		return &literal{t.position, doubleValue(number)}, nil
	case t.class == stringToken:
		return &literal{t.position, stringValue(strings.Trim(p.next().text, `"`))}, nil
	case t.class == nameToken:
		p.next()
		if p.accept("(") {
			return p.call(t)
		}
		if constant, ok := constants[t.text]; ok {
			return &literal{t.position, constant}, nil
		}
		return &reference{t.position, t.text}, nil
	case p.accept("("):
		inner, err := p.nested(p.expression)
		if err != nil {
			return nil, err
		}
		return inner, p.expectClosing(")", `")"`)
	default:
		return nil, p.unexpected("a value")
	}
}

func (p *parser) call(name token) (expression, *Error) {
	args, err := p.arguments()
	switch {
	case err != nil:
		return nil, err
	case name.text != "stop":
		return &functionCall{position: name.position, name: name.text, args: args}, nil
	case len(args) > 0:
		return nil, name.syntaxErrorf("stop takes no arguments. Write stop().")
	default:
		return &stop{name.position}, nil
	}
}

// arguments reads what follows a call's opening parenthesis.
func (p *parser) arguments() ([]expression, *Error) {
	if p.accept(")") {
		return nil, nil
	}
	var args []expression
	for {
		arg, err := p.nested(p.expression)
		if err != nil {
			return nil, err
		}
		args = append(args, arg)
		if !p.accept(",") {
			return args, p.expectClosing(")", `"," or ")"`)
		}
	}
}
