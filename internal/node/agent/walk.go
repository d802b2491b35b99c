package agent

import (
	"io/fs"
	"os"
	"path/filepath"
)

// walkTree visits a path and all that can be read under it, each directory before it is opened. It follows no
// link. Each step starts from an open directory, so that depth costs nothing and no path is too long.
func walkTree(path string, visit func(parent *os.Root, info fs.FileInfo)) {
	var walk func(parent *os.Root, name string)
	walk = func(parent *os.Root, name string) {
		info, err := parent.Lstat(name)
		if err != nil {
			return
		}
		visit(parent, info)
		if !info.IsDir() {
			return
		}
		dir, err := parent.OpenRoot(name)
		if err != nil {
			return
		}
		defer dir.Close()
		names, _ := namesIn(dir)
		for _, name := range names {
			walk(dir, name)
		}
	}
	if parent, err := os.OpenRoot(filepath.Dir(path)); err == nil {
		defer parent.Close()
		walk(parent, filepath.Base(path))
	}
}

func namesIn(root *os.Root) ([]string, error) {
	dir, err := root.Open(".")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(-1)
}
