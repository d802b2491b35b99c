package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/rules/autoscale"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

// warnOfPoolSettings warns of settings that are accepted but will disappoint, in a new pool or one that exists.
func warnOfPoolSettings(ctx context.Context, p *resourcePlan[poolModel]) error {
	m := p.next
	if m == nil {
		return nil
	}
	if m.AutoScale != nil {
		warnOfFormula(p)
	}
	if m.AutomaticOSUpgrade && !m.spec().VirtualMachineConfiguration.ImageReference.FollowsLatest() {
		p.warnAt("automatic_os_upgrade", "A pinned image is never upgraded",
			fmt.Sprintf("The pool's image is pinned to version %s. Use version = \"latest\", or leave automatic_os_upgrade out.", m.Image.Version))
	}
	if !p.known("account_id") {
		return nil
	}
	region, err := p.region(ctx, m.account().Location)
	if err == nil {
		warnOfCatalog(p, region)
	} else if errors.Is(err, errRegionUnknown) {
		return nil
	}
	return err
}

func warnOfFormula(p *resourcePlan[poolModel]) {
	formula, err := autoscale.Parse(p.next.AutoScale.Formula)
	if err != nil {
		return // It is not known yet.
	}
	var unmeasured []string
	for _, metric := range formula.Uses() {
		if !slices.Contains(autoscale.SampledMetrics[:], metric) {
			unmeasured = append(unmeasured, "$"+string(metric))
		}
	}
	if len(unmeasured) > 0 {
		p.warnAt("auto_scale", "The formula reads what is not measured", fmt.Sprintf(
			"There are never any samples of %s, so a run that needs some fails. "+
				"Scale on task counts, $CPUPercent or $MemoryBytes instead.", strings.Join(unmeasured, ", ")))
	}
}

func warnOfCatalog(p *resourcePlan[poolModel], region *catalog.Region) {
	spec, stays := p.next.spec(), !p.creates() && !p.replaces()
	for _, notice := range region.Notices(&spec, time.Now()) {
		if at := p.Attributes.PathOf(notice.Problem.Property()); stays || !notice.Refuses {
			p.warnAt(at, "End of life of the pool's "+at, notice.Problem.Message.Value)
		}
	}
	if _, withdrawn := region.VMSize(spec.VMSize); withdrawn != nil && stays {
		p.warnAt("vm_size", "The pool's size is no longer offered", fmt.Sprintf(
			"Region %s has no size %s, so the pool keeps its nodes but gets no others. "+
				"Add it to the region's vm_sizes, or choose another.", region.Name, spec.VMSize))
	}
	image, unknown := region.Image(spec.VirtualMachineConfiguration.ImageReference)
	if unknown == nil && p.next.AutomaticOSUpgrade && !image.AutomaticUpgrade {
		p.warnAt("automatic_os_upgrade", "The pool's image is never upgraded", fmt.Sprintf(
			"Image %s does not support automatic upgrades in region %s. "+
				"Choose one that does, or leave automatic_os_upgrade out.", image.Reference().Name(), region.Name))
	}
}
