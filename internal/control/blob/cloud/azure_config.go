package cloud

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
)

var (
	// azureDomains are those of Azure's clouds, the public one first. Allowing any other would let a URL send the engine's credentials anywhere.
	azureDomains = []string{"blob.core.windows.net", "blob.core.usgovcloudapi.net", "blob.core.chinacloudapi.cn", "blob.core.cloudapi.de"}

	azureAccountName = regexp.MustCompile(`^[\pL\pN]+$`)
)

// openAzure takes the first credential that is set: an account key, a SAS token or a connection string. It never tries a managed identity.
func openAzure(name string, parameters url.Values) (service, error) {
	account, key := os.Getenv("AZURE_STORAGE_ACCOUNT"), os.Getenv("AZURE_STORAGE_KEY")
	sas, connection := os.Getenv("AZURE_STORAGE_SAS_TOKEN"), os.Getenv("AZURE_STORAGE_CONNECTION_STRING")
	hasKey := account != "" && key != ""
	if !hasKey && sas == "" && connection == "" {
		return nil, errNoCredentials
	}
	endpoint, err := azureEndpoint(parameters, connection)
	if err != nil {
		return nil, err
	}
	endpoint.RawQuery = sas
	address := endpoint.JoinPath(name).String()

	var client *container.Client
	switch {
	case hasKey:
		var credential *container.SharedKeyCredential
		if credential, err = container.NewSharedKeyCredential(account, key); err == nil {
			client, err = container.NewClientWithSharedKeyCredential(address, credential, nil)
		}
	case sas != "":
		client, err = container.NewClientWithNoCredential(address, nil)
	default: // A connection string has its own endpoint.
		client, err = container.NewClientFromConnectionString(connection, name, nil)
	}
	return azure{client}, err
}

// azureEndpoint gives the storage account's address. Each setting comes from the URL, or else the environment, or else the connection string.
func azureEndpoint(parameters url.Values, connection string) (*url.URL, error) {
	for name, values := range parameters {
		if len(values) > 1 {
			return nil, fmt.Errorf("it has %s more than once", name)
		}
	}
	setting := func(parameter, variable, otherwise string) string {
		if parameters.Has(parameter) {
			return parameters.Get(parameter)
		}
		return cmp.Or(os.Getenv(variable), otherwise)
	}
	account := setting("storage_account", "AZURE_STORAGE_ACCOUNT", connectionSetting(connection, "AccountName"))
	protocol := setting("protocol", "AZURE_STORAGE_PROTOCOL", connectionSetting(connection, "DefaultEndpointsProtocol"))
	protocol = cmp.Or(strings.ToLower(protocol), "https")
	domain := cmp.Or(strings.ToLower(setting("domain", "AZURE_STORAGE_DOMAIN", "")), azureDomains[0])
	emulated, err := strconv.ParseBool(setting("localemu", "AZURE_STORAGE_IS_LOCAL_EMULATOR", ""))

	switch {
	case err != nil && parameters.Has("localemu"):
		return nil, errors.New("localemu must be true or false")
	case !azureAccountName.MatchString(account):
		return nil, errors.New("storage_account or AZURE_STORAGE_ACCOUNT must name the account, in letters and digits")
	case emulated && protocol == "http" && isLoopback(domain):
		return &url.URL{Scheme: protocol, Host: domain, Path: "/" + account}, nil
	case emulated:
		return nil, errors.New("localemu needs protocol=http and a domain on loopback, such as 127.0.0.1:10000")
	case protocol != "https":
		return nil, errors.New("protocol must be https, or http with localemu=true")
	case !slices.Contains(azureDomains, domain):
		return nil, fmt.Errorf("domain must be one of %s", strings.Join(azureDomains, ", "))
	}
	return &url.URL{Scheme: protocol, Host: account + "." + domain}, nil
}

func connectionSetting(connection, name string) string {
	for setting := range strings.SplitSeq(connection, ";") {
		if value, found := strings.CutPrefix(setting, name+"="); found {
			return value
		}
	}
	return ""
}

// isLoopback reports whether text is a name or address of this machine, with nothing after it but a port.
func isLoopback(text string) bool {
	parsed, err := url.Parse("http://" + text)
	if err != nil || parsed.Host != text {
		return false
	}
	host := strings.TrimSuffix(parsed.Hostname(), ".")
	address, _ := netip.ParseAddr(host) // A name gives the zero address, which is not loopback.
	return address.IsLoopback() || host == "localhost" || strings.HasSuffix(host, ".localhost")
}
