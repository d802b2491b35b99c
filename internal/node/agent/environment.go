package agent

import (
	"maps"
	"os"
	"path/filepath"

	"github.com/batchhub/terraform-provider-batchhub/internal/host/settings"
)

const nodeRootVariable = "AZ_BATCH_NODE_ROOT_DIR"

// environment gives a run's variables. Batch's own come last, so that a task cannot override them.
func (a *agent) environment(r *run, dir string) map[string]string {
	root, workingDir := r.node.root, filepath.Join(dir, "wd")
	environment := maps.Clone(a.baseEnv)
	environment["HOME"] = workingDir
	if _, err := os.Stat(a.config.CAFile); err == nil {
		environment[string(settings.CAFile)] = a.config.CAFile
	}
	for _, setting := range r.Environment {
		environment[setting.Name] = setting.Value
	}
	for _, setting := range r.Dirs {
		environment[setting.Name] = filepath.Join(root, setting.Value)
	}
	environment[nodeRootVariable] = root
	environment["AZ_BATCH_NODE_SHARED_DIR"] = filepath.Join(root, "shared")
	environment["AZ_BATCH_NODE_STARTUP_DIR"] = filepath.Join(root, "startup")
	environment["AZ_BATCH_NODE_STARTUP_WORKING_DIR"] = filepath.Join(root, "startup", "wd")
	environment["AZ_BATCH_NODE_MOUNTS_DIR"] = filepath.Join(root, "fsmounts")
	environment["AZ_BATCH_TASK_DIR"] = dir
	environment["AZ_BATCH_TASK_WORKING_DIR"] = workingDir
	environment["AZ_BATCH_CERTIFICATES_DIR"] = filepath.Join(dir, "certs")
	environment["AZ_BATCH_TASK_RESERVED_EPHEMERAL_DISK_SPACE_BYTES"] = "0"
	return environment
}
