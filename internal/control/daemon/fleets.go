package daemon

import (
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/fleet"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/fleet/joined"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/fleet/kubernetes"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/fleet/nomad"
)

func (d *daemon) startFleets(home fleet.Home) {
	d.fleets = fleet.Start(fleet.Config{
		Engine: d.engine, Local: d.local, Joined: joined.Fleet{Engine: d.engine}, Log: d.Log,
		OpenCluster: func(settings wire.Fleet) fleet.Fleet {
			if settings.Kubernetes != nil {
				return kubernetes.New(home, *settings.Kubernetes)
			}
			return nomad.New(home, *settings.Nomad)
		},
	})
}
