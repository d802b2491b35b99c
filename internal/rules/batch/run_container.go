package batch

import (
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// containerFor gives the container of a run on the node, if it has one, or else why it may not have it.
func (s *State) containerFor(n *node, settings *wire.ContainerSettings) (*agentwire.Container, *wire.FailureInfo) {
	if settings == nil {
		return nil, nil
	}
	if refusal := s.containerRefusal(n); refusal != "" {
		return nil, &wire.FailureInfo{Category: wire.UserError, Code: wire.ContainerRuntimeMissing, Message: refusal}
	}
	p := n.pool
	if problems := validate.ContainerInPool("", settings, &p.Spec); len(problems) > 0 {
		return nil, &wire.FailureInfo{Category: wire.UserError, Code: wire.ContainerInvalidOptions, Message: problems[0].Message.Value}
	}
	container := &agentwire.Container{
		Image: settings.ImageName, Registries: registriesOf(&p.Spec), WorkingDirectory: settings.WorkingDirectory, BindMounts: settings.BindMounts,
	}
	container.Options, _ = validate.SplitCommand(settings.RunOptions) // They were checked when they were set.
	if settings.Registry != nil {
		container.Registries = slices.Concat([]wire.ContainerRegistry{*settings.Registry}, container.Registries)
	}
	return container, nil
}

// withLatestPassword gives a task's spec the password that its array or its hub has now. A new password replaces no task.
func (t *task) withLatestPassword(spec *wire.TaskSpec) *wire.TaskSpec {
	var latest *wire.ContainerSettings
	if a := t.array(); a != nil {
		latest = a.Spec.Template.ContainerSettings
	} else if h := t.job.hub; h != nil && h.Spec.Workers != nil {
		latest = h.Spec.Workers.ContainerSettings
	}
	if latest == nil || spec.ContainerSettings == nil {
		return spec
	}
	updated, own := *spec, spec.ContainerSettings
	updated.ContainerSettings = wire.KeepPasswords(wire.KeepPasswords(wire.WithoutPasswords(own), latest), own)
	return &updated
}
