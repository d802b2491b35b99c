//go:build containers && linux

package benchmark

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// BenchmarkIsolation gives what each kind of confinement costs an empty task. All run as one unprivileged user, on the same slots.
func BenchmarkIsolation(b *testing.B) {
	const tasks, containers = 3000, 120
	skipSlowPeer(b)
	if os.Geteuid() == 0 { // That user may be shut out of the repository. This folder too is on a disk.
		b.Setenv("TMPDIR", "/var/tmp")
	}
	podman, site := testbed.NewPodman(b), testbed.NewSite(b)
	podman.StartEngine(site)
	image := podman.Add("empty", testbed.ImageConfig{})
	podman.Run("pull", image)

	// These two give milliseconds for each task.
	engine := func(count int, isolation wire.Isolation, change func(*wire.TaskSpec)) float64 {
		tenant, pool := site.Tenant(b), testbed.PoolSpec("p1", 1, slots)
		pool.Declared.Isolation = isolation
		testbed.Must(b, tenant.AddPool(b.Context(), tenant.P1.Account, pool))
		testbed.Must(b, tenant.AddJob(b.Context(), tenant.P1.Account, testbed.JobSpec("work", "p1")))
		awaitUsable(b, tenant, 1)
		return milliseconds(runAll(b, tenant, count, func(i int) wire.TaskSpec {
			spec := independent(i)
			change(&spec)
			return spec
		})) / float64(count)
	}
	bare := func(count int, line string) float64 {
		command := podman.Command("xargs", append([]string{"-n1", "-P" + strconv.Itoa(slots)}, strings.Fields(line)...)...)
		command.Stdin = strings.NewReader(strings.Repeat("x\n", count))
		return milliseconds(timed(func() { testbed.Must(b, command.Run()) })) / float64(count)
	}
	unchanged := func(*wire.TaskSpec) {}

	// Plain tasks run before and after, since a machine's speed drifts.
	plain := engine(tasks, wire.NoIsolation, unchanged)
	limits := engine(tasks, wire.NoIsolation, func(spec *wire.TaskSpec) {
		spec.Constraints.Policy = &wire.AttemptPolicy{Resources: wire.Resources{Memory: 64 << 20, Processes: 64, Output: 1 << 20}}
	})
	sandbox := engine(tasks, wire.Sandbox, unchanged)
	bwrap := bare(tasks/3, "bwrap --unshare-all --share-net --ro-bind / / --proc /proc --dev /dev "+emptyTask)
	plain = (plain + engine(tasks, wire.NoIsolation, unchanged)) / 2
	podmanRun := bare(containers, "podman run --rm --network=host "+image+" "+emptyTask)
	container := engine(containers, wire.NoIsolation, func(spec *wire.TaskSpec) { spec.ContainerSettings = &wire.ContainerSettings{ImageName: image} })

	for name, cost := range map[string]float64{
		"plain": plain, "limits": limits, "sandbox": sandbox, "bwrap": bwrap, "container": container, "podman-run": podmanRun,
	} {
		report(b, cost, name+"-ms/task")
	}
	// Each of these is a rate, as a share of another.
	report(b, plain/limits, "limits-of-plain")
	report(b, plain/sandbox, "sandbox-of-plain")
	report(b, bwrap/sandbox, "sandbox-of-bwrap")
	report(b, plain/container, "container-of-plain")
	report(b, podmanRun/container, "container-of-podman-run")
}
