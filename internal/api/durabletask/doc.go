// Package durabletask holds the messages and the service of the Durable Task
// protocol, and the records that hubs store. "make proto" generates all but describe.go.
package durabletask
