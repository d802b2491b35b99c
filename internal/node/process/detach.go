package process

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
)

// inherited is all that a background process, and so a task, gets of its
// starter's environment. Credentials in the user's shell stay out.
var inherited = []string{"PATH", "LANG", "LC_ALL", "TZ", "TMPDIR", "USER", "LOGNAME"}

// BaseEnvironment picks the inherited variables from this process.
func BaseEnvironment() map[string]string {
	environment := map[string]string{"PATH": "/usr/local/bin:/usr/bin:/bin"}
	for _, name := range inherited {
		if value := os.Getenv(name); value != "" {
			environment[name] = value
		}
	}
	return environment
}

// Detach starts a program that outlives this one: in a new session, holding
// none of its descriptors, and writing to logPath. Its environment is the base
// one and the NAME=VALUE pairs in more. The channel closes when it ends.
func Detach(executable string, args []string, logPath string, more ...string) (<-chan struct{}, error) {
	log, err := openLog(logPath)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		log, err = openLog(os.DevNull) // It may be the program that is to make room.
	}
	if err != nil {
		return nil, err
	}
	defer log.Close()
	withholdInherited()

	var command *exec.Cmd
	err = whenNotBusy(func() error {
		command = &exec.Cmd{
			Path: executable, Args: append([]string{executable}, args...), Dir: "/", Stdout: log, Stderr: log,
			SysProcAttr: inNewSession(),
		}
		for name, value := range BaseEnvironment() {
			command.Env = append(command.Env, name+"="+value)
		}
		command.Env = append(command.Env, more...)
		return command.Start()
	})
	if err != nil {
		return nil, err
	}
	ended := make(chan struct{})
	go func() {
		_ = command.Wait() // Its log says why.
		close(ended)
	}()
	return ended, nil
}
