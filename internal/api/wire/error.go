package wire

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// Code says what kind of error a call met.
type Code string

// Batch's error codes.
const (
	InvalidRequestBody                  Code = "InvalidRequestBody"
	MissingRequiredProperty             Code = "MissingRequiredProperty"
	InvalidPropertyValue                Code = "InvalidPropertyValue"
	UnsupportedProperty                 Code = "UnsupportedProperty"
	MissingRequiredQueryParameter       Code = "MissingRequiredQueryParameter"
	InvalidQueryParameterValue          Code = "InvalidQueryParameterValue"
	OutOfRangeQueryParameterValue       Code = "OutOfRangeQueryParameterValue"
	UnsupportedQueryParameter           Code = "UnsupportedQueryParameter"
	InvalidURI                          Code = "InvalidUri"
	InvalidHeaderValue                  Code = "InvalidHeaderValue"
	UnsupportedHeader                   Code = "UnsupportedHeader"
	InvalidAuthenticationInfo           Code = "InvalidAuthenticationInfo"
	TaskDependenciesNotSpecifiedOnJob   Code = "TaskDependenciesNotSpecifiedOnJob"
	TaskDependencyListTooLong           Code = "TaskDependencyListTooLong"
	AuthenticationFailed                Code = "AuthenticationFailed"
	PoolNotFound                        Code = "PoolNotFound"
	NodeNotFound                        Code = "NodeNotFound"
	JobNotFound                         Code = "JobNotFound"
	TaskNotFound                        Code = "TaskNotFound"
	FileNotFound                        Code = "FileNotFound"
	UnsupportedHTTPVerb                 Code = "UnsupportedHttpVerb"
	PoolExists                          Code = "PoolExists"
	JobExists                           Code = "JobExists"
	TaskExists                          Code = "TaskExists"
	PoolBeingDeleted                    Code = "PoolBeingDeleted"
	PoolBeingResized                    Code = "PoolBeingResized"
	JobCompleted                        Code = "JobCompleted"
	JobBeingTerminated                  Code = "JobBeingTerminated"
	JobBeingDeleted                     Code = "JobBeingDeleted"
	OperationInvalidForCurrentState     Code = "OperationInvalidForCurrentState"
	TaskCompleted                       Code = "TaskCompleted"
	TaskNotCompleted                    Code = "TaskNotCompleted"
	TaskSucceeded                       Code = "TaskSucceeded"
	TaskFilesUnavailable                Code = "TaskFilesUnavailable"
	TaskFilesCleanedup                  Code = "TaskFilesCleanedup"
	PoolQuotaReached                    Code = "PoolQuotaReached"
	ActiveJobAndScheduleQuotaReached    Code = "ActiveJobAndScheduleQuotaReached"
	InvalidAutoScalingSettings          Code = "InvalidAutoScalingSettings"
	OperationNotValidOnPool             Code = "OperationNotValidOnPool"
	NodeBeingRebooted                   Code = "NodeBeingRebooted"
	NodeBeingReimaged                   Code = "NodeBeingReimaged"
	NodeStateUnusable                   Code = "NodeStateUnusable"
	NodeAlreadyInTargetSchedulingState  Code = "NodeAlreadyInTargetSchedulingState"
	TaskDependencyRangesTooLong         Code = "TaskDependencyRangesTooLong"
	TaskIDSameAsJobPreparationTask      Code = "TaskIdSameAsJobPreparationTask"
	TaskIDSameAsJobReleaseTask          Code = "TaskIdSameAsJobReleaseTask"
	JobPreparationTaskNotSpecified      Code = "JobPreparationTaskNotSpecified"
	InvalidApplicationPackageReferences Code = "InvalidApplicationPackageReferences"
	ApplicationNotFound                 Code = "ApplicationNotFound"
	JobScheduleNotFound                 Code = "JobScheduleNotFound"
	JobScheduleExists                   Code = "JobScheduleExists"
	JobWithSameIDExists                 Code = "JobWithSameIdExists"
	JobScheduleWithSameIDExists         Code = "JobScheduleWithSameIdExists"
	JobScheduleCompleted                Code = "JobScheduleCompleted"
	JobScheduleBeingTerminated          Code = "JobScheduleBeingTerminated"
	JobScheduleBeingDeleted             Code = "JobScheduleBeingDeleted"
	ConditionNotMet                     Code = "ConditionNotMet"
	UnsupportedOperation                Code = "UnsupportedOperation"
	TooManyRequests                     Code = "TooManyRequests"
	RequestBodyTooLarge                 Code = "RequestBodyTooLarge"
	InvalidRange                        Code = "InvalidRange"
	InternalError                       Code = "InternalError"
	ServerBusy                          Code = "ServerBusy"
)

