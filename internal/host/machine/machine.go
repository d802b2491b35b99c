// Package machine says what this machine has for the nodes that run on it.
package machine

import (
	"fmt"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/sandbox"
)

// Platform is the system and architecture that this program was built for.
const Platform = runtime.GOOS + "/" + runtime.GOARCH

// Describe looks once, and gives the same answer from then on.
var Describe = sync.OnceValue(func() wire.Machine {
	gpus, _ := filepath.Glob("/dev/nvidia[0-9]*") // The pattern is well formed.
	return wire.Machine{Cores: runtime.NumCPU(), Memory: memory(), GPUs: len(gpus)}
})

// DescribeForEngine is Describe with any obstacle to a sandbox, which it takes the start of a program to find.
var DescribeForEngine = sync.OnceValue(func() wire.Machine {
	machine := Describe()
	if _, err := sandbox.Choose(); err != nil {
		machine.SandboxObstacle = fmt.Sprintf("The engine found that %v. Then restart the engine.", err)
	}
	return machine
})
