package tfschema

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// AnyJSON ignores white space, the order of keys, escapes and the form of numbers.
var AnyJSON = Spelling{Parse: func(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return "", fmt.Errorf("it is not JSON: %w. Write it with jsonencode(), also where it is only a text", err)
	}
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber() // A float would take two long ids for the same.
	if err := decoder.Decode(&value); err != nil {
		return "", err
	}
	normal, err := json.Marshal(plainNumbers(value))
	return string(normal), err
}}

// plainNumbers gives each number with no exponent and no needless zero.
func plainNumbers(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, element := range value {
			value[key] = plainNumbers(element)
		}
	case []any:
		for i, element := range value {
			value[i] = plainNumbers(element)
		}
	case json.Number:
		if text := string(value); !strings.ContainsAny(text, "eE") && strings.Contains(text, ".") {
			return json.Number(strings.TrimSuffix(strings.TrimRight(text, "0"), "."))
		} else if nearest, err := value.Float64(); err == nil && strings.ContainsAny(text, "eE") {
			return json.Number(strconv.FormatFloat(nearest, 'f', -1, 64))
		}
	}
	return value
}
