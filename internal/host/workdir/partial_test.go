package workdir_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/batchhub/terraform-provider-batchhub/internal/host/workdir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const random = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

func replace(name, content string, meanwhile func() error) error {
	return workdir.Replace(name, 0o600, func(file io.Writer) error {
		if _, err := io.WriteString(file, content); err != nil {
			return err
		}
		return meanwhile()
	})
}

func TestAbandonedFilesGoAndNoneThatIsInUseOrTheUsers(t *testing.T) {
	for writer, run := range map[string]func(dir string){
		"replace": func(dir string) {
			other := func() error { return replace(filepath.Join(dir, "other"), "", func() error { return nil }) }
			testbed.Must(t, replace(filepath.Join(dir, "new"), "new", other))
		},
		"mirror": func(dir string) { synced(t, filepath.Dir(dir), map[string]string{"sub/new": "new"}) },
	} {
		stays := map[string]bool{
			".batchhub-partial-" + random: false, ".batchhub-" + random: false, ".batchhub-download-" + random + ".part": false,
			".batchhub-partial-notes": true, ".batchhub-partial-" + random + ".kept": true, ".new123456": true,
		}
		dir, old := filepath.Join(t.TempDir(), "sub"), time.Now().Add(-48*time.Hour)
		for name := range stays {
			write(t, dir, map[string]string{name: "x"})
			testbed.Must(t, os.Chtimes(filepath.Join(dir, name), old, old))
		}
		recent, link := ".batchhub-"+strings.Repeat("A", 26), ".batchhub-partial-"+strings.Repeat("A", 26)
		write(t, dir, map[string]string{recent: "0.1.0 may be writing it"})
		testbed.Must(t, os.Symlink(recent, filepath.Join(dir, link)))
		stays[recent], stays[link], stays["new"] = true, true, true

		run(dir)
		for name, want := range stays {
			if _, err := os.Lstat(filepath.Join(dir, name)); (err == nil) != want {
				t.Errorf("%s: %s should stay: %t", writer, name, want)
			}
		}
	}
}

func TestWritersInOneFolderDoNotTakeEachOthersFiles(t *testing.T) {
	root, err := os.OpenRoot(t.TempDir())
	testbed.Must(t, err)
	defer root.Close()
	var writers errgroup.Group
	for range 8 {
		writers.Go(func() (err error) {
			for i := 0; i < 100 && err == nil; i++ {
				workdir.RemoveAbandoned(root, "a")
				var file *workdir.Partial
				if file, err = workdir.CreatePartial(root, ".", 0o600); err == nil {
					err = errors.Join(file.Close(), file.Publish("a"))
					file.Discard()
				}
			}
			return err
		})
	}
	testbed.Must(t, writers.Wait())
}
