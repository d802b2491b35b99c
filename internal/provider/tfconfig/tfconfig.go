// Package tfconfig reads the files of a Terraform configuration, for the checks that need its text. It evaluates nothing.
package tfconfig

// Configuration says where a root module is, and how to read it.
type Configuration struct {
	Dir string
	// DataDir is the value of TF_DATA_DIR, if it has one.
	DataDir string
	// Tofu has .tofu files read, each in place of the .tf file of the same name.
	Tofu bool
	// Source is the provider's address.
	Source string
}

// BlockType is like {"resource", "batchhub_pool"}. The provider's own block has no Name.
type BlockType struct{ Kind, Name string }

// Load reads the root module and those that it calls. It passes over a module that has a file that it cannot read or parse,
// and gives nil if that is the root module.
func Load(c Configuration) *Instance {
	l := &loader{Configuration: c, installed: c.installedModules(), modules: map[string]*Module{}}
	root := l.instantiate(".", "", nil)
	if root == nil {
		return nil
	}
	root.Given = l.variableFiles()
	isOurs := l.providerFilter()
	for _, m := range l.modules {
		if m == nil {
			continue
		}
		for _, b := range m.Blocks {
			b.Ours = isOurs(m.providerOf(b))
		}
	}
	return root
}
