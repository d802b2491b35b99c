package datadir

import "errors"

// CheckSystem refuses an operating system, named as in runtime.GOOS, on which no engine or agent can run.
func CheckSystem(goos string) error {
	if goos == "windows" {
		return errors.New("the engine does not run on Windows; run \"batchhub serve\" on Linux, on macOS or in WSL, " +
			"and name it with the provider's endpoint and token, or with BATCHHUB_ENDPOINT and BATCHHUB_TOKEN")
	}
	return nil
}
