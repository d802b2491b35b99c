// Package metrics serves Prometheus metrics. Every figure is read at the scrape, so an object's series end when it is deleted.
package metrics

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/blob"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/failover"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/access"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/tally"
)

// storageTimeout keeps a hanging commit from blocking the whole scrape.
const storageTimeout = 2 * time.Second

// Config is what a scrape reads.
type Config struct {
	Engine    *engine.Engine
	Blobs     *blob.Service
	Failovers *failover.Service
	Info      wire.Engine
	// Authorize sets a request's principal, and refuses one that is no viewer.
	Authorize func(*http.Request) error
	Log       *slog.Logger
}

// New makes the handler.
func New(config Config) http.Handler {
	process := prometheus.NewRegistry()
	process.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := config.Authorize(r); err != nil {
			httpjson.Refuse(w, r, config.Log, err)
			return
		}
		records := prometheus.NewRegistry()
		records.MustRegister(collector{config, access.PrincipalOf(r.Context())})
		promhttp.HandlerFor(prometheus.Gatherers{records, process}, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	})
}

// collector gives the series of the engine, and of the accounts that its reader covers.
type collector struct {
	Config
	reader wire.Principal
}

// Describe sends nothing, which makes this an unchecked collector: its series may come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	var accounts []batch.AccountSummary
	var faults []wire.Fault
	var failovers []wire.Failover
	var machines []wire.JoinedMachine
	refusal := rules(c.Engine).Watch(func(s operations) {
		accounts, faults, failovers = s.Summary(), s.Faults(), s.Failovers()
		if !c.reader.Limited() { // A machine is no one account's.
			machines = s.Machines()
		}
	})

	accounts = slices.DeleteFunc(accounts, func(a batch.AccountSummary) bool { return !c.reader.Covers(a.ID) })
	failovers = slices.DeleteFunc(failovers, func(f wire.Failover) bool { return !c.reader.CoversFailover(&f.FailoverSpec) })
	faults = slices.DeleteFunc(faults, func(fault wire.Fault) bool {
		_, visible := c.reader.FaultView(fault)
		return !visible
	})

	out := scrape(metrics)
	out.gauge(engineInfo, 1, c.Info.Version)
	out.flag(engineAccepting, refusal == nil)
	out.histogram(commitSeconds, c.Engine.CommitTimes())
	out.faults(faults)
	for _, m := range machines {
		out.flag(machineOnline, m.State != wire.MachineOffline, m.Location, m.Zone, m.Name)
	}
	for i := range accounts {
		out.nodes(&accounts[i])
		out.tasks(&accounts[i])
	}
	for _, hub := range c.Engine.HubSummaries() {
		if c.reader.Covers(hub.ID.Account) {
			out.hub(&hub)
		}
	}
	for _, f := range failovers {
		out.flag(failoverOnStandby, f.Active == wire.Standby, f.Name)
		out.flag(failoverReachable, f.PrimaryReachable, f.Name)
		if lag, known := c.Failovers.Lag(&f); known {
			out.gauge(failoverLag, lag.Seconds(), f.Name)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), storageTimeout)
	defer cancel()
	storages, _ := c.Blobs.Storages(ctx) // It fails while calls are refused, which engineAccepting shows.
	for _, storage := range storages {
		if behind := storage.Secondary; behind != nil && !behind.Comparing && c.mayUse(storage.ID()) {
			out.gauge(storageLag, behind.LagSeconds, storage.Location, storage.Name)
			out.gauge(storagePending, float64(behind.Pending), storage.Location, storage.Name)
		}
	}
}

func (c collector) mayUse(id wire.StorageID) bool {
	return !c.reader.Limited() || engine.Peek(rules(c.Engine), func(s operations) bool { return s.StorageOwnership(id).UsableBy(c.reader) })
}

// scrape receives the samples of one scrape.
type scrape chan<- prometheus.Metric

func (out scrape) gauge(series *prometheus.Desc, value float64, labels ...string) {
	out <- prometheus.MustNewConstMetric(series, prometheus.GaugeValue, value, labels...)
}

func (out scrape) flag(series *prometheus.Desc, set bool, labels ...string) {
	value := 0.0
	if set {
		value = 1
	}
	out.gauge(series, value, labels...)
}

func (out scrape) counter(series *prometheus.Desc, value uint64, labels ...string) {
	out <- prometheus.MustNewConstMetric(series, prometheus.CounterValue, float64(value), labels...)
}

func (out scrape) histogram(series *prometheus.Desc, h tally.Histogram, labels ...string) {
	out <- prometheus.MustNewConstHistogram(series, h.Count, h.Seconds, h.Buckets(), labels...)
}
