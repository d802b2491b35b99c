//go:build vm

package vm

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const (
	baseImage     = "localhost/base:1"
	batchhubImage = "localhost/batchhub:1"
)

// builder builds the shipped Dockerfile on a base of busybox, and pulls nothing.
type builder struct {
	*testbed.Podman
	t *testing.T
	// dir is open to Podman's user, which the repository may not be.
	dir string
}

func newBuilder(t *testing.T) *builder {
	t.Helper()
	b := &builder{Podman: testbed.NewPodman(t), t: t, dir: t.TempDir()}
	b.shell(`mkdir -p base/bin base/etc/ssl/certs source
		mkdir -m 1777 base/tmp
		cp "$(command -v busybox)" base/bin
		for name in $(busybox --list | grep -vx busybox); do ln -s busybox "base/bin/$name"; done
		cp "$2" base/etc/ssl/certs/ca-certificates.crt
		echo root:x:0:0::/:/bin/sh >base/etc/passwd
		echo root:x:0: >base/etc/group
		tar -C base --owner=0 --group=0 -cf base.tar .
		tar -C "$1" --exclude=./.build --exclude=./.git -c . | tar -C source -x`, testbed.Root(), testbed.NewAuthority(t).File)
	b.importBase(baseImage, "PATH=/usr/local/bin:/bin")
	return b
}

func (b *builder) shell(script string, args ...string) {
	b.t.Helper()
	testbed.Start(b.t, b.dir, nil, "sh", append([]string{"-ec", script, "sh"}, args...)...).Succeeds()
	b.Share(b.dir)
}

func (b *builder) importBase(name string, variables ...string) {
	b.t.Helper()
	args := []string{"import", "--quiet"}
	for _, variable := range variables {
		args = append(args, "--change", "ENV "+variable)
	}
	b.Run(append(args, filepath.Join(b.dir, "base.tar"), name)...)
}

func (b *builder) build(flags ...string) {
	b.t.Helper()
	b.Run(append([]string{
		"build", filepath.Join(b.dir, "source"), "--tag", batchhubImage, "--build-arg", "BASE_IMAGE=" + baseImage,
		"--pull-never", "--layers=false", "--network=host",
	}, flags...)...)
}

// imageArchive builds batchhubImage with the tests' program in place of the stage that compiles, and saves it to a file.
func imageArchive(t *testing.T) string {
	t.Helper()
	b := newBuilder(t)
	b.shell(`install "$1" base/batchhub`, testbed.Binary(t))
	b.build("--build-arg", "GO_IMAGE="+baseImage, "--build-context", "build="+filepath.Join(b.dir, "base"))
	archive := filepath.Join(b.dir, "image.tar")
	b.Run("save", "--quiet", "--output", archive, batchhubImage)
	return archive
}

// It needs no guest, but compiles the program from nothing, which takes too long for CI.
func TestTheDockerfileBuildsAnImageThatRunsAnEngineWithoutRoot(t *testing.T) {
	b := newBuilder(t)
	goEnv := strings.Split(testbed.Start(t, testbed.Root(), nil, "go", "env", "GOROOT", "GOMODCACHE").Succeeds(), "\n")
	modules := httptest.NewServer(http.FileServerFS(os.DirFS(filepath.Join(goEnv[1], "cache", "download"))))
	defer modules.Close()
	b.shell(`cp -RL "$1" go`, goEnv[0])
	b.importBase("localhost/go:1", "PATH=/toolchain/bin:/bin", "GOPROXY="+modules.URL, "GOSUMDB=off", "GOTOOLCHAIN=local")
	b.build("--build-arg", "GO_IMAGE=localhost/go:1", "--volume", filepath.Join(b.dir, "go")+":/toolchain:ro")

	testbed.Contains(t, b.Run("run", "--rm", "--network=none", batchhubImage, "--version"), version.Number)
	testbed.Contains(t, b.Run("run", "--rm", "--network=none", "--entrypoint=sh", batchhubImage, "-ec",
		`test -s /etc/ssl/certs/public-authorities.pem; batchhub start; batchhub status; echo "as $(id -un) $(id -u)"`), "as batchhub 65532")
}
