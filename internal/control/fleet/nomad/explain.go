package nomad

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"

	"github.com/hashicorp/nomad/api"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// capability is what an ACL policy must grant for a call.
type capability string

const (
	listJobs  capability = "list-jobs"
	readJob   capability = "read-job"
	submitJob capability = "submit-job"
)

// explain gives a call's error its cause, and the argument that mends it.
func (f *Fleet) explain(err error, needed capability) error {
	if err == nil {
		return nil
	}
	var cause string
	if refusal, refused := errors.AsType[api.UnexpectedResponseError](err); refused {
		cause = f.whyRefused(refusal, needed)
	} else {
		cause = f.whyUnreachable(err)
	}
	return wire.Errorf(wire.ServerBusy, "Nomad at %s cannot be used: %s", f.settings.Address, cause)
}

// whyRefused goes by the reply's text where Nomad has no status code for a cause.
func (f *Fleet) whyRefused(refusal api.UnexpectedResponseError, needed capability) string {
	text, namespace := strings.TrimRight(refusal.Body(), ". \n"), cmp.Or(f.settings.Namespace, api.DefaultNamespace)
	forbidden := refusal.StatusCode() == http.StatusForbidden
	switch {
	case strings.Contains(text, "HTTP request to an HTTPS server"):
		return "it speaks TLS. Begin the region's nomad.address with https://."
	case forbidden && f.settings.Token == "":
		return "it has ACLs, and the region has no token. Set nomad.token."
	case strings.Contains(text, "ACL token expired"):
		return "the token has expired. Give the region a new nomad.token."
	case forbidden:
		return fmt.Sprintf("the token is unknown there, or lacks %s in namespace %s. "+
			"Set nomad.token to the secret ID of a token that has %s, %s and %s in nomad.namespace.", needed, namespace, listJobs, readJob, submitJob)
	case strings.Contains(text, "nonexistent node pool"):
		return fmt.Sprintf("it has no node pool %q. Create that, or correct the region's nomad.node_pool.", f.settings.NodePool)
	case strings.Contains(text, "nonexistent namespace"):
		return fmt.Sprintf("it has no namespace %q. Create that, or correct the region's nomad.namespace.", namespace)
	default:
		return fmt.Sprintf("it answered %d, %.300q. Check the region's nomad settings.", refusal.StatusCode(), text)
	}
}

func (f *Fleet) whyUnreachable(err error) string {
	if call, ok := errors.AsType[*url.Error](err); ok {
		err = call.Err
	}
	if mismatch, ok := errors.AsType[x509.HostnameError](err); ok {
		names := mismatch.Certificate.DNSNames
		for _, address := range mismatch.Certificate.IPAddresses {
			names = append(names, address.String())
		}
		return fmt.Sprintf("its certificate is not for %s, but for [%s]. Set the region's nomad.tls_server_name to one of those.",
			mismatch.Host, strings.Join(names, ", "))
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return "its certificate is from an authority that the engine does not trust. Set the region's nomad.ca to the certificate of Nomad's authority."
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "its certificate has expired, or is not valid yet. Renew it or the region's nomad.ca, or set the engine's clock right."
	}
	switch refused := f.askedForCertificate.Load() && endedByPeer(err); {
	case errors.Is(err, http.ErrSchemeMismatch):
		return "it does not speak TLS. Begin the region's nomad.address with http://."
	case refused && f.settings.ClientCert == "":
		return "it asks for a client certificate, and the region has none. Set nomad.client_cert and nomad.client_key."
	case refused && isAlert(err):
		return fmt.Sprintf("it refused the client certificate (%v). "+
			"Set the region's nomad.client_cert and nomad.client_key to a current pair from Nomad's authority.", err)
	default:
		return fmt.Sprintf("%v. Check that it runs, and the region's nomad.address.", err)
	}
}

// isAlert reports whether the peer has ended a TLS connection and said why. crypto/tls exports no type for that.
func isAlert(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "remote error"
}

// endedByPeer covers a reset too: in TLS 1.3 a client writes its request before it learns that its certificate was refused.
func endedByPeer(err error) bool {
	return isAlert(err) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}
