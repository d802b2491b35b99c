package background

import "os"

// inherited is all that a background process, and so a task, gets of its
// starter's environment. Credentials in the user's shell stay out.
var inherited = []string{"PATH", "LANG", "LC_ALL", "TZ", "TMPDIR", "USER", "LOGNAME"}

// BaseEnvironment picks the inherited variables from this process.
func BaseEnvironment() map[string]string {
	environment := map[string]string{"PATH": "/usr/local/bin:/usr/bin:/bin"}
	for _, name := range inherited {
		if value := os.Getenv(name); value != "" {
			environment[name] = value
		}
	}
	return environment
}
