//go:build (containers || vm) && linux

package testbed

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"debug/elf"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
)

const ociTypes = "application/vnd.oci.image."

// Registry serves images on loopback, without TLS. Those whose names begin with "private/" need its login.
type Registry struct {
	Server, User, Password string

	tb testing.TB
	// busybox is the layer that every image begins with.
	busybox []byte

	mu sync.Mutex
	// files are manifests and blobs, by the path of their URL.
	files map[string][]byte
	pulls map[string]int
	held  map[string]chan struct{}
}

// ImageConfig is what an image says about how it runs.
type ImageConfig struct {
	Entrypoint, Cmd, Env []string
	User, WorkingDir     string
}

// NewRegistry starts one, which ends with the test.
func NewRegistry(tb testing.TB) *Registry {
	tb.Helper()
	r := &Registry{
		User: "reader", Password: rand.Text(), tb: tb, busybox: busyboxLayer(tb),
		files: map[string][]byte{}, pulls: map[string]int{}, held: map[string]chan struct{}{},
	}
	server := httptest.NewServer(r)
	tb.Cleanup(server.Close)
	r.Server = server.Listener.Addr().String()
	return r
}

func busyboxLayer(tb testing.TB) []byte {
	tb.Helper()
	path, err := exec.LookPath("busybox")
	if err != nil {
		tb.Fatalf("install busybox-static: %v", err)
	}
	program, err := os.ReadFile(path)
	Must(tb, err)
	if file, err := elf.NewFile(bytes.NewReader(program)); err != nil || file.Section(".interp") != nil {
		tb.Fatalf("%s needs libraries; install busybox-static", path)
	}
	applets, err := exec.CommandContext(context.Background(), path, "--list").Output()
	Must(tb, err)
	return layer(tb, map[string]string{"bin/busybox": string(program)}, strings.Fields(strings.Replace(string(applets), "busybox\n", "", 1)))
}

func layer(tb testing.TB, files map[string]string, applets []string) []byte {
	tb.Helper()
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	for _, dir := range []string{"bin/", "etc/", "opt/"} {
		Must(tb, archive.WriteHeader(&tar.Header{Name: dir, Typeflag: tar.TypeDir, Mode: 0o755}))
	}
	for name, content := range files {
		Must(tb, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}))
		_, err := io.WriteString(archive, content)
		Must(tb, err)
	}
	for _, applet := range applets {
		Must(tb, archive.WriteHeader(&tar.Header{Name: "bin/" + applet, Typeflag: tar.TypeSymlink, Linkname: "busybox"}))
	}
	Must(tb, archive.Close())
	return buffer.Bytes()
}

// Add publishes an image of busybox, and gives its whole name. /etc/image holds the repository, and /opt/tool is a program on its PATH.
func (r *Registry) Add(repository string, config ImageConfig) string {
	r.tb.Helper()
	own := layer(r.tb, map[string]string{
		"etc/image": repository + "\n", "opt/tool": "#!/bin/sh\necho tool of " + repository + "\n", "bin/bash": "#!/bin/sh\nexec sh \"$@\"\n",
	}, nil)
	r.mu.Lock()
	defer r.mu.Unlock()
	blob := func(kind string, content []byte) map[string]any {
		r.files["/v2/"+repository+"/blobs/"+digest(content)] = content
		return map[string]any{"mediaType": ociTypes + kind, "digest": digest(content), "size": len(content)}
	}
	encode := func(value map[string]any) []byte {
		text, err := json.Marshal(value)
		Must(r.tb, err)
		return text
	}
	config.Env = append(config.Env, "PATH=/opt:/bin")
	description := encode(map[string]any{
		"architecture": runtime.GOARCH, "os": "linux", "config": config,
		"rootfs": map[string]any{"type": "layers", "diff_ids": []string{digest(r.busybox), digest(own)}},
	})
	manifest := encode(map[string]any{
		"schemaVersion": 2, "mediaType": ociTypes + "manifest.v1+json", "config": blob("config.v1+json", description),
		"layers": []any{blob("layer.v1.tar", r.busybox), blob("layer.v1.tar", own)},
	})
	for _, reference := range []string{"1", digest(manifest)} { // containerd asks again, by the digest.
		r.files["/v2/"+repository+"/manifests/"+reference] = manifest
	}
	return r.Server + "/" + repository + ":1"
}

func digest(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }

// Hold keeps the pulls of a repository waiting, until the function that it gives is called.
func (r *Registry) Hold(repository string) (release func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	gate := make(chan struct{})
	r.held[repository] = gate
	return sync.OnceFunc(func() { close(gate) })
}

// Pulls counts the requests for a repository's manifest that were allowed.
func (r *Registry) Pulls(repository string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pulls[repository]
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	path := request.URL.Path
	refuse := func(status int, code, message string) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, `{"errors": [{"code": %q, "message": %q}]}`, code, message)
	}
	user, password, _ := request.BasicAuth()
	if (path == "/v2/" || strings.HasPrefix(path, "/v2/private/")) && (user != r.User || password != r.Password) {
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		refuse(http.StatusUnauthorized, "UNAUTHORIZED", "authentication required")
		return
	}
	repository, _, isManifest := strings.Cut(strings.TrimPrefix(path, "/v2/"), "/manifests/")
	r.mu.Lock()
	content, gate := r.files[path], r.held[repository]
	if isManifest {
		r.pulls[repository]++
	}
	r.mu.Unlock()
	if gate != nil {
		select {
		case <-gate:
		case <-request.Context().Done():
		}
	}
	if content == nil && path != "/v2/" {
		refuse(http.StatusNotFound, "MANIFEST_UNKNOWN", "manifest unknown")
		return
	}
	if isManifest {
		w.Header().Set("Content-Type", ociTypes+"manifest.v1+json")
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(content)))
	_, _ = w.Write(content)
}
