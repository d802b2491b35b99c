package provider

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"golang.org/x/text/unicode/norm"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

const longestLabel = 80

// holdsID is true of an argument that names another object, such as pool_id.
func holdsID(name string, a tfschema.Attribute) bool {
	return strings.HasSuffix(name, "_id") && a.Spelling.Parse != nil && !a.ReadOnly()
}

func holdsResults(name string) bool { return name == "inputs_from" || name == "items_from" }

// account gives the account that a resource is in.
func (r *exportedResource) account() wire.AccountID {
	parts := append(strings.SplitN(r.id, "/", 3), "")
	return wire.AccountID{Location: parts[0], Name: parts[1]}
}

var (
	accents     = regexp.MustCompile(`\pM`)
	punctuation = regexp.MustCompile(`[^a-z0-9]+`)
)

// identifier makes a name fit for a label, whatever it holds.
func identifier(words ...string) string {
	text := accents.ReplaceAllString(norm.NFD.String(wire.Fold(strings.Join(words, " "))), "")
	text = strings.Trim(punctuation.ReplaceAllString(text, "_"), "_")
	if text == "" || text[0] <= '9' {
		text = "_" + text
	}
	return text[:min(len(text), longestLabel)]
}

// nameSet makes names unique, by numbering those that are taken.
type nameSet map[string]int

func (taken nameSet) unique(name string) string {
	for free := name; ; free = fmt.Sprintf("%s_%d", name, taken[name]) {
		if taken[free] == 0 {
			taken[free] = 1
			return free
		}
		taken[name]++
	}
}

// labels gives the short and the long choice: the object's own name, and all the names in its id.
func (r *exportedResource) labels() (short, long string) {
	segments := r.format.segments()
	var all []string
	for i, value := range strings.SplitN(r.id, "/", len(segments)) {
		if partName(segments[i]) != "" {
			all = append(all, value)
		}
	}
	own := len(all) - 1
	if r.typeName == packageResource.name {
		own--
	}
	return identifier(all[own:]...), identifier(all...)
}

// references knows which resources of an export others can refer to.
type references struct {
	byID, regions map[string]*exportedResource
	blobs         []*exportedResource
	// follows holds the tasks and arrays that each refers to so far.
	follows map[*exportedResource][]*exportedResource
}

// newReferences also labels the resources.
func newReferences(resources []*exportedResource) *references {
	refs := &references{byID: map[string]*exportedResource{}, regions: map[string]*exportedResource{},
		follows: map[*exportedResource][]*exportedResource{}}
	labelCounts, taken := map[string]int{}, nameSet{}
	for _, r := range resources {
		short, _ := r.labels()
		labelCounts[r.typeName+"."+short]++
	}
	for _, r := range resources {
		label, long := r.labels()
		if labelCounts[r.typeName+"."+label] > 1 {
			label = long
		}
		r.label = strings.TrimPrefix(taken.unique(r.typeName+"."+label), r.typeName+".")
		switch {
		case r.typeName == regionResource.name:
			refs.regions[r.id] = r
		case r.typeName == blobResource.name:
			refs.blobs = append(refs.blobs, r)
		case r.format.located():
			refs.byID[wire.Fold(r.id)] = r
		}
		if r.typeName == packageResource.name && tfschema.As[bool](tfschema.ValueAt(r.value, "default")) {
			refs.byID[wire.Fold(wire.PackageID{Account: r.account(), Name: r.text("name")}.String())] = r
		}
	}
	return refs
}

// target is the resource, and its attribute, that a text stands for. The text is in from's argument at a dotted path, of the object holder.
func (refs *references) target(from *exportedResource, at string, a tfschema.Attribute,
	holder tftypes.Value, text string) (*exportedResource, string) {
	name := at[strings.LastIndex(at, ".")+1:]
	switch {
	case name == "primary_job_id" && from.text("primary_endpoint") != "": // It is on another engine.
	case holdsID(name, a):
		return refs.byID[wire.Fold(text)], "id"
	case name == "location" || name == "secondary_location":
		return refs.regions[text], "name"
	case strings.HasSuffix(at, "application_packages.name"):
		id := wire.PackageID{Account: from.account(), Name: text, Version: tfschema.StringAt(holder, "version")}
		return refs.byID[wire.Fold(id.String())], "name"
	case holdsResults(name):
		return refs.byID[wire.Fold(resultsOf(text).ID())], "results"
	case name == "depends_on_tasks":
		return refs.dependency(from, text), "name"
	}
	return nil, ""
}

// dependency is nil where a reference would close a cycle, which the engine allows and Terraform does not.
func (refs *references) dependency(from *exportedResource, name string) *exportedResource {
	job := ignoreError(wire.ParseJobID(from.text("job_id")))
	for _, id := range []fmt.Stringer{wire.TaskID{Job: job, Name: name}, wire.ArrayID{Job: job, Name: name}} {
		if to := refs.byID[wire.Fold(id.String())]; to != nil && !refs.dependsOn(to, from, map[*exportedResource]bool{}) {
			refs.follows[from] = append(refs.follows[from], to)
			return to
		}
	}
	return nil
}

func (refs *references) dependsOn(from, to *exportedResource, seen map[*exportedResource]bool) bool {
	if seen[from] {
		return false
	}
	seen[from] = true
	return from == to || slices.ContainsFunc(refs.follows[from], func(next *exportedResource) bool { return refs.dependsOn(next, to, seen) })
}

// inputs lists the blobs that a resource fetches by their container's name. No argument refers to them, and yet they have to be made first.
func (refs *references) inputs(r *exportedResource) (blobs []*exportedResource) {
	account := refs.byID[r.account().String()]
	if account == nil {
		return nil
	}
	var prefixes []string
	r.attributes.EditLists(r.value, func(_ string, _ tfschema.Attribute, files []tftypes.Value) []tftypes.Value {
		for _, file := range files {
			if container := tfschema.StringAt(file, "auto_storage_container_name"); container != "" {
				fixed, _, _ := strings.Cut(tfschema.StringAt(file, "blob_prefix")+tfschema.StringAt(file, "blob_name"), "$")
				prefixes = append(prefixes, account.text("storage_account_id")+"/"+container+"/"+fixed)
			}
		}
		return files
	})
	if prefixes == nil {
		return nil
	}
	for _, blob := range refs.blobs {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(blob.id, prefix) }) {
			blobs = append(blobs, blob)
		}
	}
	return blobs
}
