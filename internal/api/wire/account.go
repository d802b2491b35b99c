package wire

// AllocationMode says whose quota an account's cores are charged to.
type AllocationMode string

// The allocation modes.
const (
	BatchService     AllocationMode = "BatchService"
	UserSubscription AllocationMode = "UserSubscription"
)

// AuthenticationMode is a way to call an account, beside the engine's token.
type AuthenticationMode string

// The authentication modes.
const (
	SharedKey               AuthenticationMode = "SharedKey"
	TaskAuthenticationToken AuthenticationMode = "TaskAuthenticationToken"
)

// KeyName picks one of an account's two keys.
type KeyName string

// The two keys.
const (
	PrimaryKey   KeyName = "primary"
	SecondaryKey KeyName = "secondary"
)

// AccountSpec is what a caller declares about an account.
type AccountSpec struct {
	Name                       string               `json:"name"`
	Location                   string               `json:"location"`
	PoolAllocationMode         AllocationMode       `json:"poolAllocationMode"`
	AllowedAuthenticationModes []AuthenticationMode `json:"allowedAuthenticationModes"`
	Quotas                     Quotas               `json:"quotas"`
	// StorageAccountID links a storage account, for packages and for containers that tasks name.
	StorageAccountID string            `json:"storageAccountId,omitempty"`
	Tags             map[string]string `json:"tags,omitempty"`
	// CreationID lets a caller whose reply was lost recognise its own object.
	CreationID string `json:"creationId,omitempty"`
}

// NewAccountSpec holds the defaults.
func NewAccountSpec() AccountSpec {
	return AccountSpec{
		PoolAllocationMode:         BatchService,
		AllowedAuthenticationModes: []AuthenticationMode{SharedKey, TaskAuthenticationToken},
		Quotas:                     Quotas{DedicatedCores: 4000, LowPriorityCores: 4000, Pools: 1000, ActiveJobs: 10000},
	}
}

// ID is the account's id.
func (a *AccountSpec) ID() AccountID {
	return NewAccountID(a.Location, a.Name)
}

// Quotas are an account's limits, or how much of them it uses.
type Quotas struct {
	DedicatedCores          int            `json:"dedicatedCores"`
	LowPriorityCores        int            `json:"lowPriorityCores"`
	DedicatedCoresPerFamily map[string]int `json:"dedicatedCoresPerFamily,omitempty"`
	Pools                   int            `json:"pools"`
	ActiveJobs              int            `json:"activeJobs"`
}

// Keys are an account's two Shared Keys, in base64.
type Keys struct {
	Primary   string `json:"primary"`
	Secondary string `json:"secondary"`
}

// Account is an account as it is read back.
type Account struct {
	AccountSpec
	Endpoint string `json:"endpoint"`
	// Keys are left out of listings.
	Keys     Keys `json:"keys,omitzero"`
	Deleting bool `json:"deleting,omitempty"`
	// Outage says why the account takes no calls, while that is so.
	Outage   string `json:"outage,omitempty"`
	QuotaUse Quotas `json:"quotaUse"`
	// SubscriptionCoresUsed counts the region's UserSubscription accounts together.
	SubscriptionCoresUsed int        `json:"subscriptionCoresUsed"`
	TaskCounts            TaskCounts `json:"taskCounts"`
}

// KeyRenewal asks for a new key.
type KeyRenewal struct {
	KeyName KeyName `json:"keyName"`
}
