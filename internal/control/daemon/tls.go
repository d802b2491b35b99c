package daemon

import (
	"bytes"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/soheilhy/cmux"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/certificate"
)

const renewalInterval = time.Second

// loadCertificate does nothing for an engine without TLS.
func (d *daemon) loadCertificate() error {
	if d.TLS.Cert == "" {
		return nil
	}
	served, err := d.TLS.Load(d.host(), time.Now())
	if err != nil {
		return err
	}
	if served.Pinned {
		d.Log.Warn("agents and tasks are told to trust the last certificate of --tls-cert, which a renewal may replace; name its authority with --tls-ca")
	}
	d.served.Store(served)
	d.trust = served.Trust
	d.own, d.ownTrust, err = certificate.NewOwn()
	return err
}

// withTLS serves TLS on a listener, if the engine has a certificate. A request in the clear is told to use TLS.
func (d *daemon) withTLS(ctx context.Context, listener net.Listener, endpoint string) net.Listener {
	if d.TLS.Cert == "" {
		return listener
	}
	port := cmux.New(listener)
	secured, plain := port.Match(cmux.TLS()), port.Match(cmux.Any())
	refusingServer := newHTTPServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		httpjson.Refuse(w, r, d.Log, wire.Errorf(wire.InvalidURI, "This engine speaks TLS, and the request came in the clear. Use %s.", endpoint))
	}))
	// Both end with the listener, and then so does whatever serves the secured connections.
	go func() { _ = refusingServer.Serve(plain) }()
	go func() { _ = port.Serve() }()
	go d.followRenewals(ctx)
	return tls.NewListener(secured, &tls.Config{
		MinVersion: tls.VersionTLS12,
		// In this order, only a client that offers nothing else gets HTTP/2, and that is gRPC.
		NextProtos: []string{"http/1.1", "h2"},
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			if hello.ServerName == certificate.OwnName {
				return d.own, nil
			}
			return &d.served.Load().Certificate, nil
		},
	})
}

// followRenewals keeps the last good certificate while the files are unfit, as they are halfway through a renewal.
func (d *daemon) followRenewals(ctx context.Context) {
	var lastError string
	every(ctx, renewalInterval, func() {
		if err := d.renew(); err == nil {
			lastError = ""
		} else if err.Error() != lastError {
			lastError = err.Error()
			d.Log.Warn("keeping the certificate in use", "error", err)
		}
	})
}

func (d *daemon) renew() error {
	next, err := d.TLS.Load(d.host(), time.Now())
	if err != nil {
		return err
	}
	last := d.served.Load()
	if bytes.Equal(next.Trust, last.Trust) && slices.EqualFunc(next.Certificate.Certificate, last.Certificate.Certificate, bytes.Equal) {
		return nil
	}
	if err := d.Dir.SetTrust(next.Trust); err != nil {
		return err
	}
	d.served.Store(next)
	d.Log.Info("serving a renewed certificate", "expires", next.Leaf.NotAfter)
	return nil
}
