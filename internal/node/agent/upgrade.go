package agent

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/workdir"
)

// checksumOf gives the SHA-256 of a program, or "" if it cannot be read.
func checksumOf(ctx context.Context, program string) string {
	file, err := os.Open(program)
	if err != nil {
		return ""
	}
	defer file.Close()
	checksum, _ := workdir.Copy(ctx, io.Discard, file)
	return checksum
}

// fetchProgram puts the engine's program at path, unless it is there already, and checks that it starts.
func fetchProgram(ctx context.Context, engine *client.Client, checksum, path string) error {
	if checksumOf(ctx, path) != checksum {
		if err := downloadProgram(ctx, engine, checksum, path); err != nil {
			return fmt.Errorf("downloading the engine's program: %w", err)
		}
	}
	if err := exec.CommandContext(ctx, path, "--version").Run(); err != nil {
		return fmt.Errorf("the engine's program does not start here (%w); its folder must allow programs to run", err)
	}
	return nil
}

func downloadProgram(ctx context.Context, engine *client.Client, checksum, path string) error {
	program, err := engine.OpenProgram(ctx)
	if err != nil {
		return err
	}
	defer program.Close()
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	return workdir.Replace(path, 0o700, func(file io.Writer) error {
		got, err := workdir.Copy(ctx, file, program)
		if err == nil && got != checksum {
			err = fmt.Errorf("its SHA-256 is %s, and not %s; the engine may just have been replaced", got, checksum)
		}
		return err
	})
}

// become runs another program in this process, with these arguments. A service manager or a shell notices nothing.
func become(program string, args []string) error {
	err := syscall.Exec(program, append([]string{program}, args...), os.Environ())
	return fmt.Errorf("starting %s: %w", program, err)
}
