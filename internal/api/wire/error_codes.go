package wire

// Code names the error that a call met.
type Code string

// Kind groups the codes that callers treat alike. HTTP statuses, gRPC codes and retries all follow from it.
type Kind int

// The kinds of error.
const (
	// KindInvalid is a request that is wrong in itself. A code that this build does not know has this kind too.
	KindInvalid Kind = iota
	KindUnauthenticated
	KindForbidden
	// KindNotFound is an object, or its owner, that does not exist.
	KindNotFound
	// KindFileNotFound is a missing file of a task or a node that does exist.
	KindFileNotFound
	// KindExists is a name that an object of the same type has taken.
	KindExists
	// KindConflict is a request that the object's present state does not allow.
	KindConflict
	KindWrongMethod
	KindConditionNotMet
	KindTooLarge
	KindBadRange
	KindInternal
	KindThrottled
	KindBusy
	// KindOutage is a region or a storage account that is down.
	KindOutage
)

var kinds = map[Code]Kind{}

// code declares a code together with its kind, so that none can be left unclassified.
func (k Kind) code(name Code) Code {
	kinds[name] = k
	return name
}

// Kind classifies a code.
func (c Code) Kind() Kind { return kinds[c] }

// Transient reports whether the same call may succeed later.
func (k Kind) Transient() bool {
	return k == KindInternal || k == KindThrottled || k == KindBusy || k == KindOutage
}

// Batch's error codes.
var (
	InvalidRequestBody                  = KindInvalid.code("InvalidRequestBody")
	MissingRequiredProperty             = KindInvalid.code("MissingRequiredProperty")
	InvalidPropertyValue                = KindInvalid.code("InvalidPropertyValue")
	UnsupportedProperty                 = KindInvalid.code("UnsupportedProperty")
	MissingRequiredQueryParameter       = KindInvalid.code("MissingRequiredQueryParameter")
	InvalidQueryParameterValue          = KindInvalid.code("InvalidQueryParameterValue")
	OutOfRangeQueryParameterValue       = KindInvalid.code("OutOfRangeQueryParameterValue")
	UnsupportedQueryParameter           = KindInvalid.code("UnsupportedQueryParameter")
	InvalidURI                          = KindInvalid.code("InvalidUri")
	InvalidHeaderValue                  = KindInvalid.code("InvalidHeaderValue")
	UnsupportedHeader                   = KindInvalid.code("UnsupportedHeader")
	InvalidAuthenticationInfo           = KindInvalid.code("InvalidAuthenticationInfo")
	TaskDependenciesNotSpecifiedOnJob   = KindInvalid.code("TaskDependenciesNotSpecifiedOnJob")
	TaskDependencyListTooLong           = KindInvalid.code("TaskDependencyListTooLong")
	PermissionDenied                    = KindForbidden.code("PermissionDenied")
	AuthenticationFailed                = KindUnauthenticated.code("AuthenticationFailed")
	PoolNotFound                        = KindNotFound.code("PoolNotFound")
	NodeNotFound                        = KindNotFound.code("NodeNotFound")
	JobNotFound                         = KindNotFound.code("JobNotFound")
	TaskNotFound                        = KindNotFound.code("TaskNotFound")
	AttemptNotFound                     = KindNotFound.code("AttemptNotFound")
	FileNotFound                        = KindFileNotFound.code("FileNotFound")
	UnsupportedHTTPVerb                 = KindWrongMethod.code("UnsupportedHttpVerb")
	PoolExists                          = KindExists.code("PoolExists")
	JobExists                           = KindExists.code("JobExists")
	TaskExists                          = KindExists.code("TaskExists")
	PoolBeingDeleted                    = KindConflict.code("PoolBeingDeleted")
	PoolBeingResized                    = KindConflict.code("PoolBeingResized")
	JobCompleted                        = KindConflict.code("JobCompleted")
	JobBeingTerminated                  = KindConflict.code("JobBeingTerminated")
	JobBeingDeleted                     = KindConflict.code("JobBeingDeleted")
	OperationInvalidForCurrentState     = KindConflict.code("OperationInvalidForCurrentState")
	TaskCompleted                       = KindConflict.code("TaskCompleted")
	TaskNotCompleted                    = KindConflict.code("TaskNotCompleted")
	TaskSucceeded                       = KindConflict.code("TaskSucceeded")
	TaskFilesUnavailable                = KindConflict.code("TaskFilesUnavailable")
	TaskFilesCleanedup                  = KindConflict.code("TaskFilesCleanedup")
	PoolQuotaReached                    = KindConflict.code("PoolQuotaReached")
	ActiveJobAndScheduleQuotaReached    = KindConflict.code("ActiveJobAndScheduleQuotaReached")
	InvalidAutoScalingSettings          = KindInvalid.code("InvalidAutoScalingSettings")
	OperationNotValidOnPool             = KindConflict.code("OperationNotValidOnPool")
	NodeBeingRebooted                   = KindConflict.code("NodeBeingRebooted")
	NodeBeingReimaged                   = KindConflict.code("NodeBeingReimaged")
	NodeStateUnusable                   = KindConflict.code("NodeStateUnusable")
	NodeAlreadyInTargetSchedulingState  = KindConflict.code("NodeAlreadyInTargetSchedulingState")
	TaskDependencyRangesTooLong         = KindInvalid.code("TaskDependencyRangesTooLong")
	TaskIDSameAsJobPreparationTask      = KindConflict.code("TaskIdSameAsJobPreparationTask")
	TaskIDSameAsJobReleaseTask          = KindConflict.code("TaskIdSameAsJobReleaseTask")
	JobPreparationTaskNotSpecified      = KindConflict.code("JobPreparationTaskNotSpecified")
	InvalidApplicationPackageReferences = KindConflict.code("InvalidApplicationPackageReferences")
	ApplicationNotFound                 = KindNotFound.code("ApplicationNotFound")
	JobScheduleNotFound                 = KindNotFound.code("JobScheduleNotFound")
	JobScheduleExists                   = KindExists.code("JobScheduleExists")
	JobWithSameIDExists                 = KindConflict.code("JobWithSameIdExists")
	JobScheduleWithSameIDExists         = KindConflict.code("JobScheduleWithSameIdExists")
	JobScheduleCompleted                = KindConflict.code("JobScheduleCompleted")
	JobScheduleBeingTerminated          = KindConflict.code("JobScheduleBeingTerminated")
	JobScheduleBeingDeleted             = KindConflict.code("JobScheduleBeingDeleted")
	ConditionNotMet                     = KindConditionNotMet.code("ConditionNotMet")
	UnsupportedOperation                = KindInvalid.code("UnsupportedOperation")
	TooManyRequests                     = KindThrottled.code("TooManyRequests")
	RequestBodyTooLarge                 = KindTooLarge.code("RequestBodyTooLarge")
	InvalidRange                        = KindBadRange.code("InvalidRange")
	InternalError                       = KindInternal.code("InternalError")
	ServerBusy                          = KindBusy.code("ServerBusy")
)

