package datadir

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"sync"
	"time"

	"github.com/google/renameio/v2/maybe"
)

// Tokens are an engine's token and those that it has replaced. It is safe for concurrent use.
type Tokens struct {
	dir Dir
	// copyDir, unless empty, is given the current token too.
	copyDir Dir

	mu      sync.RWMutex
	current string
	// retired maps the digest of each earlier token to when it ends.
	retired map[string]time.Time
}

// ErrNotCurrent refuses a rotation by any token but the current one, so that a leaked one cannot take the engine back.
var ErrNotCurrent = errors.New("only the current token can rotate it")

// ErrRetired refuses to bring a token back.
var ErrRetired = errors.New("that token has been retired")

func (d Dir) retiredTokens() string { return d.path("retired-tokens.json") }

func digest(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// OpenTokens is EnsureToken, except that it passes over a retired token: a restart must not undo a rotation.
func (d Dir) OpenTokens(given string) (*Tokens, error) {
	t := &Tokens{dir: d, retired: map[string]time.Time{}}
	text, err := os.ReadFile(d.retiredTokens())
	if err == nil {
		err = json.Unmarshal(text, &t.retired)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read %s (%w); delete it, which ends the earlier tokens", d.retiredTokens(), err)
	}
	if _, retired := t.retired[digest(given)]; retired {
		given = ""
	}
	t.current, err = d.EnsureToken(given)
	return t, err
}

// CopyTo keeps the current token in another directory too, for the users of that. It must come before any other call.
func (t *Tokens) CopyTo(dir Dir) error {
	t.copyDir = dir
	_, err := dir.EnsureToken(t.current)
	return err
}

// Current is the token in the data directory.
func (t *Tokens) Current() string {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.current
}

// Check reports whether a token is the current one, and if not, when it ends or ended. That time is zero for an unknown token.
func (t *Tokens) Check(token string) (current bool, ends time.Time) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if hmac.Equal([]byte(token), []byte(t.current)) {
		return true, ends
	}
	return false, t.retired[digest(token)]
}

// Accepts reports whether a token is the current one, or a replaced one whose overlap has not ended.
func (t *Tokens) Accepts(token string) bool {
	current, ends := t.Check(token)
	return current || time.Now().Before(ends)
}

// Rotate makes next the token, on a request that was made with the token by. No earlier token lasts beyond ends.
// Asking again changes nothing.
func (t *Tokens) Rotate(by, next string, ends time.Time) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, wasRetired := t.retired[digest(next)]
	switch {
	case hmac.Equal([]byte(next), []byte(t.current)):
		return nil
	case !hmac.Equal([]byte(by), []byte(t.current)):
		return ErrNotCurrent
	case wasRetired:
		return ErrRetired
	}
	retired := maps.Clone(t.retired)
	retired[digest(t.current)] = ends
	for earlier, until := range retired {
		if until.After(ends) {
			retired[earlier] = ends
		}
	}
	// In this order, a crash between the two leaves the old token in force.
	text, err := json.Marshal(retired)
	if err == nil {
		err = maybe.WriteFile(t.dir.retiredTokens(), text, 0o600)
	}
	if err == nil {
		_, err = t.dir.EnsureToken(next)
	}
	if err == nil {
		t.current, t.retired = next, retired
	}
	if err == nil && t.copyDir != "" {
		_, err = t.copyDir.EnsureToken(next)
	}
	return err
}
