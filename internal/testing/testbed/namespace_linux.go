package testbed

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

const inNamespace = "TESTBED_IN_NAMESPACE"

// InNamespaces runs a test again as a child process, in a user namespace and the others that flags names, where it needs no privilege.
// It reports whether this is that child. The parent has nothing left to do.
func InNamespaces(t *testing.T, flags uintptr) bool {
	t.Helper()
	if os.Getenv(inNamespace) != "" {
		return true
	}
	Binary(t)
	program, err := os.Executable()
	Must(t, err)
	child := exec.CommandContext(t.Context(), program, "-test.run=^"+t.Name()+"$", "-test.v")
	child.Env = append(os.Environ(), inNamespace+"=true")
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: flags,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := child.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran && os.Getenv("CI") == "" {
		t.Skipf("this system allows no user namespace: %v", err)
	} else if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Logf("%s", output)
	return false
}
