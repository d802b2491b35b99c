package tutorial_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

var codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// A code block's language says what the reader does with it:
//
//	terraform  saves it as the file that its first line names
//	diff       makes that change in main.tf
//	sh         runs it, and answers "yes" to Terraform
//	text       compares it with what the sh block before it printed
func TestFollowingTheTutorialGivesTheOutputThatItShows(t *testing.T) {
	t.Parallel()
	w := newReadersWorkspace(t)
	blocks := codeBlock.FindAllStringSubmatch(read(t, filepath.Join(testbed.Root(), "templates", "guides", "tutorial.md")), -1)
	if len(blocks) == 0 {
		t.Fatal("the tutorial has no code blocks")
	}
	for i := 0; i < len(blocks); i++ {
		switch language, text := blocks[i][1], blocks[i][2]; {
		case language == "terraform":
			comment, _, _ := strings.Cut(text, "\n")
			w.Write(strings.TrimPrefix(comment, "# "), text)
		case language == "diff":
			w.Write("main.tf", patch(t, read(t, filepath.Join(w.Dir, "main.tf")), text))
		case language == "sh" && i+1 < len(blocks) && blocks[i+1][1] == "text":
			i++
			run(t, w, text, blocks[i][2])
		default:
			t.Fatalf("this block is not a file, a diff, or commands followed by their output:\n%s", blocks[i][0])
		}
	}
	// The page ends by saying that the engine exits by itself.
	w.AwaitNoProcess()
}

// newReadersWorkspace is an empty folder in which a shell finds terraform and batchhub, as after "make install".
func newReadersWorkspace(t *testing.T) *testbed.Workspace {
	w, bin := testbed.NewWorkspace(t), t.TempDir()
	terraform, err := testbed.TerraformPath()
	testbed.Must(t, err)
	testbed.Must(t, os.Symlink(terraform, filepath.Join(bin, "terraform")))
	testbed.Must(t, os.Symlink(testbed.Binary(t), filepath.Join(bin, "batchhub")))
	w.Environment = append(w.Environment, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"), "HOME="+t.TempDir(), "TF_INPUT=1")
	return w
}

// inspections change nothing, so a reader who is too early can repeat them.
var inspections = []string{"batchhub status\n", "batchhub why\n", "batchhub node list\n"}

// run checks that the commands succeed and print what the page shows.
func run(t *testing.T, w *testbed.Workspace, commands, shown string) {
	var printed string
	defer func() {
		if t.Failed() {
			t.Logf("the commands:\n%s\nthe page shows:\n%s\nthey printed:\n%s", commands, shown, printed)
		}
	}()
	printsWhatIsShown := func() bool {
		printed = testbed.Start(t, w.Dir, w.Environment, "sh", "-c", `echo yes | sh -ec "$0" 2>&1`, commands).Succeeds()
		return matches(shown, printed)
	}
	if slices.Contains(inspections, commands) {
		testbed.Eventually(t, "the output is what the page shows", printsWhatIsShown)
	} else if !printsWhatIsShown() {
		t.Fatal("the output is not what the page shows")
	}
}

// varying finds what the page says will differ between runs: generated names, and the engine's version, port and process id.
var varying = regexp.MustCompile(`\b(workers|node|zone)-[a-z0-9]{8,}|(Engine) \S+ at http://127\.0\.0\.1:\d+ \(process \d+\)`)

// matches reports whether the output is the shown lines, in order. A line of "..." stands for any text, and runs of white space are alike.
func matches(shown, printed string) bool {
	normalize := func(text string) string { return varying.ReplaceAllString(testbed.Unwrap(text), "$1$2") }
	parts := regexp.MustCompile(`(?m)^\.\.\.$`).Split(shown, -1)
	for i, part := range parts {
		parts[i] = regexp.QuoteMeta(normalize(part))
	}
	return regexp.MustCompile("^" + strings.Join(parts, ".*") + "$").MatchString(normalize(printed))
}

// patch replaces a diff's "-" lines with its "+" lines.
func patch(t *testing.T, text, diff string) string {
	lines := map[byte]string{}
	for line := range strings.Lines(diff) {
		lines[line[0]] += line[1:]
	}
	if strings.Count(text, lines['-']) != 1 {
		t.Fatalf("this diff does not fit exactly one place in main.tf:\n%s", diff)
	}
	return strings.Replace(text, lines['-'], lines['+'], 1)
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testbed.Must(t, err)
	return string(text)
}
