package background

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestARotatedLogStaysSmallAndStillGetsAPanic(t *testing.T) {
	t.Parallel()
	const variable, limit = "TEST_LOG", 1000
	if path := os.Getenv(variable); path != "" {
		log := RotatingStderr(path, limit)
		for i := range 1050 {
			fmt.Fprintf(log, "line %04d\n", i)
		}
		panic("the end")
	}
	path := filepath.Join(t.TempDir(), "engine.log")
	program, _ := os.Executable()
	ended, err := Detach(program, []string{"-test.run=^" + t.Name() + "$"}, path, variable+"="+path)
	if err != nil {
		t.Fatal(err)
	}
	<-ended
	current, _ := os.ReadFile(path)
	older, _ := os.ReadFile(path + ".1")
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 2 || len(older) != limit || !strings.HasPrefix(string(older), "line 0900\n") {
		t.Errorf("there are %d files, and the older has %d bytes", len(files), len(older))
	}
	text := string(current)
	if !strings.HasPrefix(text, "line 1000\n") || !strings.Contains(text, "line 1049\n") || !strings.Contains(text, "panic: the end") {
		t.Errorf("the current file holds:\n%.2000s", current)
	}
}
