package wire

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Nomad holds the settings of a region whose nodes run as allocations of a Nomad cluster.
type Nomad struct {
	Address   string `json:"address"`
	Token     string `json:"token,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// TokenVersion and ClientKeyVersion are kept for the provider. Each is above 0 for a secret that is write-only there.
	TokenVersion     int `json:"tokenVersion,omitempty"`
	ClientKeyVersion int `json:"clientKeyVersion,omitempty"`
	// CA is the PEM to trust for an https address. Without it, the system's roots are trusted.
	CA string `json:"ca,omitempty"`
	// ClientCert and ClientKey are the PEMs that the engine shows to a Nomad that asks for mutual TLS.
	ClientCert string `json:"clientCert,omitempty"`
	ClientKey  string `json:"clientKey,omitempty"`
	// TLSServerName is the name that Nomad's certificate must have, if that is not the host of Address.
	TLSServerName string `json:"tlsServerName,omitempty"`
	NodePool      string `json:"nodePool,omitempty"`
	// Driver defaults to raw_exec.
	Driver string `json:"driver,omitempty"`
	// Datacenters maps zones to datacenters. A zone that is not listed uses the datacenter of the same name.
	Datacenters map[string]string `json:"datacenters,omitempty"`
	// Engines lists the URLs at which agents look for the leading engine. Without it they know only this engine's URL.
	Engines []string `json:"engines,omitempty"`
}

// Datacenter returns a zone's datacenter. For a region without zones it is "*", which matches any.
func (n *Nomad) Datacenter(zone string) string {
	return cmp.Or(n.Datacenters[zone], zone, "*")
}

func (n *Nomad) normalize(check FleetChecker) {
	check.WebURL("nomad.address", n.Address)
	if n.Driver != "" {
		check.NormalizeEnum("nomad.driver", &n.Driver, "raw_exec", "exec")
	}
	check.Zones("nomad.datacenters", slices.Sorted(maps.Keys(n.Datacenters)))
	for _, engine := range n.Engines {
		check.WebURL("nomad.engines", engine)
	}
	if n.NodePool != "" && !nodePoolName.MatchString(n.NodePool) {
		check.Invalid("nomad.nodePool", "%.100q is not the name of a node pool. Use up to 128 letters, digits, hyphens and underscores.", n.NodePool)
	}
	n.Token = TrimLine(n.Token)
	n.normalizeTLS(check)
}

var nodePoolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,128}$`)

func (n *Nomad) normalizeTLS(check FleetChecker) {
	n.CA, n.ClientCert, n.ClientKey = NormalPEM(n.CA), NormalPEM(n.ClientCert), NormalPEM(n.ClientKey)
	const notCertificate = "This is not a PEM certificate, which begins with -----BEGIN CERTIFICATE-----. " +
		"Give the whole text of the file, as file() reads it, and not its path."
	if n.CA != "" && !hasCertificate(n.CA) {
		check.Invalid("nomad.ca", notCertificate)
	}
	if strings.HasPrefix(Fold(n.Address), "http://") && n.ClientCert+n.TLSServerName != "" {
		check.Invalid("nomad.address", "A client certificate or a TLS server name needs an address that begins with https://.")
	}
	if strings.ContainsAny(n.TLSServerName, "/ \t\r\n") {
		check.Invalid("nomad.tlsServerName", "%.100q is not a host name. Give one that Nomad's certificate has, such as server.global.nomad.",
			n.TLSServerName)
	}
	switch {
	case n.ClientCert == "" && n.ClientKey == "":
	case n.ClientCert == "":
		check.Invalid("nomad.clientCert", "A client key needs its certificate. Give both or neither.")
	case !hasCertificate(n.ClientCert):
		check.Invalid("nomad.clientCert", notCertificate)
	case strings.Contains(n.ClientCert, "PRIVATE KEY-----"):
		check.Invalid("nomad.clientCert", "This holds a private key too, and is not kept secret. Give only the certificates here.")
	case n.ClientKey == "":
		check.Invalid("nomad.clientKey", "A client certificate needs its key. Give both or neither.")
	case strings.Contains(n.ClientKey, "ENCRYPTED"):
		check.Invalid("nomad.clientKey", "This key is protected by a passphrase. Give it without one, as \"openssl pkey -in FILE\" prints it.")
	case !strings.Contains(n.ClientKey, "PRIVATE KEY-----"):
		check.Invalid("nomad.clientKey", "This is not a PEM private key. Give the whole text of the file, as file() reads it, and not its path.")
	default:
		if _, err := tls.X509KeyPair([]byte(n.ClientCert), []byte(n.ClientKey)); err != nil {
			check.Invalid("nomad.clientKey", "This is not the key of the client certificate (%v). Give the two that were issued together.", err)
		}
	}
}

func hasCertificate(text string) bool { return x509.NewCertPool().AppendCertsFromPEM([]byte(text)) }

// TrimLine removes what an editor or a shell adds around a line: a byte order mark, spaces and a line end.
func TrimLine(text string) string { return strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")) }

// NormalPEM removes the byte order marks, indentation and carriage returns that keep a PEM text from being read.
func NormalPEM(text string) string {
	var normal strings.Builder
	for line := range strings.Lines(text) {
		if line = TrimLine(line); line != "" {
			normal.WriteString(line + "\n")
		}
	}
	return normal.String()
}
