package server

import (
	"net/http"
	"slices"
)

// mounts is a ServeMux that can list the routes of all that it serves.
type mounts struct {
	*http.ServeMux
	routes []string
}

// mount adds a handler. One that has routes of its own lists them, and any other counts as one route.
func (m *mounts) mount(pattern string, handler http.Handler) {
	m.Handle(pattern, handler)
	if router, ok := handler.(interface{ Routes() []string }); ok {
		m.routes = append(m.routes, router.Routes()...)
	} else {
		m.routes = append(m.routes, pattern)
	}
}

// Routes lists every route of New, as "METHOD /path".
func Routes() []string {
	return slices.Compact(slices.Sorted(slices.Values(newMounts(Config{}).routes)))
}
