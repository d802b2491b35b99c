package wire

import (
	"fmt"
	"strings"
)

// InstanceID is LOCATION/ACCOUNT/hubs/HUB/instances/ID. Unlike a name, ID may hold slashes, and its case counts.
type InstanceID struct {
	Hub HubID
	ID  string
}

func (id InstanceID) String() string { return id.Hub.String() + "/instances/" + id.ID }

// ParseInstanceID reads an orchestration's id.
func ParseInstanceID(text string) (InstanceID, error) {
	if parts := strings.SplitN(text, "/", 6); len(parts) == 6 && Fold(parts[4]) == "instances" && parts[5] != "" {
		if hub, err := ParseHubID(strings.Join(parts[:4], "/")); err == nil {
			return InstanceID{hub, parts[5]}, nil
		}
	}
	return InstanceID{}, fmt.Errorf("%q is not the id of an orchestration, which has the form LOCATION/ACCOUNT/hubs/HUB/instances/ID", text)
}
