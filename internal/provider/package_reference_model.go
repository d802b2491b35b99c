package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

type packageReferenceModel struct {
	Name    string `tfsdk:"name"`
	Version string `tfsdk:"version"`
}

func packageReferences(prefix, description string) tfschema.Attribute {
	return tfschema.Attribute{APIProperty: prefix + "applicationPackageReferences", Description: description,
		ListNested: tfschema.Attributes{
			"name": {Type: types.StringType, Required: true, Spelling: tfschema.AnyCase,
				Description: "The name of a `batchhub_application_package`."},
			"version": {Type: types.StringType, Spelling: tfschema.AnyCase,
				Description: "Its version, which is then in `$AZ_BATCH_APP_PACKAGE_name_version`. " +
					"Default: the default version, in `$AZ_BATCH_APP_PACKAGE_name`."},
		}}
}

func (m packageReferenceModel) spec() wire.PackageReference {
	return wire.PackageReference{ApplicationID: m.Name, Version: m.Version}
}

func packageReferenceOf(reference wire.PackageReference) packageReferenceModel {
	return packageReferenceModel{reference.Name(), reference.Version}
}
