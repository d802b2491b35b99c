package batch

import (
	"crypto/hmac"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

const (
	// maxMachines bounds what placement walks. More machines are the work of a cluster.
	maxMachines = 256
	// leastSecretSize keeps a machine from picking a credential that could be guessed.
	leastSecretSize = 26
)

// JoinScope checks a join token, and gives the location of its region.
func (s *State) JoinScope(token string) (string, error) {
	location := wire.RegionOfJoinToken(token)
	if r := s.regions[location]; r != nil && r.Spec.Machines != nil && hmac.Equal([]byte(token), []byte(r.Spec.Machines.JoinToken)) {
		return location, nil
	}
	return "", wire.Errorf(wire.AuthenticationFailed,
		"This is not the join token of a region of this engine. Use the present join_token of a batchhub_region that has machines = {}.")
}

// keepJoinToken gives a region's new declaration the join token that it had, unless it asks for another.
func keepJoinToken(next, last *wire.Machines) {
	if next != nil && last != nil && next.JoinTokenVersion == last.JoinTokenVersion {
		next.JoinToken = last.JoinToken
	}
}

// JoinMachine adds a machine to the region of a join token.
func (s *State) JoinMachine(joinToken string, join wire.MachineJoin) error {
	location, err := s.JoinScope(joinToken)
	if err != nil {
		return err
	}
	m := &machine{Location: location, Offer: join.MachineOffer, Digest: tokenDigest(join.Token), Joined: s.now}
	problems := slices.Concat(validate.MachineOffer(m.Offer, s.config.Platform), validate.NormalizeMachineZone(&m.Offer.Zone, s.regionOfMachine(m)))
	switch secret, prefixed := strings.CutPrefix(join.Token, wire.MachineTokenPrefix); {
	case len(problems) > 0:
		return problems.First()
	case !prefixed || len(secret) < leastSecretSize:
		return wire.Errorf(wire.InvalidPropertyValue, "A machine's credential is %q and at least %d random characters.",
			wire.MachineTokenPrefix, leastSecretSize).About("token")
	case s.machines[m.Digest] != nil:
		return nil // The reply to its first call was lost.
	case len(s.machines) >= maxMachines:
		return wire.Errorf(wire.OperationInvalidForCurrentState,
			"This engine has its limit of %d machines. Remove some with \"batchhub machine remove\", or use Nomad or Kubernetes.", maxMachines)
	}
	m.Serial = s.nextSerial()
	m.ID, m.Offer.Name = machineID(m.Serial), s.freeMachineName(m.Offer.Name, m)
	s.linkMachine(m)
	s.save(m)
	return nil
}

// freeMachineName adds a number to a name that another machine has. The machine keeps the one that it got so.
func (s *State) freeMachineName(wanted string, m *machine) string {
	name := wanted
	for number := 2; ; number++ {
		if other, _ := s.machine(name); other == nil || other == m {
			return name
		}
		name = fmt.Sprint(wanted, "-", number)
	}
}

// machineScope checks a machine's credential, which opens the files of the accounts whose nodes it has.
func (s *State) machineScope(token string) (NodeGrant, error) {
	m := s.machines[tokenDigest(token)]
	if m == nil {
		return NodeGrant{}, wire.Errorf(wire.AuthenticationFailed,
			"This is not the credential of a machine of this engine. If the machine was removed, it has to join again with the region's join token.")
	}
	grant := NodeGrant{Host: m.ID, Machine: m.Offer.Name}
	for _, n := range m.agent.nodes {
		grant.add(n.pool.account)
	}
	return grant, nil
}

// CheckIn takes what a machine now offers and intends.
func (s *State) CheckIn(host string, checkIn wire.MachineCheckIn) (wire.JoinedMachine, error) {
	m, err := s.machine(host)
	if err != nil {
		return wire.JoinedMachine{}, err
	}
	if s.online(m) && m.agent.session != checkIn.Session {
		return wire.JoinedMachine{}, wire.Errorf(wire.MachineConnected,
			"Machine %s is still connected, from %s. That ends by itself after a crash. If this is a copy of that machine, join with a new --dir.",
			m.Offer.Name, m.Address).With(wire.Heartbeats, strconv.Itoa(m.heartbeats))
	}
	if err := s.takeOffer(m, checkIn.MachineOffer); err != nil {
		return wire.JoinedMachine{}, err
	}
	if checkIn.Leaving || checkIn.Left {
		m.leavingSession = checkIn.Session
	}
	if checkIn.Left {
		s.dropNodes(inOrder(m.agent.nodes))
	}
	if checkIn.CanUpgrade {
		m.upgradingSession = checkIn.Session
		s.markIfUpgrading(m)
	}
	s.machineChanged(m)
	return s.machineView(m), nil
}

// takeOffer drops the nodes that a changed offer no longer holds. An offer changes only with the agent, so they run nothing.
func (s *State) takeOffer(m *machine, offer wire.MachineOffer) error {
	problems := validate.MachineOffer(offer, s.config.Platform)
	if strings.EqualFold(offer.Zone, m.Offer.Zone) {
		offer.Zone = m.Offer.Zone // Its nodes stay even if the region has withdrawn the zone.
	} else {
		problems = append(problems, validate.NormalizeMachineZone(&offer.Zone, s.regionOfMachine(m))...)
	}
	if len(problems) > 0 {
		return problems.First()
	}
	offer.Name = s.freeMachineName(offer.Name, m)
	if offer == m.Offer {
		return nil
	}
	shrank := offer.Cores < m.Offer.Cores || offer.Memory < m.Offer.Memory || offer.GPUs < m.Offer.GPUs
	m.Offer = offer
	s.save(m)
	for _, n := range slices.Backward(inOrder(m.agent.nodes)) {
		if free := s.freeOn(m); n.Zone != offer.Zone || shrank && (free.Cores < 0 || free.Memory < 0 || free.GPUs < 0) {
			s.dropNodes([]*node{n})
		}
	}
	return nil
}

// markIfUpgrading has a connected agent that asked for it replaced once it is idle.
func (s *State) markIfUpgrading(m *machine) {
	if m.agent.session != "" && m.agent.session == m.upgradingSession && m.agent.session != m.agent.dismissed {
		s.outdatedAgents[m.ID] = m.agent
	}
}
