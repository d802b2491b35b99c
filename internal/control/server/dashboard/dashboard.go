// Package dashboard serves the page in web, and the read-only routes that it polls.
// Each reply is bounded, and holds chosen fields only, so that no key or variable reaches a browser.
package dashboard

import (
	"embed"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/failover"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/access"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
)

//go:embed web
var web embed.FS

// securityPolicy forbids loading anything from another origin. Trusted Types make a browser refuse to parse any string as markup.
const securityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// pageSize is the number of rows on one page of a list.
const pageSize = 50

// Config is what the routes need.
type Config struct {
	Engine    *engine.Engine
	Failovers *failover.Service
	Tokens    *datadir.Tokens
	Info      wire.Engine
	Bearers   access.Bearers
	Log       *slog.Logger
}

type dashboard struct {
	Config
	forecasts *forecasts
}

// reply is a view's data, with the fields that the header and the banner of every page need.
type reply struct {
	Version string `json:"version"`
	// Now is the engine's time, since the browser's clock may differ.
	Now    int64 `json:"now"`
	Faults int   `json:"faults"`
	// Trouble says why the engine refuses other calls.
	Trouble string     `json:"trouble"`
	Holder  holderView `json:"holder"`
	View    any        `json:"view"`
}

// New makes the handler of wire.DashboardPath and PassPath. The page's files hold no data, and need no credential.
func New(config Config) http.Handler {
	d, router := dashboard{config, newForecasts(config.Engine.Forecast)}, httpjson.NewRouter(config.Log)
	router.Handle("POST "+PassPath, d.issuePass)
	for name, view := range map[string]func(*http.Request) (any, error){
		"overview": d.overview, "timeline": d.timeline, "jobs": d.jobs, "job": d.job, "task": d.task, "attempt": d.attempt,
		"hubs": d.hubs, "hub": d.hub, "instance": d.instance, "payload": d.payload, "faults": d.faults, "report": d.report,
	} {
		router.Handle("GET "+wire.DashboardPath+"api/"+name, d.serve(view))
	}
	files, _ := fs.Sub(web, "web") // It fails only on a malformed name.
	page := http.StripPrefix(wire.DashboardPath, http.FileServerFS(files))
	router.HandlePrefix(wire.DashboardPath, func(w http.ResponseWriter, r *http.Request) error {
		page.ServeHTTP(w, r)
		return nil
	})
	return securityHeaders{router}
}

// securityHeaders adds the headers that restrict a browser to every reply.
type securityHeaders struct{ *httpjson.Router }

func (g securityHeaders) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", securityPolicy)
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	g.Router.ServeHTTP(w, r)
}

func (d dashboard) serve(view func(*http.Request) (any, error)) httpjson.Handler {
	return func(w http.ResponseWriter, r *http.Request) (err error) {
		if err := d.requirePass(r); err != nil {
			return err
		}
		answer := reply{Version: d.Info.Version, Holder: viewOfHolder(holder(r))}
		if answer.View, err = view(r); err != nil {
			return err
		}
		refusal := rules(d.Engine).Watch(func(s operations) {
			for _, fault := range s.Faults() {
				if _, visible := holder(r).FaultView(fault); visible && fault.InForce {
					answer.Faults++
				}
			}
		})
		answer.Now = time.Now().UnixMilli()
		if refusal != nil {
			answer.Trouble = refusal.Error()
		}
		httpjson.Write(w, http.StatusOK, access.WithoutSecrets(holder(r).Role, answer))
		return nil
	}
}

// watch reads the state even while the engine refuses calls. It drops the refusal, which serve puts in every reply.
func watch[T any](d dashboard, query func(operations) T) (value T) {
	_ = rules(d.Engine).Watch(func(s operations) { value = query(s) })
	return value
}

// idParameter parses the query parameter "id", and refuses one outside the holder's accounts.
func idParameter[ID fmt.Stringer](r *http.Request, parse func(string) (ID, error)) (ID, error) {
	id, err := parse(r.URL.Query().Get("id"))
	if err != nil {
		return id, wire.Errorf(wire.InvalidQueryParameterValue, "%.500v.", err)
	}
	return id, permit(r, id.String())
}

// numberParameter parses a whole number from the query, where it is 0 if absent.
func numberParameter(query url.Values, name string) (int64, error) {
	if query.Get(name) == "" {
		return 0, nil
	}
	const bits = 48 // No product or sum of these overflows.
	number, err := strconv.ParseInt(query.Get(name), 10, bits)
	if err != nil || number < 0 {
		return 0, wire.Errorf(wire.InvalidQueryParameterValue, "The parameter %s takes a whole number, 0 or more.", name)
	}
	return number, nil
}

// numberedPage is one part of a list whose length is known.
type numberedPage[T any] struct {
	Items []T `json:"items"`
	Page  int `json:"page"`
	Size  int `json:"size"`
	Total int `json:"total"`
}

// pageOf cuts one page from a list. A page past the end gives the last one, since a list may shrink after a link to it was made.
func pageOf[T any](all []T, page int64, size int) numberedPage[T] {
	number := int(min(page, int64(max(0, len(all)-1)/size)))
	return numberedPage[T]{append([]T{}, all[number*size:min(len(all), (number+1)*size)]...), number, size, len(all)}
}
