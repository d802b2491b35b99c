//go:build (containers || vm) && linux

package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
)

// nobody runs Podman in root's place.
const nobody = 65534

// These settings need neither systemd nor a cgroup of their own, and share nothing with the user's Podman.
var podmanSettings = map[string]string{
	"containers.conf": "[engine]\nruntime = \"runc\"\ncgroup_manager = \"cgroupfs\"\nevents_logger = \"file\"\nlock_type = \"file\"\n",
	"storage.conf":    "[storage]\ndriver = \"vfs\"\n",
	"registries.conf": "[[registry]]\nlocation = \"docker.io\"\nblocked = true\n[[registry]]\nlocation = \"REGISTRY\"\ninsecure = true\n",
}

// Podman is a rootless Podman with storage and settings of its own, and the one registry that it can pull from.
type Podman struct {
	*Registry
	// Home is its user's.
	Home string

	tb      testing.TB
	program string
	// account is nil unless the test runs as root.
	account *syscall.Credential
}

// NewPodman makes one, of which nothing is left after the test.
func NewPodman(tb testing.TB) *Podman {
	tb.Helper()
	p := &Podman{Registry: NewRegistry(tb), tb: tb}
	var err error
	if p.program, err = exec.LookPath("podman"); err != nil {
		tb.Fatalf("install podman, runc and uidmap: %v", err)
	}
	if os.Geteuid() == 0 {
		p.account = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	p.Home, err = os.MkdirTemp("/tmp", "podman") // The paths of its sockets must be short.
	Must(tb, err)
	settings := filepath.Join(p.Home, ".config", "containers")
	Must(tb, os.MkdirAll(settings, 0o700))
	Must(tb, os.Mkdir(filepath.Join(p.Home, "run"), 0o700))
	for name, text := range podmanSettings {
		Must(tb, os.WriteFile(filepath.Join(settings, name), []byte(strings.ReplaceAll(text, "REGISTRY", p.Server)), 0o600))
	}
	p.own(p.Home)
	tb.Cleanup(p.remove)
	stop := p.Command("/bin/sh", "-c", `podman rm --all --force --time=0; podman unshare rm -rf ~/.local; kill -9 "$(cat ~/run/libpod/tmp/pause.pid)"`)
	leftover{Folder: p.Home, Stop: stop.Args, Environment: stop.Env, Account: p.account}.register(tb)
	p.makeNamespace()
	return p
}

// makeNamespace has Podman make the user namespace that its later commands join.
// nobody has no further ids to map, so it is given some by a file that only this command and that namespace see.
func (p *Podman) makeNamespace() {
	p.tb.Helper()
	command := p.Command(p.program, "unshare", "cat", "/proc/self/uid_map")
	if p.account != nil {
		ids := filepath.Join(p.Home, "subid")
		Must(p.tb, os.WriteFile(ids, []byte("nobody:2000000000:65536\n"), 0o644)) //nolint:gosec // All may read /etc/subuid.
		script := `mount --bind "$0" /etc/subuid && mount --bind "$0" /etc/subgid && exec setpriv --reuid=65534 --regid=65534 --clear-groups "$@"`
		command = p.Command("/bin/sh", append([]string{"-c", script, ids}, command.Args...)...)
		command.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	}
	if mapping := p.output(command); len(strings.Fields(mapping)) < 6 {
		p.tb.Fatalf("give this user a range of ids in /etc/subuid and /etc/subgid; Podman has only:\n%s", mapping)
	}
}

func (p *Podman) remove() {
	try := func(args ...string) {
		if output, err := p.Command(p.program, args...).CombinedOutput(); err != nil {
			p.tb.Logf("podman %s: %v\n%s", args[0], err, output)
		}
	}
	try("rm", "--all", "--force", "--time=0")
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	defer cancel()
	if client.Poll(ctx, func() (bool, error) { return len(p.monitors()) == 0, nil }) != nil {
		p.tb.Errorf("Podman has lost track of the containers that these processes watch: %v", p.monitors())
	}
	try("unshare", "rm", "-rf", filepath.Join(p.Home, ".local"))
	// This process keeps the namespace alive.
	text, _ := os.ReadFile(filepath.Join(p.Home, "run", "libpod", "tmp", "pause.pid"))
	if pid, _ := strconv.Atoi(strings.TrimSpace(string(text))); pid > 1 {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	Eventually(p.tb, p.Home+" is removed", func() bool { return os.RemoveAll(p.Home) == nil })
}

// monitors lists the processes that watch a container or clear up after one. Their arguments name the storage.
func (p *Podman) monitors() (found []string) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline") // The pattern is well formed.
	for _, file := range files {
		if args, _ := os.ReadFile(file); strings.Contains(string(args), filepath.Join(p.Home, ".local")) {
			found = append(found, filepath.Dir(file))
		}
	}
	return found
}

// own gives a tree to Podman's user.
func (p *Podman) own(dir string) {
	p.tb.Helper()
	if p.account != nil {
		Must(p.tb, exec.CommandContext(context.Background(), "chown", "-R", fmt.Sprint(nobody, ":", nobody), dir).Run())
	}
}

// Share lets Podman's user into a folder that tb.TempDir made, and gives it what is there.
func (p *Podman) Share(dir string) string {
	p.tb.Helper()
	Must(p.tb, os.Chmod(filepath.Dir(dir), 0o711)) //nolint:gosec // Another user has to pass through.
	p.own(dir)
	return dir
}

// Command is a program of Podman's user, with an environment that leads to this Podman alone.
func (p *Podman) Command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(context.Background(), program, args...)
	command.Dir, command.SysProcAttr = "/", &syscall.SysProcAttr{Credential: p.account}
	command.Env = []string{
		"PATH=" + filepath.Dir(p.program) + ":/usr/sbin:/usr/bin:/sbin:/bin", "HOME=" + p.Home, "XDG_RUNTIME_DIR=" + filepath.Join(p.Home, "run"),
		"DOCKER_HOST=unix://" + p.socket(),
	}
	return command
}

