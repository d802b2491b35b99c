package launcher

import (
	"cmp"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/settings"
)

// NamedToken is the named token in BATCHHUB_TOKEN, if that is meant for a data directory's engine. Beside BATCHHUB_ENDPOINT it is another's.
func NamedToken() string {
	if settings.Endpoint.Or("") != "" {
		return ""
	}
	return client.NamedTokenIn(settings.Token.Or(""))
}

// UsersTarget is Target with the NamedToken, if there is one, so that its holder does not act as an admin unawares.
func (f Found) UsersTarget() client.Target {
	target := f.Target()
	target.Token = cmp.Or(NamedToken(), target.Token)
	return target
}
