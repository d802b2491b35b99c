package testbed

import (
	"bytes"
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
	args, environment []string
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
		fields := readStat(filepath.Join("/proc", entry.Name()))
		if len(fields) < 2 {
			continue
		}
		p := processInfo{pid: pid}
		p.args, p.environment = strings.Split(read("cmdline"), "\x00"), strings.Split(read("environ"), "\x00")
		p.parent, _ = strconv.Atoi(fields[1])
		all = append(all, p)
	}
	return all
}

// readStat gives the fields that follow the name of a process or thread: its state, its parent and so on. One that has ended has none.
func readStat(folder string) []string {
	stat, _ := os.ReadFile(filepath.Join(folder, "stat"))
	return strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
}

// belongsTo reports whether a process runs a program from the folder, as an engine does, or has its home there, as a task does.
// One that only names the folder, or works in it, may be that of a person who is looking into it.
func (p processInfo) belongsTo(folder string) bool {
	return strings.HasPrefix(p.args[0], folder+"/") ||
		slices.ContainsFunc(p.environment, func(variable string) bool { return strings.HasPrefix(variable+"/", "HOME="+folder+"/") })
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
