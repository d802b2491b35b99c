package testbed

import (
	"context"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// NewToken makes a named token, and gives its secret.
func (s *Site) NewToken(name string, role wire.Role, accounts ...wire.AccountID) string {
	s.tb.Helper()
	secret, err := s.AddToken(s.tb.Context(), wire.Principal{Name: name, Role: role, Accounts: accounts})
	Must(s.tb, err)
	return secret
}

// With gives a client of the site's own engine that has another token.
func (s *Site) With(token string) *client.Client {
	return client.New(func(ctx context.Context) (client.Target, error) {
		found, err := s.Launcher.Ensure(ctx)
		return client.Target{Endpoint: found.Endpoint, Token: token}, err
	}, waitTimeout)
}
