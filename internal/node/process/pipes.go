package process

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// pipeEnds names pipes as /proc does.
type pipeEnds struct {
	// input is the pipe or socket on standard input, or else a named pipe that is open for reading alone.
	// Other pipes do not count, since servers keep some to wake themselves, and shells to read their commands' output.
	input   string
	outputs []string
}

func pipesOf(pid int) (ends pipeEnds) {
	dir := fmt.Sprintf("/proc/%d/fd/", pid)
	entries, _ := os.ReadDir(dir) // A process that has gone has no descriptors.
	for _, entry := range entries {
		file, err := os.Stat(dir + entry.Name())
		if err != nil || file.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
			continue
		}
		name, _ := os.Readlink(dir + entry.Name())
		// The link's permissions say how the file was opened.
		link, err := entry.Info()
		switch {
		case err != nil:
		case file.Mode()&fs.ModeSocket != 0:
			if entry.Name() == "0" {
				ends.input = name
			}
		case link.Mode()&0o200 != 0:
			ends.outputs = append(ends.outputs, name)
		case ends.input == "" && (entry.Name() == "0" || strings.HasPrefix(name, "/")):
			ends.input = name
		}
	}
	return ends
}
