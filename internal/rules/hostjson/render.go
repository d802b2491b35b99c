package hostjson

import (
	"encoding/json"
	"math"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

type host struct {
	Version         string `json:"version"`
	FunctionTimeout string `json:"functionTimeout,omitempty"`
	Extensions      struct {
		DurableTask durableTask `json:"durableTask"`
	} `json:"extensions"`
}

type durableTask struct {
	HubName          string          `json:"hubName"`
	MaxActivities    *int            `json:"maxConcurrentActivityFunctions,omitempty"`
	MaxOrchestrators *int            `json:"maxConcurrentOrchestratorFunctions,omitempty"`
	MaxEntityBatch   *int            `json:"maxEntityOperationBatchSize,omitempty"`
	Sessions         *bool           `json:"extendedSessionsEnabled,omitempty"`
	SessionSeconds   *int            `json:"extendedSessionIdleTimeoutInSeconds,omitempty"`
	StorageProvider  storageProvider `json:"storageProvider"`
}

type storageProvider struct {
	Type           string `json:"type,omitempty"`
	PartitionCount *int   `json:"partitionCount,omitempty"`
	CacheSizeMB    *int   `json:"InstanceCacheSizeMB,omitempty"`
	CacheCursors   *bool  `json:"CacheOrchestrationCursors,omitempty"`
}

// Render writes a hub's settings in the layout of Functions 2 and later.
func Render(name string, s wire.HubSettings) string {
	file := host{Version: "2.0"}
	hub := durableTask{
		HubName: name, MaxActivities: s.MaxActivities, MaxOrchestrators: s.MaxOrchestrators, MaxEntityBatch: s.MaxEntityBatch,
		StorageProvider: storageProvider{providerTypes[s.Profile], s.PartitionCount, s.CacheSizeMB, s.CacheCursors},
	}
	if s.FunctionTimeout != nil {
		file.FunctionTimeout = formatTimeSpan(*s.FunctionTimeout)
	}
	if s.Profile == wire.AzureStorage {
		hub.Sessions = s.CacheEnabled
	}
	if s.CacheIdleTimeout != nil {
		hub.SessionSeconds = new(int(math.Ceil(time.Duration(*s.CacheIdleTimeout).Seconds())))
	}
	file.Extensions.DurableTask = hub
	text, _ := json.MarshalIndent(file, "", "  ") // It holds only texts, numbers and booleans.
	return string(text) + "\n"
}
