//go:build vm

package vm

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// bootTimeout allows for an emulated processor on a busy machine.
const bootTimeout = 10 * time.Minute

// guest is a machine with the users root and user, and batchhub on their PATH. Its network leads nowhere: only SSH comes in, from loopback.
type guest struct {
	t    *testing.T
	dir  string
	key  ssh.Signer
	port int
	size size
	// boots counts the times that the power has come on.
	boots int
	qemu  *testbed.Process
	root  *login
}

// size is what a guest has. It boots on one of its processors, and all of them share one of the host's.
type size struct{ processors, memoryMiB int }

// newGuest boots a fresh copy of the image, with any more programs beside batchhub.
func newGuest(t *testing.T, programs ...string) *guest {
	t.Helper()
	return newGuestOfSize(t, size{processors: 1, memoryMiB: 1536}, programs...)
}

func newGuestOfSize(t *testing.T, size size, programs ...string) *guest {
	t.Helper()
	g := &guest{t: t, dir: t.TempDir(), size: size}
	_, key, err := ed25519.GenerateKey(nil)
	testbed.Must(t, err)
	g.key, err = ssh.NewSignerFromKey(key)
	testbed.Must(t, err)
	hostKey, err := ssh.MarshalPrivateKey(key, "")
	testbed.Must(t, err)

	g.onHost("install", "-D", testbed.Binary(t), "local/bin/batchhub")
	for _, program := range programs {
		g.onHost("install", program, "local/bin")
	}
	testbed.Must(t, os.WriteFile(filepath.Join(g.dir, "local", "host_key"), pem.EncodeToMemory(hostKey), 0o600))
	testbed.Must(t, os.WriteFile(filepath.Join(g.dir, "local", "authorized_keys"), ssh.MarshalAuthorizedKey(g.key.PublicKey()), 0o600))
	g.onHost("chmod", "a+r", "local/authorized_keys")
	g.onHost("/sbin/mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", "local", "local.img", "1G")
	g.onHost("cp", "--sparse=always", image("disk.img"), ".")
	g.powerOn()
	return g
}

func image(file string) string { return filepath.Join(testbed.Root(), ".build", "vm", file) }

func (g *guest) onHost(program string, args ...string) {
	g.t.Helper()
	testbed.Start(g.t, g.dir, nil, program, args...).Succeeds()
}

// powerOn starts QEMU. What the guest has sent to its disk is in the host's cache, so the host need not sync it.
func (g *guest) powerOn() {
	g.t.Helper()
	g.boots++
	g.port = testbed.FreePort(g.t)
	g.qemu = testbed.Start(g.t, g.dir, nil, "qemu-system-x86_64",
		"-nodefaults", "-display", "none", "-no-reboot", "-accel", "tcg,thread=single",
		"-smp", fmt.Sprint(g.size.processors), "-m", fmt.Sprint(g.size.memoryMiB),
		"-kernel", image("kernel"), "-initrd", image("initrd"),
		"-append", "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off net.ifnames=0 maxcpus=1",
		"-drive", "file=disk.img,format=raw,if=virtio,cache=unsafe", "-drive", "file=local.img,format=raw,if=virtio,readonly=on",
		"-nic", fmt.Sprintf("user,model=virtio-net-pci,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:%d-:22", g.port),
		"-device", "virtio-rng-pci", "-serial", "stdio", "-serial", fmt.Sprint("file:serial", g.boots))
	ctx, cancel := context.WithTimeout(g.t.Context(), bootTimeout)
	defer cancel()
	var err error
	if client.Poll(ctx, func() (bool, error) {
		g.root, err = g.tryLogin("root")
		return err == nil || g.qemu.Ended(), nil
	}) != nil || err != nil {
		g.t.Fatalf("the guest did not boot: %v\n%s", err, g.qemu.Output())
	}
	g.root.run(g.t, "systemctl is-system-running --wait || systemctl --failed")
	root := g.root
	g.t.Cleanup(func() {
		if g.t.Failed() && g.root == root {
			logs, _ := root.try("journalctl -n 60 --no-pager; tail -n 30 /home/user/.batchhub/*.log; systemd-cgls --no-pager")
			g.t.Log(logs)
		}
	})
}

// cutPower loses all that the guest has not sent to its disk.
func (g *guest) cutPower() {
	g.t.Helper()
	g.qemu.Signal(syscall.SIGKILL)
	g.qemu.Wait()
}

// reboot shuts the guest down in good order, and starts it again.
func (g *guest) reboot() {
	g.t.Helper()
	_, _ = g.root.try("systemctl reboot") // The connection may end before the answer.
	g.qemu.Succeeds()
	g.powerOn()
}

// serial gives the words that the guest wrote to /dev/ttyS1 in one boot. Unlike its files, they outlast a power cut.
func (g *guest) serial(boot int) []string {
	g.t.Helper()
	text, err := os.ReadFile(filepath.Join(g.dir, fmt.Sprint("serial", boot)))
	testbed.Must(g.t, err)
	return strings.Fields(string(text))
}
