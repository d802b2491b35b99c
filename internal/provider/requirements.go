package provider

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// requirements is a task of any kind, to be checked against its account. at is the dotted path before its arguments.
type requirements struct {
	at   string
	task wire.TaskSpec
}

func jobRequirements(at string, spec *wire.JobSpec) (all []requirements) {
	if task := spec.JobManagerTask; task != nil {
		all = append(all, requirements{at + "job_manager_task.", task.Task()})
	}
	if task := spec.JobPreparationTask; task != nil {
		all = append(all, requirements{at + "job_preparation_task.", wire.TaskSpec{Program: task.Program}})
	}
	if task := spec.JobReleaseTask; task != nil {
		all = append(all, requirements{at + "job_release_task.", wire.TaskSpec{Program: task.Program}})
	}
	return all
}

func poolRequirements(spec *wire.PoolSpec) []requirements {
	return []requirements{
		{"", wire.TaskSpec{ApplicationPackageReferences: spec.ApplicationPackageReferences}},
		{"start_task.", wire.TaskSpec{Program: orZero(spec.StartTask).Program}},
	}
}

// storageArgument names the first argument that needs a linked storage account, or is "".
func (n requirements) storageArgument() string {
	switch {
	case len(n.task.ApplicationPackageReferences) > 0:
		return n.at + "application_packages"
	case wire.ReadsStorage(n.task.ResourceFiles):
		return n.at + "resource_files"
	case n.task.Declared.Checkpoint != nil:
		return n.at + "checkpoint"
	case wire.UsesStorage(&n.task):
		return n.at + "output_files"
	}
	return ""
}

// checkRequirements reports what an account will lack. Where it may be one of several, only what all of them lack counts.
func (p *resourcePlan[M]) checkRequirements(ctx context.Context, accounts []string, all ...requirements) error {
	all = slices.DeleteFunc(all, func(n requirements) bool {
		return n.storageArgument() == "" && n.task.AuthenticationTokenSettings.Access == nil
	})
	if len(all) == 0 || slices.Contains(accounts, "") {
		return nil
	}
	var problems validate.Problems
	for _, account := range sortedSet(accounts) {
		var err error
		if problems, err = p.unmetRequirements(client.PastFaults(ctx), ignoreError(wire.ParseAccountID(account)), all); err != nil || len(problems) == 0 {
			return err
		}
	}
	p.refuse(problems...)
	return nil
}

func (c *connection) unmetRequirements(ctx context.Context, id wire.AccountID, all []requirements) (problems validate.Problems, err error) {
	account, known, err := c.knownAccount(ctx, id)
	if err != nil || !known {
		return nil, err
	}
	for _, n := range all {
		if n.task.AuthenticationTokenSettings.Access != nil && !slices.Contains(account.AllowedAuthenticationModes, wire.TaskAuthenticationToken) {
			problems = append(problems, invalid(n.at+"authentication_token",
				"Account %s does not allow TaskAuthenticationToken. Add it to its allowed_authentication_modes, or set authentication_token = false.", id))
		}
		if at := n.storageArgument(); at != "" && account.StorageAccountID == "" {
			problems = append(problems, validate.ErrNoStorage(id, "Packages, and containers that are given by name,").About(at))
			continue
		}
		for _, reference := range n.task.ApplicationPackageReferences {
			if found, err := c.hasPackage(ctx, id, reference); err != nil {
				return nil, err
			} else if !found {
				problems = append(problems, invalid(n.at+"application_packages", "Account %s has no version of application %s that is %s. "+
					"If a batchhub_application_package makes it, take the name from that resource, so that it comes first.",
					id, reference.Name(), cmp.Or(reference.Version, "the default")))
			}
		}
	}
	return problems, nil
}

// knownAccount is an account as the plan will leave it, unless that is neither planned nor there.
func (c *connection) knownAccount(ctx context.Context, id wire.AccountID) (wire.AccountSpec, bool, error) {
	if spec, planned := c.planned.account(id); planned {
		return spec, true, nil
	}
	account, err := c.Account(ctx, id)
	if wire.IsNotFound(err) {
		return wire.AccountSpec{}, false, nil
	}
	return orZero(account).AccountSpec, err == nil, err
}

// hasPackage takes what is not known yet, which is "", to match anything.
func (c *connection) hasPackage(ctx context.Context, account wire.AccountID, reference wire.PackageReference) (bool, error) {
	matches := func(a, b string) bool { return a == "" || b == "" || strings.EqualFold(a, b) }
	c.planned.mu.Lock()
	planned := slices.ContainsFunc(c.planned.packages, func(m packageModel) bool {
		return matches(m.AccountID, account.String()) && matches(m.Name, reference.Name()) && matches(m.Version, reference.Version) &&
			(reference.Version != "" || m.Default)
	})
	c.planned.mu.Unlock()
	if planned || reference.Name() == "" {
		return true, nil
	}
	application, err := c.Application(ctx, account, reference.Name())
	if err != nil {
		return false, unlessNotFound(err)
	}
	for _, version := range application.Versions {
		if reference.Version == "" {
			found, err := c.Package(ctx, wire.PackageID{Account: account, Name: application.ID, Version: version})
			if err != nil || found.Default {
				return err == nil, err
			}
		} else if strings.EqualFold(version, reference.Version) {
			return true, nil
		}
	}
	return false, nil
}

// accountsOf lists the accounts that a job may be in. One that has no id yet is among the new ones.
func (c *connection) accountsOf(job string) []string {
	if job != "" {
		return []string{ignoreError(wire.ParseJobID(job)).Account.String()}
	}
	c.planned.mu.Lock()
	defer c.planned.mu.Unlock()
	return mapSlice(c.planned.jobs[""], func(m *jobModel) string { return m.AccountID })
}
