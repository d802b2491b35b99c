package server_test

import (
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const (
	laterSchedule = `{"id": "nightly", "schedule": {"doNotRunUntil": "2200-01-01T00:00:00Z"}, "jobSpecification": {"poolInfo": {"poolId": "p1"}}}`
	plainPool     = `"id": "p2", "vmSize": "standard_d2s_v3", "virtualMachineConfiguration": {"nodeAgentSKUId": "batch.node.ubuntu 24.04",
		"imageReference": {"publisher": "canonical", "offer": "ubuntu-24_04-lts", "sku": "server"}}`
)

// oneOfEach makes a pool, a job, a task and a schedule that stay as they are.
func oneOfEach(a *testbed.Tenant) testbed.Caller {
	rest := a.WithJob(0, 1).REST
	rest.Post("/jobs/work/tasks", `{"id": "t", "commandLine": "true"}`).Is(201)
	rest.Post("/jobschedules", laterSchedule).Is(201)
	return rest
}

func TestQueryOptions(t *testing.T) {
	t.Parallel()
	testbed.Share(t, map[string]func(*testing.T, *testbed.Tenant){
		"a filtered page is full however far apart its tasks are": func(t *testing.T, a *testbed.Tenant) {
			rest := a.WithJob(0, 1).REST
			for first := 0; first < 1300; first += 100 {
				rest.Post("/jobs/work/addtaskcollection", collection(first, first+100)).Is(200)
			}
			for _, name := range []string{"t0", "t990", "t999"} {
				rest.Post("/jobs/work/tasks/"+name+"/terminate", "").Is(204)
			}
			first := rest.Get("/jobs/work/tasks?maxresults=2&$select=id&$filter=" + url.QueryEscape("state eq 'Completed'")).Is(200).
				Has("value=[map[id:t0] map[id:t990]]")
			if link := nextLink(t, rest.Get(nextLink(t, first)).Is(200).Has("value=[map[id:t999]]")); link != "" {
				t.Errorf("the last page links to %s", link)
			}
		},
		"a bad option is refused by name": func(_ *testing.T, a *testbed.Tenant) {
			a.REST.Get("/jobs?$filter=colour+eq+1").Refuses(400, "InvalidQueryParameterValue", "$filter", `"colour"`)
			a.REST.Get("/jobs?$filter="+strings.Repeat("(", 100_000)).Refuses(400, "InvalidQueryParameterValue", "the limit is 8192")
			a.REST.Get("/jobs?$select=id,colour").Refuses(400, "InvalidQueryParameterValue", "$select", `"colour"`)
			a.REST.Get("/jobs?$expand=output").Refuses(400, "InvalidQueryParameterValue", "$expand")
			a.REST.Get("/jobs?$filter=&$filter=x").Refuses(400, "InvalidQueryParameterValue", "Give it once")
			a.REST.Get("/applications?$filter=x").Refuses(400, "UnsupportedQueryParameter", "$filter")
			a.REST.Get("/jobs", "If-Match: *").Refuses(400, "UnsupportedHeader", "If-Match")
		},
		"statistics come only when they are asked for": func(_ *testing.T, a *testbed.Tenant) {
			rest := oneOfEach(a)
			for _, object := range []string{"/pools/p1", "/jobs/work", "/jobs/work/tasks/t", "/jobschedules/nightly"} {
				list, url := object[:strings.LastIndex(object, "/")], rest.Endpoint+object+"/stats"
				rest.Get(object).Is(200).Has("stats=<nil>")
				rest.Get(list).Is(200).Has("value.0.stats=<nil>")
				rest.Get(object+"?$expand=stats&$select=stats").Is(200).Has("stats.url="+url, "id=<nil>")
				rest.Get(list + "?$expand=stats").Is(200).Has("value.0.stats.url=" + url)
			}
		},
		"a job's statistics add up its tasks": func(_ *testing.T, a *testbed.Tenant) {
			failing := testbed.TaskSpec("bad", "false")
			failing.Constraints.MaxTaskRetryCount = new(2)
			a.WithJob(1, 1).Complete(failing)
			a.Complete(testbed.TaskSpec("good", "true"))
			a.REST.Get("/jobs/work?$expand=stats").Is(200).Has("stats.numSucceededTasks=1", "stats.numFailedTasks=1", "stats.numTaskRetries=2")
			a.REST.Get("/lifetimejobstats").Is(200).Has("numSucceededTasks=1", "numFailedTasks=1", "numTaskRetries=2")
		},
		"a pool's core time outlasts its nodes": func(t *testing.T, a *testbed.Tenant) {
			rest := a.WithJob(1, 1).REST
			pool := func() testbed.Reply { return rest.Get("/pools/p1?$expand=stats").Is(200) }
			used := func() bool { return pool().At("stats.usageStats.dedicatedCoreTime") != "PT0.000S" }
			testbed.Eventually(t, "the node has been there a while", func() bool { return used() && pool().At("allocationState") == "steady" })
			rest.Post("/pools/p1/resize", `{"targetDedicatedNodes": 0}`).Is(202)
			testbed.Eventually(t, "the node has gone", func() bool { return pool().At("currentDedicatedNodes") == "0" })
			if !used() {
				t.Error("the core time went with the node")
			}
		},
	})
}

func TestConditions(t *testing.T) {
	t.Parallel()
	testbed.Share(t, map[string]func(*testing.T, *testbed.Tenant){
		"an unmet one is 304 on a read and 412 on a write": func(_ *testing.T, a *testbed.Tenant) {
			rest := oneOfEach(a)
			for _, object := range []string{"/jobs/work/tasks/t", "/jobs/work", "/pools/p1", "/jobschedules/nightly"} {
				read := rest.Get(object).Is(200)
				tag, now := read.Header.Get("ETag"), read.Header.Get("Last-Modified")
				changed, _ := http.ParseTime(now)
				before := changed.Add(-time.Second).Format(http.TimeFormat)
				for _, met := range []string{
					`If-Match: "0x1", "` + tag + `"`, "If-Match: *", "If-None-Match: 0x1", "If-Modified-Since: " + before, "If-Unmodified-Since: " + now,
				} {
					rest.Get(object, met).Is(200)
				}
				for _, unmet := range []string{
					"If-Match: 0x1", "If-None-Match: " + tag, "If-None-Match: *", "If-Modified-Since: " + now, "If-Unmodified-Since: " + before,
				} {
					rest.Get(object, unmet).Is(304)
					rest.Do("DELETE", object, "", unmet).Refuses(412, "ConditionNotMet", tag)
				}
				rest.Get(object, "If-Modified-Since: today").Refuses(400, "InvalidHeaderValue", "If-Modified-Since")
				rest.Get(object+"x", "If-Match: *").Is(404)
				rest.Get(object).Is(200).Has("state=active")
			}
		},
		"of many writers who read one version, one wins": func(t *testing.T, a *testbed.Tenant) {
			rest := oneOfEach(a)
			condition := "If-Match: " + rest.Get("/jobs/work").At("eTag")
			var writers sync.WaitGroup
			var winners atomic.Int32
			for range 16 {
				writers.Go(func() {
					if rest.Do("PATCH", "/jobs/work", `{"priority": 1}`, condition).Status == http.StatusOK {
						winners.Add(1)
					}
				})
			}
			writers.Wait()
			if winners.Load() != 1 {
				t.Errorf("%d writers won", winners.Load())
			}
		},
	})
}

func TestProperties(t *testing.T) {
	t.Parallel()
	testbed.Share(t, map[string]func(*testing.T, *testbed.Tenant){
		"an object that was read is taken back whole": func(_ *testing.T, a *testbed.Tenant) {
			rest := oneOfEach(a)
			for _, update := range []struct {
				method, object, action string
				status                 int
			}{
				{"PATCH", "/pools/p1", "", 200}, {"POST", "/pools/p1", "/updateproperties", 204},
				{"PATCH", "/jobs/work", "", 200}, {"PUT", "/jobs/work", "", 200}, {"PUT", "/jobs/work/tasks/t", "", 200},
				{"PATCH", "/jobschedules/nightly", "", 200}, {"PUT", "/jobschedules/nightly", "", 200},
			} {
				rest.Do(update.method, update.object+update.action, rest.Get(update.object+"?$expand=stats").Body).Is(update.status)
			}
		},
		"a change to a fixed property is refused": func(_ *testing.T, a *testbed.Tenant) {
			rest := oneOfEach(a)
			changed := strings.Replace(rest.Get("/jobs/work/tasks/t").Body, `"commandLine":"true"`, `"commandLine":"false"`, 1)
			rest.Do("PUT", "/jobs/work/tasks/t", changed).Refuses(400, "InvalidPropertyValue", "cannot change the property commandLine")
			rest.Do("PATCH", "/pools/p1", `{"targetDedicatedNodes": 3}`).Refuses(400, "InvalidPropertyValue", "targetDedicatedNodes")
			rest.Do("PATCH", "/pools/p1", `{"resizeTimeout": "PT900S", "colour": "red"}`).Refuses(400, "UnsupportedProperty", "colour")
		},
		"what has no meaning here passes only while it is empty": func(_ *testing.T, a *testbed.Tenant) {
			a.REST.Post("/pools", `{`+plainPool+`, "mountConfiguration": [{"nfsMountConfiguration": {}}]}`).
				Refuses(400, "UnsupportedProperty", "mountConfiguration", "resource files")
			a.REST.Post("/pools", `{`+plainPool+`, "startTask": {"commandLine": "true", "userIdentity": {"username": "ann"}}}`).
				Refuses(400, "UnsupportedProperty", "runs as the user").Has("values.0.value=startTask.userIdentity.username")
			a.REST.Post("/pools", `{`+plainPool+`, "certificateReferences": [], "colour": "red"}`).Refuses(400, "UnsupportedProperty", "colour")
			a.REST.Post("/pools", `{`+plainPool+`, "certificateReferences": [], "userAccounts": null, "targetNodeCommunicationMode": "Simplified",
				"networkConfiguration": {"subnetId": "net"}}`).Is(201)
			a.REST.Get("/pools/p2?$select=certificateReferences,networkConfiguration,targetNodeCommunicationMode").Is(200).
				Has("targetNodeCommunicationMode=simplified", "networkConfiguration.subnetId=net")
		},
	})
}
