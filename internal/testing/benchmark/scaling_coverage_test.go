package benchmark

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const (
	alwaysRefused = "It is always refused, and reads no state."
	onlyPeople    = "It reads only the named tokens, whose number is bounded."
	onlyMachines  = "It reads only the joined machines, whose number is bounded, and the nodes that fit on them."
	noEngine      = "It reaches no engine."
)

// exempt lists the routes, methods and commands that have no step of their own, each with the reason.
var exempt = map[string]string{
	"GET /admin/v1/agent":      "It is the agent's stream, whose cost is in every step that runs a task or boots a node.",
	"GET /admin/v1/program":    "It sends the program's file, and reads no state.",
	"GET /admin/v1/runs/{run}": "It is one lookup by a number that only an agent knows.",

	"GET /admin/v1/runs/{run}/inputs": "Only an agent knows the number. Its cost is in the run of the workload \"pipeline\".",

	"POST /admin/v1/tokens":           onlyPeople,
	"GET /admin/v1/tokens":            onlyPeople,
	"DELETE /admin/v1/tokens/{token}": onlyPeople,
	"batchhub token create":           onlyPeople,
	"batchhub token list":             onlyPeople,
	"batchhub token revoke":           onlyPeople,
	"batchhub whoami":                 onlyPeople,
	"GET /admin/v1/principal":         onlyPeople,

	"POST /admin/v1/machines":                   onlyMachines,
	"PUT /admin/v1/machine":                     onlyMachines,
	"GET /admin/v1/machines":                    onlyMachines,
	"POST /admin/v1/machines/{machine}/drain":   onlyMachines,
	"DELETE /admin/v1/machines/{machine}/drain": onlyMachines,
	"DELETE /admin/v1/machines/{machine}":       onlyMachines,
	"batchhub join":                             onlyMachines,
	"batchhub machine list":                     onlyMachines,
	"batchhub machine drain":                    onlyMachines,
	"batchhub machine resume":                   onlyMachines,
	"batchhub machine remove":                   onlyMachines,

	"POST /certificates":                                    alwaysRefused,
	"GET /certificates":                                     alwaysRefused,
	"POST /pools/{pool}/nodes/{node}/users":                 alwaysRefused,
	"PUT /pools/{pool}/nodes/{node}/users/{user}":           alwaysRefused,
	"DELETE /pools/{pool}/nodes/{node}/users/{user}":        alwaysRefused,
	"GET /pools/{pool}/nodes/{node}/remoteloginsettings":    alwaysRefused,
	"GET /pools/{pool}/nodes/{node}/rdp":                    alwaysRefused,
	"GET /pools/{pool}/nodes/{node}/extensions":             alwaysRefused,
	"GET /pools/{pool}/nodes/{node}/extensions/{extension}": alwaysRefused,

	"gRPC DeleteTaskHub": alwaysRefused,

	"batchhub agent":      "The engine starts it, in every world that has a node.",
	"batchhub completion": noEngine,
	"batchhub help":       noEngine,
	"batchhub install":    noEngine,
	"batchhub service":    noEngine,
}

func allMethods() (methods []string) {
	for _, method := range dt.TaskHubSidecarService_ServiceDesc.Methods {
		methods = append(methods, "gRPC "+method.MethodName)
	}
	for _, stream := range dt.TaskHubSidecarService_ServiceDesc.Streams {
		methods = append(methods, "gRPC "+stream.StreamName)
	}
	return methods
}

// commandsUnder reads them from the program's help.
func commandsUnder(t *testing.T, line string) (commands []string) {
	if exempt[line] != "" {
		return []string{line}
	}
	help := testbed.Start(t, t.TempDir(), nil, testbed.Binary(t), append(strings.Fields(line)[1:], "--help")...).Succeeds()
	_, list, isGroup := strings.Cut(help, "Available Commands:\n")
	if !isGroup {
		return []string{line}
	}
	list, _, _ = strings.Cut(list, "\n\n")
	for entry := range strings.Lines(list) {
		commands = append(commands, commandsUnder(t, line+" "+strings.Fields(entry)[0])...)
	}
	return commands
}

func TestScalingMeasuresEveryRouteMethodAndCommand(t *testing.T) {
	routes, mux := server.Routes(), http.NewServeMux()
	for _, route := range routes {
		mux.Handle(route, http.NotFoundHandler())
	}
	var measured []string
	for _, s := range scenarios() {
		for _, step := range s.steps {
			for _, use := range step.uses {
				if method, target, _ := strings.Cut(use, " "); strings.HasPrefix(target, "/") {
					path, _, _ := strings.Cut(target, "?")
					_, use = mux.Handler(httptest.NewRequestWithContext(t.Context(), method, path, nil))
				}
				if step.name != "" {
					measured = append(measured, use)
				}
			}
		}
	}
	all := slices.Concat(routes, allMethods(), commandsUnder(t, "batchhub"))
	for _, name := range all {
		isMeasured := slices.ContainsFunc(measured, func(use string) bool { return strings.HasPrefix(use+" ", name+" ") })
		if !isMeasured && exempt[name] == "" {
			t.Errorf("BenchmarkScaling does not measure %s. Give it a step, or a reason to have none.", name)
		}
	}
	for name := range exempt {
		if !slices.Contains(all, name) {
			t.Errorf("%s is exempt, and does not exist", name)
		}
	}
}
