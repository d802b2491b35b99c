package main

import (
	"bytes"
	"os"
	"testing"

	"golang.org/x/tools/go/packages"
)

// mostLines bounds the time of a first build, the program's size, and the code that its users have to trust.
const mostLines = 1_400_000

func TestTheBuildStaysSmall(t *testing.T) {
	program, err := packages.Load(&packages.Config{
		Context: t.Context(), Mode: packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps | packages.NeedModule,
		Env: append(os.Environ(), "GOOS=linux", "GOARCH=amd64", "CGO_ENABLED=0"),
	}, ".")
	if err != nil || packages.PrintErrors(program) > 0 {
		t.Fatalf("loaded %v: %v", program, err)
	}
	total, byModule := 0, map[string]int{}
	for p := range packages.Postorder(program) {
		if p.Module == nil { // It is part of Go.
			continue
		}
		for _, file := range p.GoFiles {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			lines := bytes.Count(text, []byte("\n"))
			total += lines
			byModule[p.Module.Path] += lines
		}
	}
	t.Logf("the build has %d lines", total)
	if total == 0 || total >= mostLines {
		t.Errorf("the limit is %d lines. Import fewer packages of these modules: %v", mostLines, byModule)
	}
}
