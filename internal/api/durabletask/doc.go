// Package durabletask holds the messages and the service of the Durable Task
// protocol, and the records that hubs store. "make proto" generates the .pb.go files.
package durabletask
