package adminapi

import (
	"net/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
)

func (a api) joinMachine(r *http.Request) (any, error) {
	var join wire.MachineJoin
	if err := httpjson.Read(r, wire.BodyLimit, &join); err != nil {
		return nil, err
	}
	return nil, rules(a.Engine).Do(r.Context(), func(s operations) error { return s.JoinMachine(bearerOf(r), join) })
}

// checkIn does not wait for a commit. A machine repeats it before each connection, and must be able to reconnect while the disk is full.
func (a api) checkIn(r *http.Request) (any, error) {
	var checkIn wire.MachineCheckIn
	if err := httpjson.Read(r, wire.BodyLimit, &checkIn); err != nil {
		return nil, err
	}
	program, err := a.Program.Checksum()
	if err != nil {
		return nil, err
	}
	welcome := wire.MachineWelcome{EngineID: a.Info.ID, Program: program}
	_ = rules(a.Engine).Watch(func(s operations) { welcome.Machine, err = s.CheckIn(hostOf(r), checkIn) })
	return welcome, err
}

func (a api) listMachines(r *http.Request) (any, error) {
	return engine.Get(r.Context(), rules(a.Engine), func(s operations) (wire.List[wire.JoinedMachine], error) {
		return wire.List[wire.JoinedMachine]{Value: s.Machines()}, nil
	})
}

// drainMachine begins a drain with POST, and undoes it with DELETE.
func (a api) drainMachine(r *http.Request) (any, error) {
	drained := r.Method == http.MethodPost
	return nil, rules(a.Engine).Do(r.Context(), func(s operations) error { return s.DrainMachine(r.PathValue("machine"), drained) })
}

func (a api) removeMachine(r *http.Request) (any, error) {
	return nil, rules(a.Engine).Do(r.Context(), func(s operations) error { return s.RemoveMachine(r.PathValue("machine")) })
}
