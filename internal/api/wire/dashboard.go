package wire

import "time"

// DashboardPath is the prefix of the dashboard's page, its files and its own routes.
const DashboardPath = "/ui/"

// Pass lets a browser read the dashboard, and nothing else, so that it need not hold the engine's token.
type Pass struct {
	Pass    string    `json:"pass"`
	Expires time.Time `json:"expires"`
}
