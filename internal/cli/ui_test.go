//go:build linux

package cli_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestUIHandsTheBrowserAPassInAPrivateFile(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	site.Batchhub("ui").Fails("batchhub start")
	a, bin, temporary := site.Tenant(t), t.TempDir(), t.TempDir()
	ui := func(path string) *testbed.Process {
		return testbed.Start(t, a.Dir, []string{"PATH=" + path, "TMPDIR=" + temporary}, testbed.Binary(t), "ui")
	}
	testbed.Contains(t, ui(bin).Wait().Output(), "/ui/#pass=", "no browser could be opened")

	const opener = "#!/bin/sh\n{ echo \"$@\"; ls -l \"${1#file://}\"; cat \"${1#file://}\"; } >part && mv part opened\n"
	testbed.Must(t, os.WriteFile(filepath.Join(bin, "xdg-open"), []byte(opener), 0o700)) //nolint:gosec // It is a program.
	running := ui(bin + ":" + os.Getenv("PATH"))
	var opened []byte
	testbed.Eventually(t, "the browser is opened", func() bool {
		opened, _ = os.ReadFile(filepath.Join(a.Dir, "opened"))
		return opened != nil
	})
	running.Signal(os.Interrupt)
	link := strings.TrimSpace(running.Succeeds())
	_, pass, _ := strings.Cut(link, "#pass=")
	a.REST.Get("/ui/api/overview", "Authorization: Bearer "+pass).Is(http.StatusOK)

	arguments, file, _ := strings.Cut(string(opened), "\n")
	testbed.Contains(t, file, "-rw-------", "url="+link)
	token, err := a.Data.Token()
	testbed.Must(t, err)
	if left, _ := os.ReadDir(temporary); strings.Contains(arguments, pass) || strings.Contains(string(opened)+running.Output(), token) || len(left) > 0 {
		t.Errorf("the browser got %s, and %v is left", opened, left)
	}
}

func TestUILinksToTheServedAddressFromEitherMachine(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	served := site.ServeTLS(testbed.NewAuthority(t))
	for _, environment := range [][]string{nil, served.Environment()} {
		testbed.Contains(t, testbed.Start(t, site.Dir, environment, testbed.Binary(t), "ui", "--print").Succeeds(), served.Endpoint+"/ui/#pass=")
	}
}
