package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// drillReport is what "drill --json" prints. Scripts read it, so fields are only ever added.
type drillReport struct {
	Kind     wire.FaultKind  `json:"kind"`
	Location string          `json:"location"`
	Zone     string          `json:"zone,omitempty"`
	Mode     wire.Impairment `json:"mode"`
	Began    time.Time       `json:"began"`
	Passed   bool            `json:"passed"`
	Misses   []string        `json:"misses"`
	// RecoveryTime is null if the work did not recover, and RecoveryPoint if a standby did not take over.
	RecoveryTime   *seconds `json:"recovery_time_seconds"`
	RecoveryPoint  *seconds `json:"recovery_point_seconds"`
	RTO            *seconds `json:"rto_seconds,omitempty"`
	RPO            *seconds `json:"rpo_seconds,omitempty"`
	Requeued       int      `json:"requeued_tasks"`
	Duplicates     int      `json:"duplicate_tasks"`
	DuplicateNames []string `json:"duplicate_task_names,omitempty"`
	Lost           int      `json:"lost_tasks"`
	LostNames      []string `json:"lost_task_names,omitempty"`
	// Active gives each failover's side after the drill.
	Active map[string]wire.Side `json:"active,omitempty"`
	Notes  []string             `json:"notes,omitempty"`
}

func (r *drillReport) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *drillReport) addLost(task string) {
	r.Lost++
	r.LostNames = append(r.LostNames, task)
}

// recordVerdict compares the figures with the objectives, and sets Misses and Passed.
func (r *drillReport) recordVerdict(timeout time.Duration) error {
	r.Misses = []string{}
	if r.RecoveryTime == nil {
		r.Misses = append(r.Misses, fmt.Sprintf("the work had not recovered after %s", timeout))
	} else if r.RTO != nil && *r.RecoveryTime > *r.RTO {
		r.Misses = append(r.Misses, fmt.Sprintf("the recovery time of %s is over --rto %s", r.RecoveryTime, r.RTO))
	}
	if r.RecoveryPoint != nil && r.RPO != nil && *r.RecoveryPoint > *r.RPO {
		r.Misses = append(r.Misses, fmt.Sprintf("the recovery point of %s is over --rpo %s", r.RecoveryPoint, r.RPO))
	}
	r.Passed = len(r.Misses) == 0
	if r.Passed {
		return nil
	}
	return errors.New("the drill failed: " + strings.Join(r.Misses, ", and "))
}

func (r *drillReport) String() string {
	var text strings.Builder
	where := "region " + r.Location
	if r.Zone != "" {
		where = "zone " + r.Zone + " of " + r.Location
	}
	fmt.Fprintf(&text, "Drill: %s of %s\n", r.Mode, where)
	table := newTable(&text)
	fmt.Fprintf(table, "  Recovery time\t%s\n", describeAgainstObjective(r.RecoveryTime, r.RTO))
	fmt.Fprintf(table, "  Recovery point\t%s\n", describeAgainstObjective(r.RecoveryPoint, r.RPO))
	fmt.Fprintf(table, "  Requeued\t%s\n", wire.Count(r.Requeued, "task"))
	fmt.Fprintf(table, "  Duplicated\t%s\n", countAndNames(r.Duplicates, r.DuplicateNames))
	fmt.Fprintf(table, "  Lost\t%s\n", countAndNames(r.Lost, r.LostNames))
	_ = table.Flush() // A Builder takes every write.
	for _, note := range r.Notes {
		fmt.Fprintln(&text, note)
	}
	return text.String()
}

func describeAgainstObjective(measured, objective *seconds) string {
	switch {
	case measured == nil:
		return "no recovery"
	case objective == nil:
		return measured.String()
	case *measured > *objective:
		return fmt.Sprintf("%s, which misses the objective of %s", measured, objective)
	}
	return fmt.Sprintf("%s, within the objective of %s", measured, objective)
}
