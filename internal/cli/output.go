package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func printJSON(cmd *cobra.Command, value any) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func printVariables(cmd *cobra.Command, asJSON bool, variables map[string]string) error {
	if asJSON {
		return printJSON(cmd, variables)
	}
	for _, variable := range wire.NameValues(variables) {
		cmd.Printf("export %s=%s\n", variable.Name, shellquote.Join(variable.Value))
	}
	return nil
}

func newTable(text *strings.Builder) *tabwriter.Writer {
	return tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
}

// printRows prints a table whose first row is its heading, or a sentence if it has no other.
func printRows(cmd *cobra.Command, rows [][]string, whenEmpty string) {
	if len(rows) == 1 {
		cmd.Println(whenEmpty)
		return
	}
	var text strings.Builder
	table := newTable(&text)
	for _, row := range rows {
		_, _ = table.Write([]byte(strings.Join(row, "\t") + "\n")) // A Builder takes every write.
	}
	_ = table.Flush()
	cmd.Print(text.String())
}

const longestCell = 200

// oneLine fits any text into a cell of a table.
func oneLine(text string) string {
	runes := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " "))
	if len(runes) > longestCell {
		return string(runes[:longestCell]) + "..."
	}
	return string(runes)
}

// printable quotes a text with control characters, so that a caller of the API cannot forge rows of a table.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// alternatives gives "a, b or c".
func alternatives[T ~string](choices []T) string {
	var words []string
	for _, choice := range choices {
		words = append(words, string(choice))
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

const namesShown = 5

func countAndNames(count int, names []string) string {
	if len(names) == 0 {
		return wire.Count(count, "task")
	}
	names = slices.SortedFunc(slices.Values(names), wire.CompareNames)
	shown := strings.Join(names[:min(len(names), namesShown)], ", ")
	if count > namesShown {
		shown += ", ..."
	}
	return fmt.Sprintf("%s (%s)", wire.Count(count, "task"), shown)
}

func sizeText(size int64) string { return humanize.IBytes(uint64(max(size, 0))) }

// seconds is a number in JSON, and a duration in text.
type seconds float64

func inSeconds[D ~int64](span D) seconds {
	return seconds(time.Duration(span).Round(time.Millisecond).Milliseconds()) / 1000
}

func (s seconds) String() string {
	return time.Duration(s * seconds(time.Second)).Round(time.Millisecond).String()
}

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
