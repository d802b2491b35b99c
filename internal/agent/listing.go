package agent

import (
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/batchhub/terraform-provider-batchhub/internal/wire"
)

// listFiles gives one page of a folder, each directory before what it holds. It lists a link as what
// that leads to, if that is inside, and never descends through one. What vanishes meanwhile is left out.
func listFiles(root *os.Root, folder string, recursive bool, page *wire.FilePage) ([]wire.FileInfo, error) {
	var found []wire.FileInfo
	after := walkOrder(page.After)
	var walk func(folder string) error
	walk = func(folder string) error {
		names, err := sortedNames(root, folder)
		for _, name := range names {
			name = path.Join(folder, name)
			order := walkOrder(name)
			if len(found) == page.Size {
				break
			}
			if order <= after && !strings.HasPrefix(after+"\x00", order+"\x00") {
				continue
			}
			if order > after {
				if info, err := root.Stat(name); err == nil && (info.IsDir() || info.Mode().IsRegular()) {
					found = append(found, describe(root, name, info))
				}
			}
			if !recursive {
				continue
			}
			if info, err := root.Lstat(name); err == nil && info.IsDir() {
				if err := walk(name); err != nil {
					return err
				}
			}
		}
		if lacksRoom(err) {
			return err
		}
		return nil
	}
	err := walk(folder)
	return found, err
}

// walkOrder makes a path sort as a walk meets it: "a/b" before "a.txt".
func walkOrder(name string) string {
	return strings.ReplaceAll(name, "/", "\x00")
}

// sortedNames leaves out names that are not UTF-8, which neither JSON nor a cursor could carry.
func sortedNames(root *os.Root, folder string) ([]string, error) {
	names, err := namesIn(root, folder)
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return !utf8.ValidString(name) }), err
}
