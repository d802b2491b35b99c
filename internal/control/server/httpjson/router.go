package httpjson

import (
	"log/slog"
	"net/http"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Handler serves one route. It writes nothing if it returns an error.
type Handler func(http.ResponseWriter, *http.Request) error

// Router answers every failure, including an unknown route, with an error in Batch's format.
type Router struct {
	mux     *http.ServeMux
	methods map[string]map[string]Handler
	// prefixes serve, by any method, the paths that no route matches.
	prefixes map[string]Handler
	log      *slog.Logger
}

// NewRouter makes a router with no routes.
func NewRouter(log *slog.Logger) *Router {
	router := &Router{mux: http.NewServeMux(), methods: map[string]map[string]Handler{}, prefixes: map[string]Handler{}, log: log}
	router.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		for prefix, handler := range router.prefixes {
			if strings.HasPrefix(r.URL.Path, prefix) {
				router.serve(w, r, handler)
				return
			}
		}
		Refuse(w, r, router.log, wire.Errorf(wire.InvalidURI, "This engine has no route %s %.200s.", r.Method, r.URL.Path))
	})
	return router
}

// Handle adds a route, given as "METHOD /path".
func (router *Router) Handle(route string, handler Handler) {
	method, path, _ := strings.Cut(route, " ")
	if router.methods[path] == nil {
		router.methods[path] = map[string]Handler{}
		router.mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			if handler := router.methods[path][r.Method]; handler == nil {
				Refuse(w, r, router.log, wire.Errorf(wire.UnsupportedHTTPVerb, "This engine does not support %s on %s.", r.Method, path))
			} else {
				router.serve(w, r, handler)
			}
		})
	}
	router.methods[path][method] = handler
}

// Routes lists the routes that were added, in no particular order.
func (router *Router) Routes() (routes []string) {
	for path, handlers := range router.methods {
		for method := range handlers {
			routes = append(routes, method+" "+path)
		}
	}
	return routes
}

// HandlePrefix serves the paths that start with prefix and match no route.
func (router *Router) HandlePrefix(prefix string, handler Handler) {
	router.prefixes[prefix] = handler
}

func (router *Router) serve(w http.ResponseWriter, r *http.Request, handler Handler) {
	if err := handler(w, r); err != nil {
		Refuse(w, r, router.log, err)
	}
}

func (router *Router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	router.mux.ServeHTTP(w, r)
}
