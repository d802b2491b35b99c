package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// Original gives the directory that this one is a copy of, until an engine has started in this one.
// A directory that was moved has none, since nothing is left in its old place.
func (d Dir) Original() (original Dir, isCopy bool) {
	own, err := d.Address()
	if err != nil || own.Dir == "" || own.EngineID == "" || sameFile(string(own.Dir), string(d)) {
		return "", false
	}
	other, err := own.Dir.Address()
	return own.Dir, err == nil && other.EngineID == own.EngineID
}

// CheckOwnFiles refuses a copy that was made of hard links: it has the original's database and locks.
func (d Dir) CheckOwnFiles() error {
	if original, isCopy := d.Original(); isCopy && sameFile(d.lockFile(Engine), original.lockFile(Engine)) {
		return fmt.Errorf("data directory %s shares its files with %s through links; delete it, and copy the original again without them", d, original)
	}
	return nil
}

// ForgetTokens deletes the tokens, which has the next engine make a token of its own.
func (d Dir) ForgetTokens() error {
	for _, name := range []string{d.retiredTokens(), d.path("token")} {
		if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
