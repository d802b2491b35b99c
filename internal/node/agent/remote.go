package agent

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/cgroup"
)

const (
	// leaderProbeTimeout allows for a slow name server or a busy machine. A silent engine delays no other's probes.
	leaderProbeTimeout  = 10 * time.Second
	programRetryTimeout = 30 * time.Second
	// ownMemory is what the agent and its guard need of an allocation or a pod.
	ownMemory = wire.Size(64 << 20)
)

// RunRemote is the process of an agent that a cluster starts for one node. It ends when that node leaves its pool.
func RunRemote(ctx context.Context, root, executable string, log *slog.Logger) error {
	engines, token := os.Getenv(agentwire.EnginesVariable), os.Getenv(agentwire.TokenVariable)
	if engines == "" || token == "" {
		return fmt.Errorf("%s and %s are not set; an engine starts such an agent itself, through Nomad or Kubernetes",
			agentwire.EnginesVariable, agentwire.TokenVariable)
	}
	trust := []byte(os.Getenv(agentwire.TrustVariable))
	caFile := filepath.Join(filepath.Dir(root), "ca.pem")
	if len(trust) > 0 {
		if err := os.WriteFile(caFile, trust, 0o600); err != nil {
			return err
		}
	}
	var endpoints []string
	for endpoint := range strings.SplitSeq(engines, ",") {
		endpoints = append(endpoints, strings.TrimRight(endpoint, "/"))
	}
	locate := locateLeader(endpoints, token, trust)
	if wanted := os.Getenv(agentwire.ProgramVariable); wanted != "" && wanted != checksumOf(ctx, executable) {
		program := filepath.Join(filepath.Dir(root), "batchhub")
		if err := fetchProgram(ctx, client.New(locate, programRetryTimeout), wanted, program); err != nil {
			return err
		}
		return become(program, os.Args[1:])
	}
	// It asks for no scope, which would take it out of the limits that its cluster sets.
	cgroups, err := cgroup.Claim(ctx)
	logClaim(log, cgroups, err)
	return Run(ctx, Config{
		Root: root, Log: log, Cgroups: cgroups, Remote: true, Memory: memoryForRuns(), CAFile: caFile,
		GuardCommand: guardCommand(ctx, executable), Locate: locate, Environment: inheritedVariables(),
	})
}

// inheritedVariables never has those that are meant for the agent, since one is its credential.
func inheritedVariables() map[string]string {
	if os.Getenv(agentwire.InheritVariable) == "" {
		return nil
	}
	variables := map[string]string{}
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); !strings.HasPrefix(name, agentwire.VariablePrefix) {
			variables[name] = value
		}
	}
	return variables
}

// locateLeader finds the engine that leads. It never gives up, since tasks run on meanwhile.
func locateLeader(endpoints []string, token string, trust []byte) client.Locator {
	candidates := client.Target{CA: trust, Group: endpoints}
	return func(ctx context.Context) (client.Target, error) {
		leader, err := candidates.FindLeader(ctx, leaderProbeTimeout)
		if err != nil {
			return client.Target{}, client.Transient(err)
		}
		return client.Target{Endpoint: leader, Token: token, CA: trust}, nil
	}
}

// memoryForRuns is the hard limit of the agent's pod or Nomad allocation less its own need, or 0 if there is no such limit.
func memoryForRuns() wire.Size {
	if limit, err := strconv.ParseInt(os.Getenv(agentwire.MemoryVariable), 10, 64); err == nil {
		return max(0, wire.Size(limit)-ownMemory)
	}
	if cgroup.HasNoMemoryLimit() { // A client that is not root sets the variables, and enforces nothing.
		return 0
	}
	// Nomad sets the first variable only if it honours the job's memory_max.
	mebibytes, _ := strconv.ParseInt(cmp.Or(os.Getenv("NOMAD_MEMORY_MAX_LIMIT"), os.Getenv("NOMAD_MEMORY_LIMIT")), 10, 32)
	return max(0, wire.Size(mebibytes)<<20-ownMemory)
}
