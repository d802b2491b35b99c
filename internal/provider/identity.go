package provider

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

// idFormat is the layout of an id, such as "{location}/{account}/pools/{name}". The parts in braces make up
// the resource's identity. Only the last may hold a slash.
type idFormat string

var identityDocs = map[string]string{
	"location":        "The region, such as `westeurope`.",
	"account":         "The name of the account.",
	"job":             "The name of the job.",
	"task_hub":        "The name of the task hub.",
	"storage_account": "The name of the storage account.",
	"container":       "The container.",
	"name":            "Its name.",
	"version":         "Its version.",
	"instance_id":     "The id of the instance.",
	"id":              "Its id.",
}

func (f idFormat) segments() []string { return strings.Split(string(f), "/") }

// partName is "" for a segment that is fixed.
func partName(segment string) string {
	if name, ok := strings.CutPrefix(segment, "{"); ok {
		return strings.TrimSuffix(name, "}")
	}
	return ""
}

// located reports whether such an id begins with a region that the object is in.
func (f idFormat) located() bool { return strings.HasPrefix(string(f), "{location}/") }

// setIdentity sets an identity from an id.
func (f idFormat) setIdentity(identity *tfsdk.ResourceIdentity, id string) {
	segments, parts := f.segments(), map[string]tftypes.Value{}
	values := strings.SplitN(id, "/", len(segments))
	if len(values) < len(segments) {
		return
	}
	for i, segment := range segments {
		if name := partName(segment); name != "" {
			parts[name] = tftypes.NewValue(tftypes.String, values[i])
		}
	}
	identity.Raw = tftypes.NewValue(identity.Raw.Type(), parts)
}

// idOf is the inverse of setIdentity.
func (f idFormat) idOf(identity tftypes.Value) (string, error) {
	segments := f.segments()
	for i, segment := range segments {
		name := partName(segment)
		if name == "" {
			continue
		}
		segments[i] = tfschema.StringAt(identity, name)
		if segments[i] == "" || i < len(segments)-1 && strings.Contains(segments[i], "/") {
			return "", fmt.Errorf("the identity has %s = %.100q. Give just that name, with no slash in it", name, segments[i])
		}
	}
	return strings.Join(segments, "/"), nil
}

// importableResource is a managed resource with an identity, which follows from its id.
type importableResource[M any] struct{ managedResource[M] }

// Metadata lets an identity follow its id, which changes when a backup is restored into another region.
func (r *importableResource[M]) Metadata(ctx context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	r.managedResource.Metadata(ctx, req, resp)
	resp.ResourceBehavior.MutableIdentity = r.listing.format.located()
}

func (r *importableResource[M]) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema.Attributes = map[string]identityschema.Attribute{}
	for _, segment := range r.listing.format.segments() {
		if name := partName(segment); name != "" {
			resp.IdentitySchema.Attributes[name] = identityschema.StringAttribute{RequiredForImport: true, Description: identityDocs[name]}
		}
	}
}

func (r *importableResource[M]) setIdentity(identity *tfsdk.ResourceIdentity, state tftypes.Value) {
	if tfschema.Present(state) {
		r.listing.format.setIdentity(identity, tfschema.StringAt(state, "id"))
	}
}

func (r *importableResource[M]) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	if req.ID == "" && req.Identity != nil && tfschema.Present(req.Identity.Raw) {
		var err error
		req.ID, err = r.listing.format.idOf(req.Identity.Raw)
		if r.reporter(&resp.Diagnostics).addFailure("Cannot import the "+r.noun(), err) {
			return
		}
	}
	r.managedResource.ImportState(ctx, req, resp)
	r.setIdentity(resp.Identity, resp.State.Raw)
}

// Read takes the identity from the prior state, since the framework wants one even for an object that is gone or out of reach.
func (r *importableResource[M]) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	r.managedResource.Read(ctx, req, resp)
	r.setIdentity(resp.Identity, req.State.Raw)
}

func (r *importableResource[M]) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	r.managedResource.Create(ctx, req, resp)
	r.setIdentity(resp.Identity, resp.State.Raw)
}

func (r *importableResource[M]) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	r.managedResource.Update(ctx, req, resp)
	r.setIdentity(resp.Identity, resp.State.Raw)
}
