package validate

import (
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const maxNodesPerRemoval = 100

// NormalizeDeallocation checks what is to become of the tasks on a node that stops.
func NormalizeDeallocation(property string, option *wire.Deallocation) Problems {
	var p Problems
	p.normalizeDeallocation(property, option)
	return p
}

// NormalizeDisableScheduling checks what is to become of the tasks on a node that takes no more.
func NormalizeDisableScheduling(option *wire.Deallocation) Problems {
	var p Problems
	normalizeEnum(&p, "nodeDisableSchedulingOption", option, wire.DeallocateRequeue, wire.DeallocateTerminate, wire.DeallocateTaskCompletion)
	return p
}

// NormalizeNodeRemoval checks a request to remove nodes.
func NormalizeNodeRemoval(removal *wire.NodeRemoval) Problems {
	var p Problems
	p.normalizeDeallocation("nodeDeallocationOption", &removal.NodeDeallocationOption)
	p.positive("resizeTimeout", removal.ResizeTimeout)
	if count := len(removal.NodeList); count < 1 || count > maxNodesPerRemoval {
		p.invalid("nodeList", "The list names %d nodes. Name from 1 to %d at a time.", count, maxNodesPerRemoval)
	}
	return p
}

// LogUpload checks a request to save a node's logs.
func LogUpload(upload wire.LogUpload) Problems {
	var p Problems
	switch {
	case upload.URL != "" && upload.Extra.Name != "":
		p.invalid("containerUrl", "The logs need one destination: a container's name, or its URL.")
	case upload.Extra.Name != "":
		p.container("batchhub.containerName", upload.Extra.Name)
	case p.required("containerUrl", upload.URL):
		p.webURL("containerUrl", upload.URL)
	}
	if upload.StartTime.IsZero() {
		p.required("startTime", "")
	} else if !upload.EndTime.IsZero() && upload.EndTime.Before(upload.StartTime) {
		p.invalid("endTime", "The end time is before the start time.")
	}
	return p
}
