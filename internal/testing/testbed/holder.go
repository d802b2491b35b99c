package testbed

import (
	"os"
	"path/filepath"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Holder is someone on another machine who has a named token of a Site's engine.
type Holder struct {
	Token string
	// Environment has the variables that point the provider and the command line at the engine, with that token.
	Environment []string
	site        *Site
}

// NewHolder makes a named token, which has its role in the accounts or, with none, in all.
func (s *Site) NewHolder(name string, role wire.Role, accounts ...wire.AccountID) *Holder {
	s.tb.Helper()
	token, err := s.AddToken(s.tb.Context(), wire.Principal{Name: name, Role: role, Accounts: accounts})
	Must(s.tb, err)
	engine, err := s.Engine(s.tb.Context())
	Must(s.tb, err)
	h := &Holder{Token: token, Environment: []string{"BATCHHUB_ENDPOINT=" + engine.Endpoint, "BATCHHUB_TOKEN=" + token}, site: s}
	if s.trust != nil {
		file := filepath.Join(TempDir(s.tb), "ca.pem")
		Must(s.tb, os.WriteFile(file, s.trust, 0o600))
		h.Environment = append(h.Environment, "BATCHHUB_CA_FILE="+file)
	}
	return h
}

// Batchhub starts the batchhub command with the holder's token.
func (h *Holder) Batchhub(args ...string) *Process {
	h.site.tb.Helper()
	return Start(h.site.tb, h.site.Dir, h.Environment, Binary(h.site.tb), args...)
}
