package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Read returns the latest entries that match, oldest first. It skips a line that a crash cut short.
func Read(path string, query wire.AuditQuery) ([]wire.AuditEntry, error) {
	return readFor(wire.Principal{Role: wire.Admin}, path, query)
}

// accountOf gives the id of the account that an entry is about, or of something in it. It is empty for the engine's own objects.
func accountOf(entry *wire.AuditEntry) string {
	if route, isAdmin := strings.CutPrefix("/"+strings.TrimLeft(entry.Object, "/"), wire.AdminPrefix+"/"); isAdmin {
		if id, inAccount := strings.CutPrefix(route, "accounts/"); inAccount {
			return id
		}
		return ""
	}
	if entry.Credential == AccountKey || entry.Credential == JobToken {
		return entry.Name
	}
	return entry.Account
}

// visibleTo shows anyone but an admin only what was done in its accounts.
func visibleTo(reader wire.Principal, entry *wire.AuditEntry) bool {
	if reader.Role == wire.Admin {
		return true
	}
	id := accountOf(entry)
	return id != "" && reader.CoversID(id)
}

func readFor(reader wire.Principal, path string, query wire.AuditQuery) ([]wire.AuditEntry, error) {
	// Rotated files have a timestamp in their names, and so sort before the one in use.
	files, err := os.ReadDir(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	found, match := []wire.AuditEntry{}, []byte(strings.ToLower(query.Match))
	for _, file := range slices.Backward(files) {
		if len(found) >= query.Limit {
			break
		}
		text, err := os.ReadFile(filepath.Join(filepath.Dir(path), file.Name()))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, line := range slices.Backward(bytes.Split(text, []byte("\n"))) {
			var entry wire.AuditEntry
			if len(found) < query.Limit && bytes.Contains(bytes.ToLower(line), match) && json.Unmarshal(line, &entry) == nil &&
				!entry.Time.Before(query.Since) && (entry.Refused || !query.Refused) && visibleTo(reader, &entry) {
				found = append(found, entry)
			}
		}
	}
	slices.Reverse(found)
	return found, nil
}
