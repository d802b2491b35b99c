package batch

import (
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

// imageVersion is the version that a node of the pool gets if it is imaged at this moment.
func (s *State) imageVersion(p *pool) string {
	reference := p.Spec.VirtualMachineConfiguration.ImageReference
	if image, err := s.regionOf(p.account).Image(reference); err == nil && reference.FollowsLatest() {
		return image.LatestVersion
	}
	return reference.Version
}

// upgradeImages reimages one outdated node that is idle. The next waits until
// that one has come up again, so an image that breaks the start task costs one node.
func (s *State) upgradeImages(p *pool) {
	p.outdated = false
	image, err := s.regionOf(p.account).Image(p.Spec.VirtualMachineConfiguration.ImageReference)
	if err != nil || !image.AutomaticUpgrade || !p.Spec.Declared.AutomaticOSUpgrade {
		return
	}
	latest, last := s.imageVersion(p), p.nodes[p.Upgrading]
	ready := last == nil || last.State.Usable()
	p.outdated = p.index.byImage[latest] < len(p.nodes)
	if !p.outdated || !ready && last.visibleState() != wire.NodeStartTaskFailed {
		return
	}
	for _, n := range inOrder(p.nodes) {
		if n.ImageVersion == latest {
			continue
		}
		if state := n.visibleState(); ready && state == wire.NodeIdle || n == last && state == wire.NodeStartTaskFailed {
			ready = false
			p.Upgrading = n.ID
			s.save(p)
			s.beginBoot(n, wire.NodeReimaging)
		}
	}
}

// SupportedImages lists the images of an account's region.
func (s *State) SupportedImages(id wire.AccountID, page Page) ([]wire.SupportedImage, error) {
	a, err := s.account(id)
	if err != nil {
		return nil, err
	}
	byName := map[string]catalog.Image{}
	for _, image := range s.regionOf(a).Images {
		byName[wire.Fold(image.Reference().Name())] = image
	}
	return pageOf(byName, page, func(image catalog.Image) wire.SupportedImage {
		end, _ := time.Parse(time.DateOnly, image.EndOfLife) // Most images have no end of life.
		return wire.SupportedImage{
			NodeAgentSKUID: image.NodeAgentSKU, ImageReference: image.Reference(), OSType: "linux", VerificationType: "verified", EndOfLife: end,
		}
	}), nil
}
