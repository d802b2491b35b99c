package client

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const hubMessageLimit = 1 << 30

func hubRequest(method string, id wire.HubID, body any) request {
	return request{method: method, path: accountPath(id.Account, "hubs", id.Name), body: body}
}

// AddHub makes a task hub.
func (c *Client) AddHub(ctx context.Context, account wire.AccountID, spec wire.HubSpec) error {
	return c.create(ctx, creation{
		request: request{method: http.MethodPost, path: accountPath(account, "hubs"), body: &spec},
		id:      &spec.CreationID, exists: wire.HubExists, beingDeleted: wire.HubBeingDeleted,
		readID: func() (string, error) {
			hub, err := c.Hub(ctx, wire.HubID{Account: account, Name: spec.Name})
			if err != nil {
				return "", err
			}
			return hub.CreationID, nil
		},
	})
}

// Hub reads a task hub, with its key.
func (c *Client) Hub(ctx context.Context, id wire.HubID) (*wire.Hub, error) {
	return receive[wire.Hub](ctx, c, hubRequest(http.MethodGet, id, nil))
}

// Hubs lists an account's task hubs, without their keys.
func (c *Client) Hubs(ctx context.Context, account wire.AccountID) ([]wire.Hub, error) {
	return receiveAll[wire.Hub](ctx, c, request{method: http.MethodGet, path: accountPath(account, "hubs")})
}

// UpdateHub replaces a task hub's settings.
func (c *Client) UpdateHub(ctx context.Context, account wire.AccountID, spec wire.HubSpec) error {
	return c.send(ctx, hubRequest(http.MethodPut, wire.HubID{Account: account, Name: spec.Name}, spec))
}

// DeleteHub begins to delete a task hub. One with unfinished instances needs force.
func (c *Client) DeleteHub(ctx context.Context, id wire.HubID, force bool) error {
	r := hubRequest(http.MethodDelete, id, nil)
	r.query = url.Values{"force": {strconv.FormatBool(force)}}
	return deleted(c.send(ctx, r))
}

// HubConn speaks the Durable Task protocol to one hub. A call waits for a
// connection until its context ends, and is not repeated if that then breaks.
type HubConn struct {
	durabletask.TaskHubSidecarServiceClient
	*grpc.ClientConn
}

// DialHub connects as the client does: to wherever the engine is, starting it if need be.
func (c *Client) DialHub(ctx context.Context, id wire.HubID) (*HubConn, error) {
	hub, err := c.Hub(ctx, id)
	if err != nil {
		return nil, err
	}
	// The dialer speaks TLS where the engine does, so gRPC adds none.
	conn, err := grpc.NewClient("passthrough:///"+hub.Endpoint,
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithPerRPCCredentials(hubKey{id.Account, hub.Name, hub.Key, c}),
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) { return c.dial(ctx, "tcp", address, "h2") }),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{BaseDelay: shortestBackoff, Multiplier: 2, Jitter: 0.2, MaxDelay: c.longestPause()}, MinConnectTimeout: time.Minute,
		}),
		grpc.WithDefaultCallOptions(grpc.WaitForReady(true), grpc.MaxCallRecvMsgSize(hubMessageLimit)),
		grpc.WithUnaryInterceptor(traceGRPC),
	)
	if err != nil {
		return nil, err
	}
	return &HubConn{durabletask.NewTaskHubSidecarServiceClient(conn), conn}, nil
}

type hubKey struct {
	account   wire.AccountID
	name, key string
	client    *Client
}

// GetRequestMetadata sends a named token in place of the key, which its role may not read, and by which the audit would not know it.
func (k hubKey) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	metadata := map[string]string{"taskhub": k.name, "authorization": "Bearer " + k.key}
	target := k.client.target.Load()
	if target != nil && strings.HasPrefix(target.Token, wire.NamedTokenPrefix) {
		metadata["authorization"], metadata[wire.AccountHeader] = "Bearer "+target.Token, k.account.String()
	}
	if target != nil && ctx.Value(pastFaults{}) != nil {
		metadata[wire.PastFaultsHeader] = target.Token
	}
	return metadata, nil
}

func (hubKey) RequireTransportSecurity() bool { return false }