// The codes of objects that Batch has no route for.
const (
	AccountNotFound     Code = "AccountNotFound"
	AccountExists       Code = "AccountExists"
	AccountBeingDeleted Code = "AccountBeingDeleted"
	TaskArrayNotFound   Code = "TaskArrayNotFound"
	TaskArrayExists     Code = "TaskArrayExists"
	RegionNotFound      Code = "RegionNotFound"
	RegionExists        Code = "RegionExists"
	RegionInUse         Code = "RegionInUse"
	RegionUnavailable   Code = "RegionUnavailable"
	StorageNotFound     Code = "StorageAccountNotFound"
	StorageExists       Code = "StorageAccountExists"
	StorageNotLinked    Code = "StorageAccountNotLinked"
	StorageNotEmpty     Code = "StorageAccountNotEmpty"
	StorageUnavailable  Code = "StorageAccountUnavailable"
	NoSuchBlob          Code = "BlobNotFound"
	BlobNameConflict    Code = "BlobNameConflict"
	BlobChanged         Code = "BlobChanged"
	BlobCutOff          Code = "BlobCutOff"
	ContentMismatch     Code = "ContentMismatch"
	RunSuperseded       Code = "RunSuperseded"
	PackageExists       Code = "ApplicationPackageExists"
	HubNotFound         Code = "TaskHubNotFound"
	HubExists           Code = "TaskHubExists"
	HubBeingDeleted     Code = "TaskHubBeingDeleted"
	HubNotEmpty         Code = "TaskHubNotEmpty"
	InstanceNotFound    Code = "InstanceNotFound"
	InstanceExists      Code = "InstanceExists"
	FailoverNotFound    Code = "FailoverNotFound"
	FailoverExists      Code = "FailoverExists"
	FaultNotFound       Code = "FaultNotFound"
	FaultsNotAllowed    Code = "FaultsNotAllowed"
)

// The keys of the values that name an error's property, the region that is down, and the seconds to wait before another try.
const (
	PropertyName      = "PropertyName"
	DownLocation      = "Location"
	RetryAfterSeconds = "RetryAfterSeconds"
)

// Error is the body of a refused call.
type Error struct {
	Code    Code         `json:"code"`
	Message ErrorMessage `json:"message"`
	Values  []ErrorValue `json:"values,omitempty"`
}

// ErrorMessage is an error's text.
type ErrorMessage struct {
	Lang  string `json:"lang"`
	Value string `json:"value"`
}

// ErrorValue is one detail of an error.
type ErrorValue struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Errorf makes an error with a formatted message.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: ErrorMessage{Lang: "en-US", Value: fmt.Sprintf(format, args...)}}
}

// With adds a detail.
func (e *Error) With(key, value string) *Error {
	e.Values = append(e.Values, ErrorValue{Key: key, Value: value})
	return e
}

// About names the property at fault, as a dotted path.
func (e *Error) About(property string) *Error {
	return e.With(PropertyName, property)
}

// RetryAfter says how long to wait before another try.
func (e *Error) RetryAfter(seconds int) *Error {
	return e.With(RetryAfterSeconds, strconv.Itoa(seconds))
}

// Property is the property at fault, or "".
func (e *Error) Property() string {
	return e.Value(PropertyName)
}

// Value is the detail with that key, or "".
func (e *Error) Value(key string) string {
	for _, value := range e.Values {
		if value.Key == key {
			return value.Value
		}
	}
	return ""
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s (%s)", e.Message.Value, e.Code)
}

// HasCode reports whether err is an Error with one of the codes.
func HasCode(err error, codes ...Code) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(codes, refusal.Code)
}

// IsNotFound reports whether err says that an object, or its owner, does not exist.
func IsNotFound(err error) bool {
	return HasCode(err, AccountNotFound, PoolNotFound, NodeNotFound, JobNotFound, TaskNotFound, TaskArrayNotFound, RegionNotFound, FaultNotFound,
		JobScheduleNotFound, ApplicationNotFound, StorageNotFound, NoSuchBlob, HubNotFound, InstanceNotFound, FailoverNotFound)
}
