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

// The registry lists groups alphabetically, so their titles are chosen to sort in reading order.
var groups = []string{"Getting started", "Running work", "Surviving failures", "System administration", "Technical reference"}

var (
	subcategory = regexp.MustCompile(`(?m)^subcategory: "(.*)"$`)
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	htmlAnchor  = regexp.MustCompile(`<a id="([^"]+)">`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// groupedPages are all those under docs/ but the index, which the registry shows above the groups.
func groupedPages(t *testing.T) []string {
	pages, err := filepath.Glob(filepath.Join(testbed.Root(), "docs", "*", "*.md"))
	testbed.Must(t, err)
	if len(pages) == 0 {
		t.Fatal("docs/ has no pages")
	}
	return pages
}

func TestEveryPageIsInAKnownGroup(t *testing.T) {
	t.Parallel()
	for _, page := range groupedPages(t) {
		frontMatter, _, _ := strings.Cut(read(t, page), "\n---\n")
		if group := subcategory.FindStringSubmatch(frontMatter); group == nil || !slices.Contains(groups, group[1]) {
			t.Errorf("%s needs one of these as the subcategory in its template: %q", page, groups)
		}
	}
}

func TestRelativeLinksLeadToAFileAndAHeading(t *testing.T) {
	t.Parallel()
	pages := groupedPages(t)
	for _, name := range []string{"README.md", "CONTRIBUTING.md", "docs/index.md"} {
		pages = append(pages, filepath.Join(testbed.Root(), name))
	}
	for _, page := range pages {
		for _, found := range link.FindAllStringSubmatch(prose(t, page), -1) {
			if strings.Contains(found[1], "://") {
				continue
			}
			path, anchor, _ := strings.Cut(found[1], "#")
			target := page
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, found[1])
			} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s links to %s, which is no heading of that page", page, found[1])
			}
		}
	}
}

// prose is a page without its code blocks, whose comments look like headings.
func prose(t *testing.T, page string) string {
	return codeBlock.ReplaceAllString(read(t, page), "")
}

// anchors lists a page's HTML anchors, and those that GitHub makes of its headings.
func anchors(t *testing.T, page string) (names []string) {
	text := prose(t, page)
	for _, found := range heading.FindAllStringSubmatch(text, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	for _, found := range htmlAnchor.FindAllStringSubmatch(text, -1) {
		names = append(names, found[1])
	}
	return names
}
