//go:build clients

package testbed

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSeaweedFSChecksSignaturesAndStaysOnLoopback(t *testing.T) {
	t.Parallel()
	s := SeaweedFS(t)
	stranger := &S3Service{Endpoint: s.Endpoint, Bucket: s.Bucket, AccessKey: s.AccessKey, SecretKey: "wrong"}
	_, _, err := stranger.request(t, http.MethodGet, "/ready", "", nil, "")
	Contains(t, fmt.Sprint(err), "SignatureDoesNotMatch")

	process := fmt.Sprint("/proc/", s.server.PID())
	if _, err := os.Stat(process); err != nil {
		return // Only Linux lists a process's sockets this way.
	}
	sockets := map[string]bool{}
	descriptors, _ := filepath.Glob(process + "/fd/*")
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor)
		sockets[target] = true
	}
	const loopback = "0100007F:" // It is 127.0.0.1, as /proc writes it.
	seen := 0
	for _, table := range []string{"tcp", "tcp6", "udp", "udp6"} {
		text, _ := os.ReadFile(process + "/net/" + table)
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); len(fields) > 9 && sockets["socket:["+fields[9]+"]"] {
				seen++
				if !strings.HasPrefix(fields[1], loopback) {
					t.Errorf("SeaweedFS has a %s socket at %s", table, fields[1])
				}
			}
		}
	}
	if seen == 0 {
		t.Error("found none of its sockets")
	}
}
