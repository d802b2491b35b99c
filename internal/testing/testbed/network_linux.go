package testbed

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"
)

// NetworkAddress is that of the test itself on a Network. It is from a range that is set aside for documentation.
const NetworkAddress = "192.0.2.1"

// Network is a bridge that joins hosts to the test. Make it only InNamespaces, with a network of the test's own.
type Network struct {
	tb    testing.TB
	hosts int
}

// Host is a network namespace, with one link to its Network.
type Host struct {
	tb      testing.TB
	holder  *Process
	Address string
}

// NewNetwork needs ip, nsenter, unshare and nft on PATH.
func NewNetwork(tb testing.TB) *Network {
	tb.Helper()
	shell(tb, "ip link set lo up; ip link add lan type bridge; ip address add "+NetworkAddress+"/24 dev lan; ip link set lan up")
	return &Network{tb: tb}
}

func shell(tb testing.TB, script string, before ...string) {
	tb.Helper()
	command := slices.Concat(before, []string{"sh", "-ec", "PATH=$PATH:/usr/sbin:/sbin; " + script})
	Start(tb, "/", nil, command[0], command[1:]...).Succeeds()
}

// AddHost makes a host, which lasts until the test ends.
func (n *Network) AddHost() *Host {
	n.tb.Helper()
	n.hosts++
	h := &Host{tb: n.tb, holder: Start(n.tb, "/", nil, "unshare", "--net", "sleep", "infinity"), Address: fmt.Sprint("192.0.2.", 1+n.hosts)}
	own, _ := os.Readlink("/proc/self/ns/net")
	Eventually(n.tb, "the host has a network of its own", func() bool {
		its, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", h.holder.PID()))
		return err == nil && its != own
	})
	shell(n.tb, fmt.Sprintf("ip link add port%[1]d type veth peer name eth0 netns %d; ip link set port%[1]d master lan up", n.hosts, h.holder.PID()))
	shell(n.tb, "ip link set lo up; ip address add "+h.Address+"/24 dev eth0; ip link set eth0 up", h.Enter()...)
	return h
}

// Enter is the start of a command line that runs the rest on the host.
func (h *Host) Enter() []string {
	return []string{"nsenter", "--net", "--target", strconv.Itoa(h.holder.PID())}
}

// Cut has nftables drop every packet to and from the host, so that neither side of a connection is told.
func (h *Host) Cut() {
	h.tb.Helper()
	shell(h.tb, `nft add table inet cut; for hook in input output; do
		nft add chain inet cut $hook "{ type filter hook $hook priority 0; policy drop; }"; done`, h.Enter()...)
}

// Mend undoes Cut.
func (h *Host) Mend() {
	h.tb.Helper()
	shell(h.tb, "nft delete table inet cut", h.Enter()...)
}
