package wire

import (
	"strconv"
	"strings"
	"time"
)

// Seconds is a sum of durations, which may pass the 292 years that a Duration holds.
type Seconds float64

// Add adds a duration.
func (s *Seconds) Add(d Duration) {
	*s += Seconds(time.Duration(d).Seconds())
}

// MarshalText gives the ISO 8601 form.
func (s Seconds) MarshalText() ([]byte, error) {
	return []byte("PT" + strconv.FormatFloat(float64(s), 'f', 3, 64) + "S"), nil
}

// UnmarshalText reads what MarshalText has written.
func (s *Seconds) UnmarshalText(text []byte) error {
	number, err := strconv.ParseFloat(strings.TrimSuffix(strings.TrimPrefix(string(text), "PT"), "S"), 64)
	*s = Seconds(number)
	return err
}

// JobStats adds up the tasks of a job, of a schedule or of an account.
type JobStats struct {
	URL               string    `json:"url"`
	StartTime         time.Time `json:"startTime"`
	LastUpdateTime    time.Time `json:"lastUpdateTime"`
	UserCPUTime       Seconds   `json:"userCPUTime"`
	KernelCPUTime     Seconds   `json:"kernelCPUTime"`
	WallClockTime     Seconds   `json:"wallClockTime"`
	WaitTime          Seconds   `json:"waitTime"`
	ReadIOps          int64     `json:"readIOps"`
	WriteIOps         int64     `json:"writeIOps"`
	ReadIOGiB         float64   `json:"readIOGiB"`
	WriteIOGiB        float64   `json:"writeIOGiB"`
	NumSucceededTasks int       `json:"numSucceededTasks"`
	NumFailedTasks    int       `json:"numFailedTasks"`
	NumTaskRetries    int       `json:"numTaskRetries"`
}

// Add counts a task that has its Stats.
func (s *JobStats) Add(task *Task) {
	s.UserCPUTime.Add(task.Stats.UserCPUTime)
	s.KernelCPUTime.Add(task.Stats.KernelCPUTime)
	s.WallClockTime.Add(task.Stats.WallClockTime)
	s.WaitTime.Add(task.Stats.WaitTime)
	s.ReadIOps = addCounts(s.ReadIOps, task.Stats.ReadIOps)
	s.WriteIOps = addCounts(s.WriteIOps, task.Stats.WriteIOps)
	s.ReadIOGiB = addAmounts(s.ReadIOGiB, task.Stats.ReadIOGiB)
	s.WriteIOGiB = addAmounts(s.WriteIOGiB, task.Stats.WriteIOGiB)
	s.NumTaskRetries += task.ExecutionInfo.RetryCount
	switch task.ExecutionInfo.Result {
	case Success:
		s.NumSucceededTasks++
	case Failure:
		s.NumFailedTasks++
	}
}

// PoolStats lacks Batch's resourceStats, since nodes that share a machine have no memory or network of their own.
type PoolStats struct {
	URL            string     `json:"url"`
	StartTime      time.Time  `json:"startTime"`
	LastUpdateTime time.Time  `json:"lastUpdateTime"`
	UsageStats     UsageStats `json:"usageStats"`
}

// UsageStats is how long the cores of a pool's dedicated nodes have been in it.
type UsageStats struct {
	StartTime         time.Time `json:"startTime"`
	LastUpdateTime    time.Time `json:"lastUpdateTime"`
	DedicatedCoreTime Seconds   `json:"dedicatedCoreTime"`
}
