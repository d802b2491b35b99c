package batchapi

import (
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func listApplications(c *call) error {
	return list(c, maxPageSize, func(application wire.Application) string { return application.ID },
		fromState(c, c.account, operations.Applications))
}

func getApplication(c *call) error {
	return show(c, func(s operations) (wire.Application, error) {
		return s.Application(c.account, c.r.PathValue("application"))
	})
}

func listSupportedImages(c *call) error {
	return list(c, maxPageSize, func(image wire.SupportedImage) string { return image.ImageReference.Name() },
		fromState(c, c.account, operations.SupportedImages))
}
