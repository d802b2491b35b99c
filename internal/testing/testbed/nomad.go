//go:build browser || cluster || vm

package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hashicorp/nomad/api"
)

// nomadCommon keeps Nomad on loopback: by default it checks for updates, looks for Consul and probes cloud metadata addresses.
const nomadCommon = `
name                 = %q
datacenter           = %q
data_dir             = %q
log_level            = "warn"
bind_addr            = "127.0.0.1"
disable_update_check = true
advertise {
  http = "127.0.0.1"
  rpc  = "127.0.0.1"
  serf = "127.0.0.1"
}
ports {
  http = %d
  rpc  = %d
  serf = %d
}
consul {
  auto_advertise   = false
  server_auto_join = false
  client_auto_join = false
}
`

const nomadServer = `
server {
  enabled          = true
  bootstrap_expect = 1
}
`

const nomadClient = `
client {
  enabled           = true
  node_pool         = %q
  servers           = ["127.0.0.1:%d"]
  network_interface = "lo"
  cpu_total_compute = 16000
  memory_total_mb   = 65536
  options = {
    "fingerprint.allowlist" = "arch,cgroup,cpu,host,memory,network,nomad,signal,storage"
    "driver.allowlist"      = "raw_exec"
  }
}
plugin "raw_exec" {
  config {
    enabled = true
  }
}
`

// NomadCluster is a server, and a client in each datacenter.
type NomadCluster struct {
	*api.Client
	Address string

	tb  testing.TB
	dir string
	// agents holds each by its name, which for a client of Nomad is its datacenter.
	agents map[string]*Process
}

// Nomad starts a private cluster, which ends with the test, as does all that it runs.
func Nomad(tb testing.TB, datacenters ...string) *NomadCluster {
	tb.Helper()
	c := newNomadCluster(tb)
	http, rpc := FreePort(tb), FreePort(tb)
	c.start("server", datacenters[0], nomadServer, http, rpc)
	for _, datacenter := range datacenters {
		c.start(datacenter, datacenter, fmt.Sprintf(nomadClient, api.NodePoolDefault, rpc), FreePort(tb), FreePort(tb))
	}
	c.Address = fmt.Sprint("http://127.0.0.1:", http)
	var err error
	c.Client, err = api.NewClient(&api.Config{Address: c.Address})
	Must(tb, err)
	c.awaitClients(len(datacenters))
	return c
}

func newNomadCluster(tb testing.TB) *NomadCluster {
	tb.Helper()
	dir, err := os.MkdirTemp("", "nomad") // Its path must be short enough for sockets.
	Must(tb, err)
	leftover{Folder: dir}.register(tb)
	c := &NomadCluster{tb: tb, dir: dir, agents: map[string]*Process{}}
	tb.Cleanup(func() {
		c.killAllocations("")
		unmountUnder(dir)
		Must(tb, os.RemoveAll(dir))
	})
	return c
}

// start runs an agent with nomadCommon and the settings of its role.
func (c *NomadCluster) start(name, datacenter, role string, http, rpc int) {
	c.tb.Helper()
	program, err := exec.LookPath("nomad")
	Must(c.tb, err)
	config := filepath.Join(c.dir, name+".hcl")
	text := fmt.Sprintf(nomadCommon, name, datacenter, filepath.Join(c.dir, name, "data"), http, rpc, FreePort(c.tb)) + role
	Must(c.tb, os.WriteFile(config, []byte(text), 0o600))
	c.agents[name] = Start(c.tb, c.dir, []string{"CHECKPOINT_DISABLE=1"}, program, "agent", "-config", config)
}

// await is Eventually, which fails at once if an agent ends.
func (c *NomadCluster) await(what string, holds func() bool) {
	c.tb.Helper()
	Eventually(c.tb, what, func() bool {
		for _, agent := range c.agents {
			if agent.Ended() {
				c.tb.Fatalf("Nomad has ended:\n%s", agent.Output())
			}
		}
		return holds()
	})
}

func (c *NomadCluster) awaitClients(count int) {
	c.tb.Helper()
	c.await("Nomad's clients are ready", func() bool {
		nodes, _, _ := c.Nodes().List(nil)
		ready := 0
		for _, node := range nodes {
			if driver := node.Drivers["raw_exec"]; node.Status == api.NodeStatusReady && driver != nil && driver.Healthy {
				ready++
			}
		}
		return ready == count
	})
}

// JobIDs lists the cluster's jobs.
func (c *NomadCluster) JobIDs() (ids []string) {
	c.tb.Helper()
	jobs, _, err := c.Jobs().List(nil)
	Must(c.tb, err)
	for _, job := range jobs {
		ids = append(ids, job.ID)
	}
	return ids
}

// KillDatacenter kills a client and all that it runs, as a power cut would.
func (c *NomadCluster) KillDatacenter(datacenter string) {
	c.tb.Helper()
	c.agents[datacenter].Signal(syscall.SIGKILL)
	c.killAllocations(datacenter)
}

// killAllocations finds a client's descendants by the folder of this cluster that they name, since they outlive it on purpose.
func (c *NomadCluster) killAllocations(datacenter string) {
	c.tb.Helper()
	Eventually(c.tb, "Nomad's allocations are dead", func() bool {
		pids := processesNaming(filepath.Join(c.dir, datacenter) + "/")
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may have ended since.
		}
		return len(pids) == 0
	})
}

func processesNaming(folder string) (pids []int) {
	for _, p := range listProcesses() {
		workingDir, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", p.pid)) // It may have ended.
		if strings.Contains(strings.Join(slices.Concat(p.args, p.environment), " ")+workingDir+"/", folder) {
			pids = append(pids, p.pid)
		}
	}
	return pids
}
