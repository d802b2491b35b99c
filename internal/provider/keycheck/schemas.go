package keycheck

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfconfig"
)

// Schemas gives the type of each of the provider's blocks.
type Schemas map[tfconfig.BlockType]tftypes.Object

// SchemasOf asks a provider for the types of its blocks, and keeps those that can hold an object.
func SchemasOf(ctx context.Context, p tfprotov6.ProviderServer) Schemas {
	schemas := Schemas{}
	resp, err := p.GetProviderSchema(ctx, &tfprotov6.GetProviderSchemaRequest{})
	if err != nil {
		return schemas
	}
	actions := map[string]*tfprotov6.Schema{}
	for name, action := range resp.ActionSchemas {
		actions[name] = action.Schema
	}
	for kind, named := range map[string]map[string]*tfprotov6.Schema{
		"provider": {"": resp.Provider}, "resource": resp.ResourceSchemas, "data": resp.DataSourceSchemas,
		"ephemeral": resp.EphemeralResourceSchemas, "list": resp.ListResourceSchemas, "action": actions,
	} {
		for name, schema := range named {
			if object, isObject := schema.ValueType().(tftypes.Object); isObject && nestsObjects(object) {
				schemas[tfconfig.BlockType{Kind: kind, Name: name}] = object
			}
		}
	}
	return schemas
}

func nestsObjects(object tftypes.Object) bool {
	for _, t := range object.AttributeTypes {
		for ; t != nil; t, _ = elementType(t) {
			if _, isObject := t.(tftypes.Object); isObject {
				return true
			}
		}
	}
	return false
}
