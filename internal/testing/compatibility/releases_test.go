package compatibility_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
)

const (
	releasesFile     = "testdata/releases.txt"
	sqliteFixtures   = "testdata"
	postgresFixtures = "testdata/postgres"
)

type release struct {
	version, commit string
	// sums is by the folder of a fixture.
	sums map[string]string
}

func releases(t *testing.T) (all []release) {
	t.Helper()
	for line := range strings.Lines(string(must(os.ReadFile(releasesFile)))) {
		switch words := strings.Fields(line); {
		case len(words) == 0 || strings.HasPrefix(line, "#"):
		case len(words) == 4:
			all = append(all, release{words[0], words[1], map[string]string{sqliteFixtures: words[2], postgresFixtures: words[3]}})
		default:
			t.Fatalf("%s: want a version, a commit and two sums in %q", releasesFile, line)
		}
	}
	return all
}

func isReleased(t *testing.T, number string) bool {
	return slices.ContainsFunc(releases(t), func(r release) bool { return r.version == number })
}

func fixtures(folder string) []string { return must(filepath.Glob(filepath.Join(folder, "*.zip"))) }

func fixtureOf(folder, number string) string { return filepath.Join(folder, number+".zip") }

func TestTheFixturesOfReleasesNeverChange(t *testing.T) {
	t.Parallel()
	for _, r := range releases(t) {
		for folder, want := range r.sums {
			file := fixtureOf(folder, r.version)
			if content, err := os.ReadFile(file); err != nil || fmt.Sprintf("%x", sha256.Sum256(content)) != want {
				t.Errorf("%s is not as it was released; get it back from git", file)
			}
		}
	}
	for _, file := range append(fixtures(sqliteFixtures), fixtures(postgresFixtures)...) {
		if number := strings.TrimSuffix(filepath.Base(file), ".zip"); number != version.Number && !isReleased(t, number) {
			t.Errorf("%s is of another version, which %s does not list; add it there, or delete the fixture if it was never released", file, releasesFile)
		}
	}
}
