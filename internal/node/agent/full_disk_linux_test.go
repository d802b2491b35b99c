package agent_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// onSmallDisk runs a test in a process of its own, whose mount goes with it.
func onSmallDisk(t *testing.T, test func(disk string)) {
	t.Helper()
	const variable = "TEST_SMALL_DISK"
	if disk := os.Getenv(variable); disk != "" {
		if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=1m,nr_inodes=100"); err != nil {
			t.Skipf("no disk can be mounted here: %v", err)
		}
		test(disk)
		return
	}
	program, _ := os.Executable()
	command := exec.CommandContext(t.Context(), program, "-test.v", "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), variable+"="+t.TempDir())
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	switch output, err := command.CombinedOutput(); {
	case command.ProcessState == nil || strings.Contains(string(output), "--- SKIP"):
		t.Skipf("this system gives no user a mount of their own: %v\n%s", err, output)
	case err != nil:
		t.Errorf("%v\n%s", err, output)
	}
}

// fill takes every block and every inode that is left.
func fill(dir string) {
	for i, size := 0, 2<<20; os.WriteFile(filepath.Join(dir, "filler"+strconv.Itoa(i)), make([]byte, size), 0o600) == nil || size > 0; i++ {
		size = 0
	}
}

func TestMaskedOutputThatFindsNoRoomFailsItsRun(t *testing.T) {
	t.Parallel()
	onSmallDisk(t, func(disk string) {
		r := startAgent(t, disk)
		r.boot()
		result := r.complete("j/t", "head -c 3000000 /dev/zero", withSecret("hush"))
		testbed.Contains(t, result.UploadFailure.Message, "Some of its output could not be written: no space left on device")
	})
}

func TestAnAgentStartsOnAFullDiskAndMakesRoom(t *testing.T) {
	t.Parallel()
	onSmallDisk(t, func(disk string) {
		r := startAgent(t, disk)
		r.boot()
		r.complete("j/prepare", "true", asPreparation)
		r.complete("j/cleaned", "true")
		r.complete("j/deleted", "true")
		r.stop()
		testbed.Must(t, os.Remove(filepath.Join(disk, ".session")))
		fill(r.path(taskDir("j/cleaned")))
		if os.Mkdir(filepath.Join(disk, "probe"), 0o700) == nil {
			t.Fatal("the disk is not full")
		}

		r = startAgent(t, disk)
		if freed := r.wantCleaned(taskDir("j/cleaned"), false, "j/cleaned")[0].Size; freed < 900<<10 {
			t.Errorf("only %d bytes were freed", freed)
		}
		testbed.Eventually(t, "the session is saved", func() bool { return exists(filepath.Join(disk, ".session")) })

		fill(r.path(taskDir("j/deleted")))
		r.retain(taskDir("j/deleted"), time.Time{})
		r.boot()
		if result := r.complete("j/deleted", "ls ..; echo room"); string(result.Output.Stdout.Data) != "stderr.txt\nstdout.txt\nwd\nroom\n" {
			t.Errorf("the deleted task's namesake gives %+v", result)
		}
		r.wantCleaned("workitems", false, "j/deleted")
	})
}
