package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	callTimeout = 15 * time.Second
	// defaultNamespace is the one that deploy/kubernetes/rbac.yaml makes.
	defaultNamespace = "batchhub"
	ownNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"
)

// silenceKlog keeps client-go from writing to stderr. Whatever fails comes back as an error too.
var silenceKlog = sync.OnceFunc(func() { klog.SetSlogLogger(slog.New(slog.DiscardHandler)) })

// client calls the core API in one namespace. It sends and reads plain JSON, since the Go types of that API alone are 90,000 lines.
type client struct {
	rest              *rest.RESTClient
	server, namespace string
}

func newClient(settings wire.Kubernetes) (*client, error) {
	silenceKlog()
	load := inClusterConfig
	if settings.ConfigPath != "" {
		load = func() (*rest.Config, string, error) { return fileConfig(settings.ConfigPath, settings.Context) }
	}
	config, namespace, err := load()
	if err != nil {
		return nil, err
	}
	core, statusOnly := schema.GroupVersion{Version: "v1"}, runtime.NewScheme()
	statusOnly.AddUnversionedTypes(core, &metav1.Status{})
	config.APIPath, config.GroupVersion, config.NegotiatedSerializer = "/api", &core, serializer.NewCodecFactory(statusOnly).WithoutConversion()
	config.UserAgent, config.Timeout = "batchhub/"+version.Number, callTimeout
	// A fleet makes one call at a time, and the server slows it down if it must. The default of 5 a second would take 40 seconds for 100 nodes.
	config.QPS = -1
	restClient, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("the credentials for Kubernetes at %s cannot be used: %w", config.Host, err)
	}
	return &client{rest: restClient, server: config.Host, namespace: cmp.Or(settings.Namespace, namespace, defaultNamespace)}, nil
}

// fileConfig reads that one file. It looks neither at KUBECONFIG nor in the home folder.
func fileConfig(path, contextName string) (config *rest.Config, namespace string, err error) {
	file, err := clientcmd.LoadFromFile(path)
	if err == nil {
		err = clientcmd.ResolveLocalPaths(file)
	}
	if err != nil {
		return nil, "", fmt.Errorf("config_path %s cannot be read as a kubeconfig on the engine's machine: %w", path, err)
	}
	contextName = cmp.Or(contextName, file.CurrentContext)
	chosen, contexts := file.Contexts[contextName], strings.Join(slices.Sorted(maps.Keys(file.Contexts)), ", ")
	switch {
	case contextName == "":
		return nil, "", fmt.Errorf("the kubeconfig %s has no current context. Set context to one of: [%s]", path, contexts)
	case chosen == nil:
		return nil, "", fmt.Errorf("the kubeconfig %s has no context %q. Set context to one of: [%s]", path, contextName, contexts)
	case file.Clusters[chosen.Cluster] == nil:
		return nil, "", fmt.Errorf("the kubeconfig %s has no cluster %q, which context %s names", path, chosen.Cluster, contextName)
	case chosen.AuthInfo != "" && file.AuthInfos[chosen.AuthInfo] == nil:
		return nil, "", fmt.Errorf("the kubeconfig %s has no user %q, which context %s names", path, chosen.AuthInfo, contextName)
	}
	config, err = clientcmd.NewNonInteractiveClientConfig(*file, contextName, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, "", fmt.Errorf("the kubeconfig %s cannot be used: %w", path, err)
	}
	if config.ExecProvider != nil {
		config.ExecProvider.StdinUnavailable = true // Nobody is there to answer a prompt.
	}
	return config, chosen.Namespace, nil
}

func inClusterConfig() (config *rest.Config, namespace string, err error) {
	config, err = rest.InClusterConfig()
	if errors.Is(err, rest.ErrNotInCluster) {
		return nil, "", errors.New("the engine does not run in a pod, so config_path must name a kubeconfig on its machine")
	} else if err != nil {
		return nil, "", fmt.Errorf("the engine's pod has no service account token, so mount one or set config_path: %w", err)
	}
	own, _ := os.ReadFile(ownNamespaceFile) // Without it, the default applies.
	return config, strings.TrimSpace(string(own)), nil
}

func (c *client) listPods(ctx context.Context, selector string) ([]*pod, error) {
	var list struct{ Items []*pod }
	err := decode(c.rest.Get().Namespace(c.namespace).Resource("pods").Param("labelSelector", selector).Do(ctx), &list)
	return list.Items, err
}

// create reads what the server made of the manifest into created.
func (c *client) create(ctx context.Context, resource string, manifest object, created any) error {
	body, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	// Strict has the server refuse a misspelt field, which it would otherwise drop.
	request := c.rest.Post().Namespace(c.namespace).Resource(resource).Param("fieldValidation", metav1.FieldValidationStrict)
	return decode(request.SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx), created)
}

func (c *client) deletePod(ctx context.Context, name string) error {
	err := c.rest.Delete().Namespace(c.namespace).Resource("pods").Name(name).Do(ctx).Error()
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func decode(result rest.Result, into any) error {
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw()
	return json.Unmarshal(body, into)
}
