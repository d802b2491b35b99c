package benchmark

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// step is one thing that a user does. In its texts, {new} is a name that no earlier round has used, {i} counts
// the turns of each, {5x} is five times the world's scale, and any other placeholder is what an earlier step kept.
type step struct {
	// name is empty if the step is not reported.
	name string
	do   func(*world)
	// uses lists the requests, gRPC methods and command lines in it, for the check that none is left out.
	uses []string
	// repeats is how many samples a round takes, if more than one.
	repeats int
	onAgent bool
}

func action(name string, do func(*world)) step { return step{name: name, do: do} }

// together measures steps as one.
func together(name string, steps ...step) step {
	all := action(name, func(w *world) {
		for _, s := range steps {
			s.do(w)
		}
	})
	for _, s := range steps {
		all.uses = append(all.uses, s.uses...)
	}
	return all
}

func unmeasured(steps ...step) step { return step{do: together("", steps...).do} }

// then counts more steps, usually a wait for its effect, as part of this one.
func (s step) then(more ...step) step { return together(s.name, append([]step{s}, more...)...) }

func (s step) named(name string) step {
	s.name = name
	return s
}

// repeated is for a quick step of a workload that changes nothing.
func (s step) repeated() step {
	s.repeats = 5
	return s
}

// each does the steps count times at 1x, and ten times as often at 10x.
func each(count int, steps ...step) step {
	turn := together("", steps...)
	return step{name: "each " + steps[0].name, uses: turn.uses, do: func(w *world) {
		for i := range count * w.scale {
			w.values["i"] = strconv.Itoa(i + 1)
			turn.do(w)
		}
	}}
}

var placeholder = regexp.MustCompile(`\{(\w+)\}`)

func (w *world) fill(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		name := strings.Trim(match, "{}")
		if count, err := strconv.Atoi(strings.TrimSuffix(name, "x")); err == nil {
			return strconv.Itoa(count * w.scale)
		}
		if w.values[name] == "" {
			w.b.Fatalf("no step has kept a value for %s in %q", match, text)
		}
		return w.values[name]
	})
}

// send takes "METHOD /path", and acts on the account "main".
func (w *world) send(request string, body []byte) (status int, reply []byte) {
	method, target, _ := strings.Cut(request, " ")
	address, err := url.Parse(w.found.Endpoint + strings.TrimPrefix(target, w.found.Endpoint))
	testbed.Must(w.b, err)
	query := address.Query()
	query.Set("api-version", wire.APIVersion)
	address.RawQuery = query.Encode()
	r, err := http.NewRequestWithContext(w.b.Context(), method, address.String(), bytes.NewReader(body))
	testbed.Must(w.b, err)
	credential := w.found.Token
	if strings.HasPrefix(target, wire.DashboardPath) {
		credential = w.values["pass"]
	}
	r.Header.Set("Authorization", "Bearer "+credential)
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set(wire.AccountHeader, "westeurope/main")
	response, err := http.DefaultClient.Do(r)
	testbed.Must(w.b, err)
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	testbed.Must(w.b, err)
	return response.StatusCode, reply
}

// fetch sends a body that is bytes as it is, text with its placeholders filled, and anything else as JSON.
func (w *world) fetch(request string, body any) []byte {
	var data []byte
	switch body := body.(type) {
	case nil:
	case []byte:
		data = body
	case string:
		data = []byte(w.fill(body))
	case func(*world) any:
		return w.fetch(request, body(w))
	default:
		data = []byte(testbed.JSON(w.b, body).Value)
	}
	status, reply := w.send(request, data)
	if status >= http.StatusMultipleChoices {
		w.b.Fatalf("%s got status %d: %.1000s", request, status, reply)
	}
	return reply
}

// get reads a list to its end.
func get(target string) step {
	return step{name: "GET " + target, uses: []string{"GET " + target}, do: func(w *world) {
		for next := w.fill(target); next != ""; {
			var page struct {
				Link string `json:"odata.nextLink"`
				View struct{ Next string }
			}
			_ = json.Unmarshal(w.fetch("GET "+next, nil), &page) // What is not a list has no next page.
			next = page.Link
			if page.View.Next != "" {
				next = w.fill(target) + "&after=" + url.QueryEscape(page.View.Next)
			}
		}
	}}
}

// call makes one request, with a body as fetch takes it.
func call(request string, body any) step {
	return step{name: request, uses: []string{request}, do: func(w *world) { w.fetch(w.fill(request), body) }}
}

// at prints what a JSON text has at a dotted path, such as "value.0.id".
func at(reply []byte, path string) string {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(reply))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // The value is then absent.
	for name := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		list, _ := value.([]any)
		value = object[name]
		if i, err := strconv.Atoi(name); err == nil && i < len(list) {
			value = list[i]
		}
	}
	return fmt.Sprint(value)
}

// keep makes a part of a reply the value of a placeholder.
func keep(name, target, path string) step {
	return action("", func(w *world) { w.values[name] = at(w.fetch("GET "+w.fill(target), nil), path) })
}

// until waits for a reply to have "path=value".
func until(target, condition string) step {
	return action("", func(w *world) {
		path, want, _ := strings.Cut(w.fill(condition), "=")
		w.await(w.fill(target+" has "+condition), func() bool {
			_, reply := w.send("GET "+w.fill(target), nil)
			return at(reply, path) == want
		})
	})
}

func untilGone(target string) step {
	return action("", func(w *world) {
		w.await(w.fill(target)+" is gone", func() bool {
			status, _ := w.send("GET "+w.fill(target), nil)
			return status == http.StatusNotFound
		})
	})
}

// remove deletes something, and waits until it is gone.
func remove(target string) step { return call("DELETE "+target, nil).then(untilGone(target)) }

func (w *world) run(line string) testbed.Result {
	return testbed.Start(w.b, w.site.Dir, nil, w.program, strings.Fields(w.fill(line))...).Wait()
}

// command runs batchhub, which must succeed.
func command(line string) step {
	return step{name: "batchhub " + line, uses: []string{"batchhub " + line}, do: func(w *world) {
		if result := w.run(line); result.ExitCode != 0 {
			w.b.Fatalf("batchhub %s exited with %d: %.1000s", line, result.ExitCode, result.Stderr)
		}
	}}
}
