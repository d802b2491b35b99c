package batch_test

import (
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// The simulation's part for a hub's managed workers. It stands in for the scale controller, which package hub simulates.

func (s *simulation) randomHub() wire.HubSpec {
	spec := hubSpec(onPool(s.poolFor("")), serving(pick(s, "program", "serve", "serve", "serve 2", "false")))
	spec.Workers.Min = s.number("least", 0, 2)
	if pick(s, "has workers", true, true, true, false) {
		return spec
	}
	return hubSpec(noWorkers)
}

func (s *simulation) operateOnHub() {
	hub, serial := s.hub()
	if serial == 0 {
		s.try(s.AddHub(accountID, s.randomHub(), "key"))
		return
	}
	switch operation := pick(s, "operation", "scale", "dismiss", "update", "scale", "complain", "delete"); {
	case hub.Deleting:
	case operation == "scale":
		s.ScaleWorkers(serial, s.number("workers", 0, 3), "The simulation asked.")
	case operation == "dismiss":
		s.dismissRetiring()
	case operation == "update":
		s.try(s.UpdateHub(accountID, s.randomHub()))
	case operation == "complain" && len(s.managedWorkers()) > 0:
		s.StopWorker(s.managedWorkers()[0].Run, "It never connected.")
	case operation == "delete":
		s.try(s.DeleteHub(theHub))
	}
}

func (s *simulation) checkHub() {
	hub, _ := s.hub()
	known, staying := map[int64]wire.ManagedWorker{}, 0
	for _, worker := range s.managedWorkers() {
		known[worker.Run] = worker
		if !worker.Retiring {
			staying++
		}
	}
	if spec := hub.Workers; staying > hub.Fleet.Target || spec != nil && !hub.Deleting && (hub.Fleet.Target < spec.Min || hub.Fleet.Target > spec.Max) {
		s.t.Fatalf("%d workers stay, with a target of %d and the bounds %+v", staying, hub.Fleet.Target, spec)
	}
	for _, r := range s.workerProcesses() {
		switch worker, found := known[r.ID]; {
		case !s.upToDate(r.Node) || worker.Retiring:
		case !found:
			s.t.Fatalf("%s runs within reach, and its hub does not know", r.task())
		case r.variable("AZ_BATCH_POOL_ID") != hub.Workers.PoolID || strings.Join(r.Args, " ") != hub.Workers.CommandLine:
			s.t.Fatalf("%s is out of date, and not retiring", r.task())
		case get(s.Node(poolID(hub.Workers.PoolID), r.Node)).State == wire.NodeLeavingPool:
			s.t.Fatalf("%s holds up a node that is leaving, and is not retiring", r.task())
		}
	}
}

// scaleHubToZero leaves the slots to the tasks, as a hub without work does.
func (s *simulation) scaleHubToZero() {
	if hub, serial := s.hub(); serial != 0 && !hub.Deleting {
		s.try(s.UpdateHub(accountID, hubSpec(onPool(simulatedPools[0]))))
		s.scaleWorkers(0)
		s.dismissRetiring()
	}
}

// checkHubCanWork checks that a hub gets its workers. It needs a healthy pool with free slots.
func (s *simulation) checkHubCanWork() {
	if _, serial := s.hub(); serial == 0 {
		return
	}
	s.scaleWorkers(3)
	s.pass(time.Minute)
	s.check(nil)
	s.equal("workers", len(s.workerProcesses()), 3)
	s.updateHub(noWorkers)
	s.dismissRetiring()
	s.sync()
	s.equal("the job of a hub without workers", s.workerScale().Job, "")
}
