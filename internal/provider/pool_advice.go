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

// advisePool warns of settings that are accepted but will disappoint, in a new pool or one that exists.
func advisePool(ctx context.Context, p *proposal[poolModel]) error {
	m := p.next
	if m == nil {
		return nil
	}
	if m.AutoScale != nil {
		adviseOnFormula(p)
	}
	if m.AutomaticOSUpgrade && !m.spec().VirtualMachineConfiguration.ImageReference.FollowsLatest() {
		p.advise("automatic_os_upgrade", "A pinned image is never upgraded",
			fmt.Sprintf("The pool's image is pinned to version %s. Use version = \"latest\", or leave automatic_os_upgrade out.", m.Image.Version))
	}
	if !p.known("account_id") {
		return nil
	}
	region, err := p.region(ctx, m.account().Location)
	if err == nil {
		adviseOnCatalog(p, region)
	} else if errors.Is(err, errUnsettled) {
		return nil
	}
	return err
}

func adviseOnFormula(p *proposal[poolModel]) {
	formula, fault := autoscale.Parse(p.next.AutoScale.Formula)
	if fault != nil {
		return // It is not known yet.
	}
	var unmeasured []string
	for _, metric := range formula.Uses() {
		if !slices.Contains(autoscale.SampledMetrics[:], metric) {
			unmeasured = append(unmeasured, "$"+string(metric))
		}
	}
	if len(unmeasured) > 0 {
		p.advise("auto_scale", "The formula reads what is not measured", fmt.Sprintf(
			"There are never any samples of %s, so a run that needs some fails. Scale on task counts, $CPUPercent or $MemoryBytes instead.", strings.Join(unmeasured, ", ")))
	}
}

func adviseOnCatalog(p *proposal[poolModel], region *catalog.Region) {
	spec, stays := p.next.spec(), !p.creates() && !p.replaces()
	for _, notice := range region.Notices(&spec, time.Now()) {
		if at := p.Attributes.PathOf(notice.Problem.Property()); stays || !notice.Refuses {
			p.advise(at, "End of life of the pool's "+at, notice.Problem.Message.Value)
		}
	}
	if _, withdrawn := region.VMSize(spec.VMSize); withdrawn != nil && stays {
		p.advise("vm_size", "The pool's size is no longer offered", fmt.Sprintf(
			"Region %s has no size %s, so the pool keeps its nodes but gets no others. Add it to the region's vm_sizes, or choose another.", region.Name, spec.VMSize))
	}
	image, unknown := region.Image(spec.VirtualMachineConfiguration.ImageReference)
	if unknown == nil && p.next.AutomaticOSUpgrade && !image.AutomaticUpgrade {
		p.advise("automatic_os_upgrade", "The pool's image is never upgraded", fmt.Sprintf(
			"Image %s does not support automatic upgrades in region %s. Choose one that does, or leave automatic_os_upgrade out.", image.Reference().Name(), region.Name))
	}
}
