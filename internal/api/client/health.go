package client

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// healthSizeLimit bounds what is read of a reply, in bytes, since any program may hold the port.
const healthSizeLimit = 4096

// HealthReply is what an endpoint answers at /healthz.
type HealthReply struct {
	// Proof answers the challenge. It is empty unless the reply is an engine's.
	Proof string
	// Leads is false for a standby, and for an engine that is shutting down.
	Leads bool
	// Status is the reply's status line, such as "200 OK".
	Status string
}

// Probe asks the target's Endpoint for its health, once, and with a challenge unless that is empty.
// It sends no token, uses no proxy and follows no redirect.
func (t Target) Probe(ctx context.Context, timeout time.Duration, challenge string) (HealthReply, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	address := t.Endpoint + "/healthz"
	if challenge != "" {
		address += "?challenge=" + url.QueryEscape(challenge)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return HealthReply{}, err
	}
	request.Close = true
	t.Group = nil // The question is for this engine, whichever one leads.
	response, err := New(Fixed(t), 0).http.Do(request)
	if err != nil {
		return HealthReply{}, err
	}
	defer response.Body.Close()
	var health wire.Health
	if challenge != "" {
		_ = json.NewDecoder(io.LimitReader(response.Body, healthSizeLimit)).Decode(&health) // Any other reply proves nothing.
	}
	return HealthReply{Proof: health.Proof, Leads: response.StatusCode == http.StatusOK, Status: response.Status}, nil
}
