package wire

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Matrix holds the values of each variable of a sweep.
type Matrix map[string][]string

// Combination holds one value for each variable of a Matrix.
type Combination map[string]string

// Size counts the combinations, up to one more than limit.
func (m Matrix) Size(limit int) int {
	size := int64(min(1, len(m)))
	for _, values := range m {
		size = min(size*int64(len(values)), int64(limit)+1)
	}
	return int(size)
}

// Combinations lists every way to pick one value for each variable. Check Size first.
func (m Matrix) Combinations() []Combination {
	if m.Size(1) == 0 {
		return nil
	}
	all := []Combination{{}}
	for name, values := range m {
		var longer []Combination
		for _, partial := range all {
			for _, value := range values {
				next := maps.Clone(partial)
				next[name] = value
				longer = append(longer, next)
			}
		}
		all = longer
	}
	return all
}

// Item is the combination as the value of an item: a JSON object, with its names in order.
func (c Combination) Item() string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(c) // Texts always encode.
	return strings.TrimSpace(text.String())
}

// MatrixVariable names the variable that carries one value of a combination to its task.
func MatrixVariable(name string) string { return ItemVariable + "_" + strings.ToUpper(name) }

// combinationVariables gives the variables of an item that Combination.Item wrote, in order of name.
func combinationVariables(item string) (variables []NameValue) {
	var c Combination
	_ = json.Unmarshal([]byte(item), &c) // Any other item has no such variables.
	for _, name := range slices.Sorted(maps.Keys(c)) {
		variables = append(variables, NameValue{Name: MatrixVariable(name), Value: c[name]})
	}
	return variables
}
