//go:build !linux

package process

func openForWriting(string) bool { return false }
