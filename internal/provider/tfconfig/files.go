package tfconfig

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// path resolves a name that is relative to the root module.
func (c Configuration) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(c.Dir, name)
}

// fileNames lists a folder's files in order. Leaving out all but regular ones keeps a pipe from blocking the plan.
func (c Configuration) fileNames(dir string) (names []string) {
	entries, _ := os.ReadDir(c.path(dir)) // Terraform reports a folder that it cannot read.
	for _, entry := range entries {
		if info, err := os.Stat(filepath.Join(c.path(dir), entry.Name())); err == nil && info.Mode().IsRegular() {
			names = append(names, entry.Name())
		}
	}
	return names
}

// moduleFiles picks the files that Terraform loads from a folder. An editor's backup has another extension, or begins with a dot.
func (c Configuration) moduleFiles(dir string) (primary, overrides, queries []string) {
	names := c.fileNames(dir)
	for _, name := range names {
		native := strings.TrimSuffix(name, ".json")
		extension := filepath.Ext(native)
		stem, file := strings.TrimSuffix(native, extension), filepath.Join(dir, name)
		_, hasTofuTwin := slices.BinarySearch(names, stem+".tofu"+name[len(native):])
		loaded := extension == ".tf" && (!c.Tofu || !hasTofuTwin) || extension == ".tofu" && c.Tofu
		switch {
		case strings.HasPrefix(name, "."):
		case strings.HasSuffix(name, ".tfquery.hcl") || strings.HasSuffix(name, ".tfquery.json"):
			queries = append(queries, file)
		case loaded && (stem == "override" || strings.HasSuffix(stem, "_override")):
			overrides = append(overrides, file)
		case loaded:
			primary = append(primary, file)
		}
	}
	return primary, overrides, queries
}

// variableFiles gives the values of the files that Terraform loads unasked. The last file to set a variable wins.
func (c Configuration) variableFiles() hclsyntax.Attributes {
	var standard, automatic []string
	for _, name := range c.fileNames(".") {
		if native := strings.TrimSuffix(name, ".json"); native == "terraform.tfvars" {
			standard = append(standard, name)
		} else if strings.HasSuffix(native, ".auto.tfvars") {
			automatic = append(automatic, name)
		}
	}
	values := hclsyntax.Attributes{}
	for _, name := range append(standard, automatic...) {
		if body := c.parse(name, variablesFile); body != nil {
			maps.Copy(values, body.Attributes)
		}
	}
	return values
}

// installedModules gives the folder of each module that "terraform init" has found, by the names of the calls that lead to it.
func (c Configuration) installedModules() map[string]string {
	var manifest struct{ Modules []struct{ Key, Dir string } }
	text, err := os.ReadFile(c.path(filepath.Join(cmp.Or(c.DataDir, ".terraform"), "modules", "modules.json")))
	if err != nil || json.Unmarshal(text, &manifest) != nil {
		return nil
	}
	dirs := map[string]string{}
	for _, installed := range manifest.Modules {
		dirs[installed.Key] = filepath.FromSlash(installed.Dir)
	}
	return dirs
}

// parse gives nil for a file that cannot be read or parsed.
func (c Configuration) parse(name, kind string) *hclsyntax.Body {
	text, err := os.ReadFile(c.path(name))
	if err != nil {
		return nil
	}
	if strings.HasSuffix(name, ".json") {
		return parseJSON(bytes.TrimPrefix(text, []byte("\ufeff")), name, kind)
	}
	file, diags := hclsyntax.ParseConfig(text, name, hcl.InitialPos)
	if diags.HasErrors() {
		return nil
	}
	return file.Body.(*hclsyntax.Body)
}
