//go:build cluster

package metrics_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/model"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

var (
	yamlBlock    = regexp.MustCompile("(?s)```yaml\n(.*?)```")
	listeningLog = regexp.MustCompile(`msg="Listening on" address=(127\.0\.0\.1:\d+)`)
)

// prometheusServer is a real Prometheus on loopback. It connects to nothing but the engine.
type prometheusServer struct {
	t       *testing.T
	process *testbed.Process
	address string
}

// startPrometheus uses the guide's configuration, with only the engine's address and the token's file replaced, and shorter intervals.
// It scrapes with a viewer's token, named "prometheus".
func startPrometheus(t *testing.T, a *testbed.Tenant, tokenFlags ...string) *prometheusServer {
	t.Helper()
	config := "global: {scrape_interval: 500ms, evaluation_interval: 500ms}\n"
	for _, block := range yamlBlock.FindAllStringSubmatch(readFile(t, testbed.Root(), "templates", "guides", "monitoring.md"), -1) {
		config += block[1]
	}
	engine, err := url.Parse(a.REST.Endpoint)
	testbed.Must(t, err)
	tokenFile := filepath.Join(t.TempDir(), "token")
	token := a.Batchhub(append([]string{"token", "create", "prometheus", "--role", "viewer"}, tokenFlags...)...).Succeeds()
	testbed.Must(t, os.WriteFile(tokenFile, []byte(token), 0o600))
	for example, actual := range map[string]string{"127.0.0.1:8080": engine.Host, "/etc/prometheus/batchhub-token": tokenFile} {
		if strings.Count(config, example) != 1 {
			t.Fatalf("the guide's configuration should have %s once:\n%s", example, config)
		}
		config = strings.Replace(config, example, actual, 1)
	}
	dir := t.TempDir()
	testbed.Must(t, os.CopyFS(dir, os.DirFS(rulesDir)))
	testbed.Must(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600))

	p := &prometheusServer{t: t, process: testbed.Start(t, dir, nil, "prometheus",
		"--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0")}
	testbed.Eventually(t, "Prometheus is ready", func() bool {
		if p.process.Ended() {
			t.Fatalf("Prometheus has ended:\n%s", p.process.Output())
		}
		log := p.process.Output()
		if found := listeningLog.FindStringSubmatch(log); found != nil {
			p.address = found[1]
		}
		return p.address != "" && strings.Contains(log, "Server is ready")
	})
	return p
}

// get decodes the data of an answer of Prometheus's API.
func (p *prometheusServer) get(path string, data any) {
	p.t.Helper()
	request, err := http.NewRequestWithContext(p.t.Context(), http.MethodGet, "http://"+p.address+"/api/v1/"+path, nil)
	testbed.Must(p.t, err)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	testbed.Must(p.t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		p.t.Fatalf("Prometheus answers %s with %s", path, response.Status)
	}
	testbed.Must(p.t, json.NewDecoder(response.Body).Decode(&struct{ Data any }{data}))
}

func (p *prometheusServer) query(expression string) model.Vector {
	p.t.Helper()
	var data struct{ Result model.Vector }
	p.get("query?query="+url.QueryEscape(expression), &data)
	return data.Result
}

// awaitValue waits until an expression gives one series, with that value.
func (p *prometheusServer) awaitValue(expression string, want model.SampleValue) {
	p.t.Helper()
	testbed.Eventually(p.t, expression+" is "+want.String(), func() bool {
		got := p.query(expression)
		return len(got) == 1 && got[0].Value == want
	})
}

type alertRule struct {
	Name, Query, Health string
	Annotations         map[string]string
	Alerts              []struct {
		State       string
		Annotations map[string]string
	}
}

func (p *prometheusServer) rules() (rules []alertRule) {
	p.t.Helper()
	var data struct{ Groups []struct{ Rules []alertRule } }
	p.get("rules", &data)
	for _, group := range data.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules
}

// awaitAlerts waits until every rule has been evaluated, and just these alerts are pending or firing. Each is given as "STATE: SUMMARY".
func (p *prometheusServer) awaitAlerts(want ...string) {
	p.t.Helper()
	var active []string
	defer func() {
		if p.t.Failed() {
			p.t.Logf("the alerts were last %q", active)
		}
	}()
	testbed.Eventually(p.t, "the alerts are "+strings.Join(want, " "), func() bool {
		active = nil
		for _, rule := range p.rules() {
			if rule.Health != "ok" {
				active = append(active, rule.Name+" has health "+rule.Health)
			}
			for _, alert := range rule.Alerts {
				active = append(active, alert.State+": "+alert.Annotations["summary"])
			}
		}
		slices.Sort(active)
		return slices.Equal(active, slices.Sorted(slices.Values(want)))
	})
}
