package wire

import "time"

// DefaultEvaluationInterval is how often a formula runs unless a call gives an interval.
const DefaultEvaluationInterval = Duration(15 * time.Minute)

// AutoScale turns a formula on, or changes it. What is absent stays as it is.
type AutoScale struct {
	AutoScaleFormula            string    `json:"autoScaleFormula,omitempty"`
	AutoScaleEvaluationInterval *Duration `json:"autoScaleEvaluationInterval,omitempty"`
}

// AutoScaleEvaluation asks what a formula would decide.
type AutoScaleEvaluation struct {
	AutoScaleFormula string `json:"autoScaleFormula"`
}

// AutoScaleRun is what a formula decided, or why it could not.
type AutoScaleRun struct {
	Timestamp time.Time       `json:"timestamp"`
	Results   string          `json:"results,omitempty"`
	Error     *AutoScaleError `json:"error,omitempty"`
}

// AutoScaleError says why one evaluation failed. Its values hold the line and the column.
type AutoScaleError struct {
	Code    string      `json:"code"`
	Message string      `json:"message"`
	Values  []NameValue `json:"values,omitempty"`
}
