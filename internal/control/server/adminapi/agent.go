package adminapi

import (
	"errors"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/coder/websocket"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentconn"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
)

// serveAgent serves an agent's WebSocket. Once that is open an error can only be logged, since the HTTP reply has been sent.
func (a api) serveAgent(w http.ResponseWriter, r *http.Request) error {
	conn, err := websocket.Accept(w, r, nil)
	if err == nil {
		err = a.relayAgentStream(r, conn)
		_ = conn.CloseNow() // The connection has already failed.
	}
	if !a.Engine.Closing() {
		a.Log.Warn("lost an agent", "host", hostOf(r), "error", err)
	}
	return nil
}

func (a api) relayAgentStream(r *http.Request, socket *websocket.Conn) error {
	ctx, conn := r.Context(), agentconn.New[agentwire.Command, agentwire.Report](socket, agentwire.MessageLimit)
	reports, err := conn.Receive(ctx)
	if err != nil {
		return err
	}
	if len(reports) == 0 || reports[0].Hello == nil || reports[0].Hello.Session == "" {
		return errors.New("it did not begin with a hello")
	}
	hello := reports[0].Hello
	hello.Host = hostOf(r)
	hello.Address, _, _ = net.SplitHostPort(r.RemoteAddr) // The HTTP server sets it, always with a port.
	ctx, link := a.Engine.Attach(ctx, hello)
	defer link.Close()

	go func() {
		defer link.Close()
		for {
			commands, err := link.Commands(ctx)
			for err == nil && len(commands) > 0 {
				commands, err = conn.Send(ctx, commands, link.FailOversized)
			}
			if err != nil {
				return
			}
		}
	}()
	for {
		link.Deliver(reports)
		reports, err = conn.Receive(ctx)
		if err != nil {
			return err
		}
	}
}

// confirmRun tells a node whether its run is still the task's current one. Like the storage routes, it answers during a shutdown too.
func (a api) confirmRun(r *http.Request) (any, error) {
	run, _ := strconv.ParseInt(r.PathValue("run"), 10, 64) // No run has the number 0.
	if !engine.Peek(rules(a.Engine), func(s operations) bool { return s.IsCurrentRun(run) }) {
		return nil, wire.Errorf(wire.RunSuperseded, "Run %d is not the current one of any task.", run)
	}
	return nil, nil
}

func (a api) serveProgram(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Content-Type", "application/octet-stream")
	checksum, err := a.Program.Checksum()
	if err != nil {
		return err
	}
	w.Header().Set("ETag", strconv.Quote(checksum)) // It lets a download that broke off go on.
	http.ServeContent(w, r, "", time.Time{}, a.Program.Reader())
	return nil
}
