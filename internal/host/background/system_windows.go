package background

import (
	"errors"
	"os"
	"syscall"
)

// No engine or agent runs on Windows: see datadir.CheckSystem.
// This file lets the provider and the command, which share their binary, compile.

// InNewSession asks for nothing on Windows.
func InNewSession() *syscall.SysProcAttr { return nil }

// WithholdInherited does nothing on Windows.
func WithholdInherited() {}

func redirectOutput(*os.File) error { return errors.ErrUnsupported }
