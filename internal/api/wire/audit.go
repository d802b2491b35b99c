package wire

import (
	"time"
)

// AuditEntry is one change that a caller asked for.
type AuditEntry struct {
	Time time.Time `json:"time"`
	// Credential is a kind, such as "account key", and Name says whose. Neither holds a secret.
	Credential string `json:"credential"`
	Name       string `json:"name,omitempty"`
	From       string `json:"from"`
	// Operation is an HTTP method, or a method of the Durable Task protocol.
	Operation string `json:"operation"`
	Account   string `json:"account,omitempty"`
	Object    string `json:"object"`
	// Status is an HTTP status, or the name of a gRPC code.
	Status    string `json:"status"`
	Refused   bool   `json:"refused,omitempty"`
	RequestID string `json:"requestId,omitempty"`
}

// AuditQuery picks the latest entries that meet all of its conditions.
type AuditQuery struct {
	Since time.Time `json:"since,omitzero"`
	// Match is text that an entry's line must hold, in either letter case.
	Match   string `json:"match,omitempty"`
	Refused bool   `json:"refused,omitempty"`
	Limit   int    `json:"limit"`
}