func (p *Podman) socket() string { return filepath.Join(p.Home, "run", "docker.sock") }

func (p *Podman) output(command *exec.Cmd) string {
	p.tb.Helper()
	var stderr strings.Builder
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		p.tb.Fatalf("%s: %v\n%s%s", command, err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

// Run gives what podman prints.
func (p *Podman) Run(args ...string) string {
	p.tb.Helper()
	return p.output(p.Command(p.program, args...))
}

// Containers lists the ids of those that exist, running or not.
func (p *Podman) Containers() []string {
	p.tb.Helper()
	return strings.Fields(p.Run("ps", "--all", "--quiet", "--no-trunc"))
}

// StartEngine starts a site's engine as Podman's user, whose agent then finds this Podman. variables replace those of Command.
func (p *Podman) StartEngine(site *Site, variables ...string) {
	p.tb.Helper()
	program := filepath.Join(p.Home, "batchhub") // The repository may be closed to that user.
	Must(p.tb, launcher.CopyExecutable(Binary(p.tb), program))
	command := p.Command(program, "start")
	command.Dir, command.Env = p.Share(site.Dir), append(command.Env, variables...)
	p.output(command)
}

// ServeDocker has Podman answer Docker's API on a private socket. It gives a folder that holds Docker's own client, and no podman.
func (p *Podman) ServeDocker() (path string) {
	p.tb.Helper()
	docker, err := exec.LookPath("docker")
	if err != nil {
		p.tb.Fatalf("put Docker's client on PATH; it needs no engine: %v", err)
	}
	path = filepath.Join(p.Home, "docker-only")
	Must(p.tb, launcher.CopyExecutable(docker, filepath.Join(path, "docker")))
	p.own(path)
	service := p.Command(p.program, "system", "service", "--time=0", "unix://"+p.socket())
	service.SysProcAttr.Setpgid = true
	Must(p.tb, service.Start())
	p.tb.Cleanup(func() {
		_ = syscall.Kill(-service.Process.Pid, syscall.SIGKILL)
		_ = service.Wait() // It was killed.
	})
	Eventually(p.tb, "Podman serves Docker's API", func() bool { return p.Command(filepath.Join(path, "docker"), "version").Run() == nil })
	return path
}
