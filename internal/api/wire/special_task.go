package wire

import (
	"cmp"
	"time"
)

// MaxJobReleaseTime is both the highest and the default time limit of a job release task.
const MaxJobReleaseTime = Duration(15 * time.Minute)

// Limits is TaskConstraints with every field optional. A job's manager and preparation tasks use it, as they are not decoded over defaults.
type Limits struct {
	MaxWallClockTime  *Duration `json:"maxWallClockTime,omitempty"`
	RetentionTime     *Duration `json:"retentionTime,omitempty"`
	MaxTaskRetryCount *int      `json:"maxTaskRetryCount,omitempty"`
}

// Constraints fills in the defaults.
func (l Limits) Constraints() TaskConstraints {
	return TaskConstraints{
		MaxWallClockTime: *cmp.Or(l.MaxWallClockTime, new(Unlimited)), RetentionTime: *cmp.Or(l.RetentionTime, new(DefaultRetention)),
		MaxTaskRetryCount: l.MaxTaskRetryCount,
	}
}

// TokenSettings asks for a token in AZ_BATCH_AUTHENTICATION_TOKEN. Its one kind of access is "job".
type TokenSettings struct {
	Access []string `json:"access,omitempty"`
}

// JobManagerTask is added with its job, and starts first.
type JobManagerTask struct {
	ID          string `json:"id"`
	DisplayName string `json:"displayName,omitempty"`
	Program
	OutputFiles                  []OutputFile       `json:"outputFiles,omitempty"`
	ApplicationPackageReferences []PackageReference `json:"applicationPackageReferences,omitempty"`
	AuthenticationTokenSettings  TokenSettings      `json:"authenticationTokenSettings,omitzero"`
	Constraints                  Limits             `json:"constraints,omitzero"`
	RequiredSlots                *int               `json:"requiredSlots,omitempty"`
	// Each of these defaults to true.
	KillJobOnCompletion  *bool `json:"killJobOnCompletion,omitempty"`
	RunExclusive         *bool `json:"runExclusive,omitempty"`
	AllowLowPriorityNode *bool `json:"allowLowPriorityNode,omitempty"`
}

// Task returns the spec of the task that runs the job manager.
func (m *JobManagerTask) Task() TaskSpec {
	return TaskSpec{
		ID: m.ID, DisplayName: m.DisplayName, Program: m.Program, OutputFiles: m.OutputFiles,
		ApplicationPackageReferences: m.ApplicationPackageReferences, AuthenticationTokenSettings: m.AuthenticationTokenSettings,
		Constraints: m.Constraints.Constraints(), RequiredSlots: *cmp.Or(m.RequiredSlots, new(1)),
	}
}

// JobPreparationTask runs on a node before the job's first task there.
type JobPreparationTask struct {
	ID string `json:"id,omitempty"`
	Program
	Constraints Limits `json:"constraints,omitzero"`
	// Each of these defaults to true.
	WaitForSuccess                *bool `json:"waitForSuccess,omitempty"`
	RerunOnNodeRebootAfterSuccess *bool `json:"rerunOnNodeRebootAfterSuccess,omitempty"`
}

// JobReleaseTask runs on every prepared node when the job ends.
type JobReleaseTask struct {
	ID string `json:"id,omitempty"`
	Program
	MaxWallClockTime *Duration `json:"maxWallClockTime,omitempty"`
	RetentionTime    *Duration `json:"retentionTime,omitempty"`
}

// UnlessFalse reads a flag whose default is true.
func UnlessFalse(flag *bool) bool {
	return flag == nil || *flag
}

// Preparation is how a job's preparation and release tasks went on one node.
type Preparation struct {
	PoolID      string             `json:"poolId"`
	NodeID      string             `json:"nodeId"`
	NodeURL     string             `json:"nodeUrl"`
	Preparation *PrepOrReleaseInfo `json:"jobPreparationTaskExecutionInfo,omitempty"`
	Release     *PrepOrReleaseInfo `json:"jobReleaseTaskExecutionInfo,omitempty"`
}

// PrepOrReleaseInfo is how a preparation or a release task went.
type PrepOrReleaseInfo struct {
	State TaskState `json:"state"`
	Execution
	TaskRootDirectory    string `json:"taskRootDirectory"`
	TaskRootDirectoryURL string `json:"taskRootDirectoryUrl"`
}
