// Package tfschema lets the provider declare each attribute once, in a table, and derives from that
// table what terraform-plugin-framework has a provider write by hand for each attribute.
//
//	var attributes = tfschema.Attributes{
//		"id":      {Type: types.StringType, Computed: true, Description: "Its id."},
//		"name":    {Type: types.StringType, Required: true, RequiresReplace: true, Spelling: tfschema.AnyCase, Description: "Its name."},
//		"retries": {Type: types.Int64Type, Default: 3, APIProperty: "maxRetryCount", Description: "How often to try again."},
//	}
//
// A table gives:
//
//   - The framework's schema, of any kind: see [ResourceSchema] and the functions beside it. They panic at a
//     flag that would have no effect, so a mistake in a table fails every test that starts the provider.
//   - Models that are plain Go structs with `tfsdk` tags: [Decode] and [Encode] convert, and take null and unknown for zero.
//     Code that must tell those apart reads Terraform's raw value, with [ValueAt], [Present] and [As].
//   - Semantic equality. A [Spelling] says which texts mean the same, such as "West Europe" and "westeurope", and
//     [Attribute.SemanticEquals] compares whole values that way, so that another spelling plans no change.
//   - Validation and diagnostics. A [Reporter] checks spellings, numbers and write-only arguments,
//     and [Attributes.PathOf] finds the attribute that an error from the API is about.
//   - Stand-ins for long collections, which the framework is slow to walk: see [WithFolding].
//
// A path in this package is attribute names joined by dots, such as "start_task.command_line".
// The package knows nothing of batchhub's own objects or API.
package tfschema
