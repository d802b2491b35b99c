package hostjson_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hostjson"
)

func asJSON(settings wire.HubSettings) string {
	text, _ := json.Marshal(settings)
	return string(text)
}

// outcome is a file's settings as JSON, or else its first fault.
func outcome(text string, profile wire.HubProfile) string {
	file, err := hostjson.Parse(text)
	if err != nil {
		return err.Error()
	}
	settings, problems := file.Settings(profile)
	if len(problems) > 0 {
		return file.Where(problems[0].Property()) + ": " + problems[0].Message.Value
	}
	return asJSON(settings)
}

func wantOutcomes(t *testing.T, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		if got := outcome(text, ""); !strings.Contains(got, want) {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestEveryLayoutAndWayOfSavingReadsAlike(t *testing.T) {
	const want = `{"profile":"azure_storage","partitionCount":8,"maxConcurrentActivityFunctions":3,"cacheEnabled":true}`
	const rest = `"maxConcurrentActivityFunctions": 3, "extendedSessionsEnabled": true`
	for _, text := range []string{
		`{"durableTask": {"partitionCount": 8, ` + rest + `}}`,
		`{"version": "2.0", "extensions": {"durableTask": {"partitionCount": 8, ` + rest + `}}}`,
		`{"version": "2.0", "extensions": {"durableTask": {"storageProvider": {"type": "azurestorage", "partitionCount": 8}, ` + rest + `}}}`,
		`{"durableTask": {"partitionCount": 2}, ` +
			`"extensions": {"durableTask": {"partitionCount": 1, "storageProvider": {"partitionCount": 8}, ` + rest + `}}}`,
		`{"DurableTask": {"PartitionCount": "8", "MAXCONCURRENTACTIVITYFUNCTIONS": " 3 ", "ExtendedSessionsEnabled": "True"}}`,
		"\uFEFF{ // a \"note\"\r\n\"url\": \"http://a/*b\", /* more */ \"durableTask\": {\"partitionCount\": 8.0, " + rest + ",},\r\n} // the end",
		`{"functionTimeout": null, ` +
			`"durableTask": {"hubName": "%Hub%", "partitionCount": 1, "partitionCount": 8, "maxEntityOperationBatchSize": "", ` + rest + `}}`,
	} {
		wantOutcomes(t, map[string]string{text: want})
	}
}

func TestAProfileReadsOnlyItsOwnSettings(t *testing.T) {
	const text = `{"extensions": {"durableTask": {"extendedSessionsEnabled": true, "extendedSessionIdleTimeoutInSeconds": -5,
		"storageProvider": {"type": "Netherite", "PartitionCount": 2, "InstanceCacheSizeMB": 64, "CacheOrchestrationCursors": false}}}}`
	for profile, want := range map[wire.HubProfile]string{
		"":                `{"profile":"netherite","partitionCount":2,"cacheSizeMB":64,"cacheOrchestrationCursors":false}`,
		wire.AzureStorage: `{"profile":"azure_storage","partitionCount":2,"cacheEnabled":true,"cacheIdleTimeout":"PT0S"}`,
		wire.MSSQL:        `{"profile":"mssql"}`,
	} {
		if got := outcome(text, profile); got != want {
			t.Errorf("profile %q: got %s, want %s", profile, got, want)
		}
	}
	got := outcome(`{"durableTask": {"partitionCount": "%Count%", "storageProvider": {"type": "azureManaged"}}}`, wire.MSSQL)
	if got != `{"profile":"mssql"}` {
		t.Errorf("values that are not used got in the way: %s", got)
	}
}

func TestAFunctionTimeoutIsATimeSpan(t *testing.T) {
	for span, want := range map[string]string{
		`"00:10:00"`: `"PT10M"`, `"1.02:03:04.5"`: `"P1DT2H3M4.5S"`, `"2:30"`: `"PT2H30M"`, `2`: `"P2D"`,
		`"-1"`: wire.Unlimited.String(), `-1`: wire.Unlimited.String(),
		`"10675199.02:48:05.4775807"`: wire.Unlimited.String(), `99999999`: wire.Unlimited.String(), `1e999`: "is not a time span",
		`"24:00:00"`: `"1.00:00:00" for 24 hours`, `"10m"`: "is not a time span", `"00:90:00"`: "is not a time span",
	} {
		wantOutcomes(t, map[string]string{fmt.Sprintf(`{"functionTimeout": %s}`, span): want})
	}
}

func TestAFaultIsToldWithItsLineAndCause(t *testing.T) {
	wantOutcomes(t, map[string]string{
		"{\n\"a\": 1\n\"b\": 2}":  "line 3, column 1: invalid character",
		"{\n'a': 1}":              "line 2, column 1",
		" \n":                     "it is empty",
		"[]":                      "one JSON object",
		"{\n\"extensions\": [1]}": "line 2, extensions: it must be an object",
		"{\"durableTask\": {\n\n\"PartitionCount\": \"%Count%\"}}":       `line 3, PartitionCount: "%Count%" stands for an app setting`,
		`{"durableTask": {"partitionCount": 1.000}}`:                     `"1.000" is not a whole number`,
		`{"durableTask": {"partitionCount": [4]}}`:                       `"[4]" is not a whole number`,
		`{"durableTask": {"partitionCount": 99999999999}}`:               "is out of range",
		`{"durableTask": {"extendedSessionsEnabled": "yes"}}`:            "neither true nor false",
		`{"durableTask": {"storageProvider": {"type": "azureManaged"}}}`: `line 1, type: "azureManaged" has no profile here`,
	})
}

func TestWhatIsRenderedReadsBackTheSame(t *testing.T) {
	for _, given := range []wire.HubSettings{
		{Profile: wire.AzureStorage, CacheEnabled: new(true), FunctionTimeout: new(wire.Duration(50*time.Hour + 1500*time.Millisecond))},
		{Profile: wire.Netherite, CacheCursors: new(false), FunctionTimeout: new(wire.Unlimited)},
		{Profile: wire.MSSQL},
	} {
		want := given.Effective(wire.Consumption)
		file, err := hostjson.Parse(hostjson.Render("orders", want))
		got, problems := file.Settings("")
		if got = got.Effective(wire.Premium); err != nil || problems != nil || asJSON(got) != asJSON(want) {
			t.Errorf("got %s, %v and %v, want %s", asJSON(got), problems, err, asJSON(want))
		}
	}
}
