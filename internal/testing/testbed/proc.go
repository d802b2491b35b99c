package testbed

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// processInfo is what /proc says of a process.
type processInfo struct {
	pid, parent       int
	hasTerminal       bool
	args, environment []string
	workingDir        string
}

func listProcesses() (all []processInfo) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		read := func(file string) string {
			text, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), file)) // It may have ended, or be another user's.
			return string(text)
		}
		stat := read("stat")
		fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:]) // State, parent, group, session, terminal
		if len(fields) < 5 {
			continue
		}
		p := processInfo{pid: pid, hasTerminal: fields[4] != "0"}
		p.args, p.environment = strings.Split(read("cmdline"), "\x00"), strings.Split(read("environ"), "\x00")
		p.parent, _ = strconv.Atoi(fields[1])
		p.workingDir, _ = os.Readlink(filepath.Join("/proc", entry.Name(), "cwd"))
		all = append(all, p)
	}
	return all
}

// names reports whether a folder, with its final slash, is in the process's arguments, environment or working directory.
func (p processInfo) names(folder string) bool {
	return slices.ContainsFunc(slices.Concat(p.args, p.environment, []string{p.workingDir + "/"}),
		func(text string) bool { return strings.Contains(text, folder) })
}

// unmountUnder undoes the mounts that a server which runs as root makes, as Nomad does for secrets.
func unmountUnder(dir string) {
	mounts, _ := os.ReadFile("/proc/mounts")
	for line := range strings.Lines(string(mounts)) {
		if fields := strings.Fields(line); len(fields) > 1 && strings.HasPrefix(fields[1], dir+"/") {
			_ = syscall.Unmount(fields[1], 0) // What stays mounted fails the removal.
		}
	}
}
