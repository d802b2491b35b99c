//go:build linux

package crashtest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestProcessorAndMemorySamplesFollowRealWork(t *testing.T) {
	t.Parallel()
	r := newRig(t, soon, never).withPool(1, 2)
	testbed.Must(t, r.EnableAutoScale(t.Context(), r.P1, wire.AutoScale{
		AutoScaleFormula: "$TargetDedicatedNodes = 1", AutoScaleEvaluationInterval: new(soon),
	}))
	await := func(condition string) {
		t.Helper()
		body := fmt.Sprintf(`{"autoScaleFormula": "cpu = max($CPUPercent.GetSample(1)); mb = max($MemoryBytes.GetSample(1)); holds = %s"}`, condition)
		testbed.Eventually(t, condition, func() bool {
			return strings.Contains(r.REST.Post("/pools/p1/evaluateautoscale", body).Is(200).At("results"), "holds=1")
		})
	}
	await("cpu == 0 && mb == 0")

	// dd fills a buffer, and keeps it because nobody reads the pipe.
	r.Queue(testbed.TaskSpec("memory", `sh -c 'dd if=/dev/zero bs=64M count=1 | sleep 600'`))
	await("cpu == 0 && mb >= 64 && mb < 128")
	r.Queue(testbed.TaskSpec("processor", `sh -c 'while :; do :; done'`))
	await("cpu > 0.02") // A busy machine gives it only a part of a core.

	r.REST.Post("/jobs/work/terminate", "").Is(202)
	await("cpu == 0 && mb == 0")
}
