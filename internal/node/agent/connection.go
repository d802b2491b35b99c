package agent

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentconn"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
)

const (
	// A remote agent gives up on an engine that has frozen, so that it finds the one which takes over.
	pingInterval = time.Second
	pingTimeout  = 5 * time.Second
	// An agent that is refused for longestRefusal takes it that its node or machine was removed. One refusal might be from a deposed engine.
	longestRefusal = 4 * time.Second
	dialTimeout    = 10 * time.Second
)

var errRefused = errors.New("the engine refuses the agent's credential")

// stayConnected dials the engine again whenever the connection is lost, until ctx ends.
func (a *agent) stayConnected(ctx context.Context) {
	afterFailedDial, afterLostConnection := redialBackoff(longestLocalRedial), redialBackoff(longestReconnect)
	if a.config.Remote {
		afterFailedDial.Longest = longestRemoteRedial
	}
	// refusedFor adds up the pauses after refusals, so that a time without any engine counts for nothing.
	var refusedFor time.Duration
	obstacles := obstacleLog{log: a.config.Log}
	for ctx.Err() == nil {
		var pause time.Duration
		engine := a.enginePID()
		conn, err := a.dial(ctx)
		if err == nil {
			if lasted := a.serve(ctx, conn); lasted >= steadyConnection {
				afterLostConnection.Reset()
			}
			afterFailedDial.Reset()
			pause = afterLostConnection.Next()
			refusedFor, obstacles.last = 0, time.Time{}
		} else {
			pause = afterFailedDial.Next()
		}
		if err != nil && a.config.Remote && ctx.Err() == nil {
			obstacles.note(err)
		}
		if errors.Is(err, errRefused) && a.config.Remote {
			if refusedFor >= longestRefusal {
				a.config.Log.Warn("the engine has removed what this agent hosts; exiting")
				a.exit()
			}
			refusedFor += pause
		}
		if restarted := a.awaitRedial(ctx, pause, engine); restarted {
			afterFailedDial.Reset()
			afterLostConnection.Reset()
		}
	}
}

func (a *agent) serve(ctx context.Context, conn *websocket.Conn) (lasted time.Duration) {
	began := time.Now()
	a.config.Log.Info("connected to the engine")
	if err := a.exchangeMessages(ctx, conn); ctx.Err() == nil {
		a.config.Log.Warn("lost the engine; tasks run on", "error", err)
	}
	return time.Since(began)
}

func (a *agent) dial(ctx context.Context) (*websocket.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if a.config.BeforeDial != nil {
		if err := a.config.BeforeDial(ctx); err != nil {
			return nil, err
		}
	}
	target, err := a.config.Locate(ctx)
	if err != nil {
		return nil, err
	}
	// No proxy stands between an agent and its engine.
	httpClient := &http.Client{Transport: &http.Transport{TLSClientConfig: target.TLS()}}
	defer httpClient.CloseIdleConnections()
	conn, response, err := websocket.Dial(ctx, target.Endpoint+agentwire.Path, &websocket.DialOptions{ //nolint:bodyclose // The library closes it.
		HTTPClient: httpClient, HTTPHeader: http.Header{"Authorization": {"Bearer " + target.Token}},
	})
	if response != nil && response.StatusCode == http.StatusForbidden {
		return nil, errRefused
	}
	return conn, err
}

func (a *agent) exchangeMessages(ctx context.Context, socket *websocket.Conn) error {
	conn := agentconn.New[agentwire.Report, agentwire.Command](socket, agentwire.MessageLimit)
	connected, disconnect := context.WithCancel(ctx)
	defer func() {
		disconnect()
		_ = socket.CloseNow() // It has failed already, or the agent is exiting.
		a.mu.Lock()
		a.outbox = nil
		for _, n := range a.nodes {
			n.backlog.runs = nil // The engine may take the node for lost, and give them to another.
		}
		a.mu.Unlock()
	}()

	if a.config.Remote {
		go func() {
			defer disconnect()
			for conn.Answers(connected, pingTimeout) {
				time.Sleep(pingInterval)
			}
		}()
	}
	outbox := a.openOutbox()
	go func() {
		defer disconnect()
		tooLarge := func(report agentwire.Report, size int) { a.reportShortened(outbox, report, size) }
		for {
			reports, err := outbox.Take(connected, agentwire.BatchLimit)
			for err == nil && len(reports) > 0 {
				reports, err = conn.Send(connected, reports, tooLarge)
				reports = append(outbox.TakeUrgent(), reports...)
			}
			if err != nil {
				return
			}
		}
	}()
	for {
		commands, err := conn.Receive(connected)
		if err != nil {
			return err
		}
		a.handleCommands(ctx, commands)
	}
}