// The codes of objects that Batch has no route for.
var (
	AccountNotFound     = KindNotFound.code("AccountNotFound")
	AccountExists       = KindExists.code("AccountExists")
	AccountBeingDeleted = KindConflict.code("AccountBeingDeleted")
	TaskArrayNotFound   = KindNotFound.code("TaskArrayNotFound")
	TaskArrayExists     = KindExists.code("TaskArrayExists")
	RegionNotFound      = KindNotFound.code("RegionNotFound")
	RegionExists        = KindExists.code("RegionExists")
	RegionInUse         = KindConflict.code("RegionInUse")
	RegionUnavailable   = KindOutage.code("RegionUnavailable")
	StorageNotFound     = KindNotFound.code("StorageAccountNotFound")
	StorageExists       = KindExists.code("StorageAccountExists")
	StorageNotLinked    = KindConflict.code("StorageAccountNotLinked")
	StorageNotEmpty     = KindConflict.code("StorageAccountNotEmpty")
	StorageUnavailable  = KindOutage.code("StorageAccountUnavailable")
	NoSuchBlob          = KindNotFound.code("BlobNotFound")
	BlobNameConflict    = KindConflict.code("BlobNameConflict")
	BlobChanged         = KindConflict.code("BlobChanged")
	BlobCutOff          = KindConflict.code("BlobCutOff")
	ContentMismatch     = KindInvalid.code("ContentMismatch")
	RunSuperseded       = KindConflict.code("RunSuperseded")
	InputsChanging      = KindConflict.code("InputsChanging")
	PackageExists       = KindExists.code("ApplicationPackageExists")
	HubNotFound         = KindNotFound.code("TaskHubNotFound")
	HubExists           = KindExists.code("TaskHubExists")
	HubBeingDeleted     = KindConflict.code("TaskHubBeingDeleted")
	HubNotEmpty         = KindConflict.code("TaskHubNotEmpty")
	InstanceNotFound    = KindNotFound.code("InstanceNotFound")
	InstanceExists      = KindExists.code("InstanceExists")
	FailoverNotFound    = KindNotFound.code("FailoverNotFound")
	FailoverExists      = KindExists.code("FailoverExists")
	TokenNotFound       = KindNotFound.code("TokenNotFound")
	TokenExists         = KindExists.code("TokenExists")
	TokenQuotaReached   = KindConflict.code("TokenQuotaReached")
	MachineNotFound     = KindNotFound.code("MachineNotFound")
	MachineConnected    = KindConflict.code("MachineConnected")
	FaultNotFound       = KindNotFound.code("FaultNotFound")
	FaultsNotAllowed    = KindForbidden.code("FaultsNotAllowed")
)
