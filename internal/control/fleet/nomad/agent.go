package nomad

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/agent"
)

// The variables that an allocation's agent is started with.
const (
	enginesVariable = "BATCHHUB_NODE_ENGINES"
	tokenVariable   = "BATCHHUB_NODE_TOKEN" //nolint:gosec // A name, not a secret.
	trustVariable   = "BATCHHUB_NODE_TRUST"
)

const leaderProbeTimeout = 2 * time.Second

// RunAgent is the process of one allocation. It ends when its node leaves the pool.
func RunAgent(ctx context.Context, root, executable string, log *slog.Logger) error {
	engines, token, trust := os.Getenv(enginesVariable), os.Getenv(tokenVariable), []byte(os.Getenv(trustVariable))
	if engines == "" || token == "" {
		return fmt.Errorf("%s and %s are not set; an engine starts such an agent itself, through Nomad", enginesVariable, tokenVariable)
	}
	caFile := filepath.Join(filepath.Dir(root), "ca.pem")
	if len(trust) > 0 {
		if err := os.WriteFile(caFile, trust, 0o600); err != nil {
			return err
		}
	}
	probes := &http.Client{Timeout: leaderProbeTimeout, Transport: &http.Transport{TLSClientConfig: client.Target{CA: trust}.TLS(), DisableKeepAlives: true}}
	return agent.Run(ctx, agent.Config{
		Root: root, Log: log, Remote: true, CAFile: caFile,
		Locate: func(ctx context.Context) (client.Target, error) {
			leader, err := findLeader(ctx, probes, strings.Split(engines, ","))
			if err != nil {
				return client.Target{}, client.Transient(err)
			}
			return client.Target{Endpoint: leader, Token: token, CA: trust}, nil
		},
		GuardCommand: func(mark string) *exec.Cmd {
			return exec.CommandContext(context.WithoutCancel(ctx), executable, "guard", mark)
		},
	})
}

// findLeader asks all at once, so that one which hangs costs no time.
func findLeader(ctx context.Context, probes *http.Client, engines []string) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan string, len(engines))
	for _, engine := range engines {
		go func() {
			engine = strings.TrimRight(engine, "/")
			if !leads(ctx, probes, engine) {
				engine = ""
			}
			answers <- engine
		}()
	}
	for range engines {
		if leader := <-answers; leader != "" {
			return leader, nil
		}
	}
	return "", errors.New("no engine answers as the leader")
}

func leads(ctx context.Context, probes *http.Client, engine string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, engine+"/healthz", nil)
	if err != nil {
		return false
	}
	response, err := probes.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}
