package batch

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/kballard/go-shellquote"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

// The limits on what may be declared.
const (
	MaxIDLength       = 64
	MaxNodesPerTarget = 10_000
	MaxArrayItems     = 100_000

	maxDisplayName       = 1024
	maxPriority          = 1000
	maxCommunicatingPool = 100
	maxDependencyRanges  = 1000
	maxDependencyText    = 64_000
	// maxArgumentSize keeps a command line or a variable under the 128 KiB that Linux passes to a process.
	maxArgumentSize = 120 << 10
)

var (
	idPattern          = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	accountNamePattern = regexp.MustCompile(`^[a-z0-9]{3,24}$`)
)

// Problems lists what is wrong with a declaration. The Check functions serve
// both the engine and plans, and give enumerations their proper spelling.
type Problems []*wire.Error

func (p Problems) first() error {
	if len(p) == 0 {
		return nil
	}
	return p[0]
}

func (p *Problems) invalid(property, format string, args ...any) {
	*p = append(*p, wire.Errorf(wire.InvalidPropertyValue, format, args...).About(property))
}

func (p *Problems) unsupported(property, why string) {
	*p = append(*p, wire.Errorf(wire.UnsupportedProperty, "%s is not supported: %s.", property, why).About(property))
}

func (p *Problems) required(property, value string) bool {
	if strings.TrimSpace(value) == "" {
		*p = append(*p, wire.Errorf(wire.MissingRequiredProperty, "A value for %s is required, and it cannot be blank.", property).About(property))
		return false
	}
	return true
}

// ValidID reports whether text can name a pool, a job or a task.
func ValidID(text string) bool {
	return len(text) <= MaxIDLength && idPattern.MatchString(text)
}

func (p *Problems) id(property, value string) {
	if p.required(property, value) && !ValidID(value) {
		p.invalid(property, "%.100q is not a valid name. Use 1 to %d letters, digits, hyphens and underscores.", value, MaxIDLength)
	}
}

func (p *Problems) between(property string, value, least, most int) {
	if value < least || value > most {
		p.invalid(property, "%d is out of range. Use a number from %d to %d.", value, least, most)
	}
}

func (p *Problems) notNegative(property string, value int) {
	if value < 0 {
		p.invalid(property, "%d is negative. Use 0 or more.", value)
	}
}

func (p *Problems) positive(property string, value wire.Duration) {
	if value <= 0 {
		p.invalid(property, "A time limit must be longer than zero. Leave it out for the default.")
	}
}

func (p *Problems) span(property string, value wire.Duration, shortest, longest time.Duration) {
	if span := time.Duration(value); value == wire.Unlimited {
		p.invalid(property, "This duration cannot be unlimited. Use one from %s to %s.", shortest, longest)
	} else if span < shortest || span > longest {
		p.invalid(property, "%s is out of range. Use a duration from %s to %s.", span, shortest, longest)
	}
}

// spanOrNever is span for a wait that may also have no end.
func (p *Problems) spanOrNever(property string, value wire.Duration, shortest, longest time.Duration) {
	if value != wire.Unlimited {
		p.span(property, value, shortest, longest)
	}
}

func (p *Problems) atLeast(property string, value wire.Duration, shortest time.Duration) {
	if span := time.Duration(value); span < shortest {
		p.invalid(property, "%s is out of range. Use a duration of %s or more.", span, shortest)
	}
}

func (p *Problems) retries(property string, count int) {
	if count < wire.NoLimit {
		p.invalid(property, "%d is not a retry count. Use 0 for no retry, a higher number for that many, or -1 for no limit.", count)
	}
}

func (p *Problems) displayName(name string) {
	if length := utf8.RuneCountInString(name); length > maxDisplayName {
		p.invalid("displayName", "The display name has %d characters, and the limit is %d.", length, maxDisplayName)
	}
}

func oneOf[T ~string](p *Problems, property string, value *T, allowed ...T) {
	var names []string
	for _, candidate := range allowed {
		if strings.EqualFold(string(*value), string(candidate)) {
			if *value != candidate { // A value that has been checked may be shared.
				*value = candidate
			}
			return
		}
		names = append(names, string(candidate))
	}
	if p.required(property, string(*value)) {
		p.invalid(property, "%.100q is not one of: %s.", *value, strings.Join(names, ", "))
	}
}

// splitCommand applies POSIX word rules and expands nothing.
func splitCommand(line string) ([]string, error) {
	return shellquote.Split(wire.UnixLines(line))
}

func (p *Problems) commandLine(property, line string) {
	if !p.required(property, line) || !p.argument(property, "The command line", line) {
		return
	}
	if words, err := splitCommand(line); err != nil {
		p.invalid(property, "The command line cannot be split into words: %s. Close the quote, or put a backslash before it.", strings.ToLower(err.Error()))
	} else if len(words) == 0 || words[0] == "" {
		p.invalid(property, "The command line names no program.")
	}
}

// argument checks text that goes to a process. It never quotes it, as it may be a secret.
func (p *Problems) argument(property, what, text string) bool {
	switch {
	case len(text) > maxArgumentSize:
		p.invalid(property, "%s has %d bytes, and the limit is %d. Put the text in a file.", what, len(text), maxArgumentSize)
	case strings.ContainsRune(text, 0):
		p.invalid(property, "%s holds a NUL character, which a process cannot be given.", what)
	default:
		return true
	}
	return false
}

func (p *Problems) environment(property string, settings []wire.NameValue) {
	for _, setting := range settings {
		if setting.Name == "" || len(setting.Name) > 1024 || strings.ContainsAny(setting.Name, "=\x00") {
			p.invalid(property, "%.100q cannot name an environment variable. Use 1 to 1024 bytes with no \"=\".", setting.Name)
		}
		p.argument(property, "Variable "+setting.Name, setting.Value)
	}
}

func (p *Problems) accountName(name string) {
	if p.required("name", name) && !accountNamePattern.MatchString(name) {
		p.invalid("name", "%.100q is not a valid account name. Use 3 to 24 lower-case letters and digits.", name)
	}
}

// CheckAccount checks all that does not depend on the catalog.
func CheckAccount(spec *wire.AccountSpec) Problems {
	var p Problems
	p.accountName(spec.Name)
	if spec.StorageAccountID != "" {
		if id, err := wire.ParseStorageID(spec.StorageAccountID); err != nil {
			p.invalid("storageAccountId", "%v.", err)
		} else {
			spec.StorageAccountID = id.String()
		}
	}
	p.required("location", spec.Location)
	spec.Location = wire.FoldLocation(spec.Location)
	oneOf(&p, "poolAllocationMode", &spec.PoolAllocationMode, wire.BatchService, wire.UserSubscription)
	for i := range spec.AllowedAuthenticationModes {
		oneOf(&p, "allowedAuthenticationModes", &spec.AllowedAuthenticationModes[i], wire.SharedKey, wire.TaskAuthenticationToken)
	}
	p.notNegative("quotas.dedicatedCores", spec.Quotas.DedicatedCores)
	p.notNegative("quotas.lowPriorityCores", spec.Quotas.LowPriorityCores)
	p.notNegative("quotas.pools", spec.Quotas.Pools)
	p.notNegative("quotas.activeJobs", spec.Quotas.ActiveJobs)
	for _, cores := range inOrder(spec.Quotas.DedicatedCoresPerFamily) {
		p.notNegative("quotas.dedicatedCoresPerFamily", cores)
	}
	return p
}

// CheckAccountRegion checks an account against the catalog.
func CheckAccountRegion(spec *wire.AccountSpec, regions *catalog.Catalog) Problems {
	region, err := regions.Region(spec.Location)
	if err != nil {
		return Problems{err}
	}
	var p Problems
	for _, family := range slices.Sorted(maps.Keys(spec.Quotas.DedicatedCoresPerFamily)) {
		oneOf(&p, "quotas.dedicatedCoresPerFamily", &family, region.Families()...)
	}
	return p
}

// CheckPool checks all that does not depend on the catalog.
func CheckPool(spec *wire.PoolSpec) Problems {
	var p Problems
	p.id("id", spec.ID)
	p.pool(spec)
	return p
}

func (p *Problems) pool(spec *wire.PoolSpec) {
	p.displayName(spec.DisplayName)
	p.required("vmSize", spec.VMSize)
	machine := &spec.VirtualMachineConfiguration
	p.required("virtualMachineConfiguration.imageReference.publisher", machine.ImageReference.Publisher)
	p.required("virtualMachineConfiguration.imageReference.offer", machine.ImageReference.Offer)
	p.required("virtualMachineConfiguration.imageReference.sku", machine.ImageReference.SKU)
	p.required("virtualMachineConfiguration.nodeAgentSKUId", machine.NodeAgentSKUID)
	oneOf(p, "virtualMachineConfiguration.nodePlacementConfiguration.policy", &machine.NodePlacement.Policy, wire.Regional, wire.Zonal)
	oneOf(p, "taskSchedulingPolicy.nodeFillType", &spec.TaskSchedulingPolicy.NodeFillType, wire.Spread, wire.Pack)
	p.between("taskSlotsPerNode", spec.TaskSlotsPerNode, 1, catalog.MaxSlotsPerNode)
	p.between("targetDedicatedNodes", spec.TargetDedicatedNodes, 0, MaxNodesPerTarget)
	p.between("targetLowPriorityNodes", spec.TargetLowPriorityNodes, 0, MaxNodesPerTarget)
	if nodes := spec.TargetDedicatedNodes + spec.TargetLowPriorityNodes; spec.EnableInterNodeCommunication && nodes > maxCommunicatingPool {
		p.invalid("targetDedicatedNodes", "A pool with inter-node communication has at most %d nodes, not %d.", maxCommunicatingPool, nodes)
	}
	p.positive("resizeTimeout", spec.ResizeTimeout)
	if spec.TargetNodeCommunicationMode != "" {
		oneOf(p, "targetNodeCommunicationMode", &spec.TargetNodeCommunicationMode, "default", "classic", "simplified")
	}
	p.autoScale(spec)
	if start := spec.StartTask; start != nil {
		p.program("startTask.", &start.Program)
		p.retries("startTask.maxTaskRetryCount", start.MaxTaskRetryCount)
	}
	if spec.Declared.NodeDeallocation != "" {
		p.deallocation("batchhub.nodeDeallocationOption", &spec.Declared.NodeDeallocation)
	}
	p.packages("applicationPackageReferences", spec.ApplicationPackageReferences)
}

func (p *Problems) deallocation(property string, option *wire.Deallocation) {
	oneOf(p, property, option, wire.DeallocateTaskCompletion, wire.DeallocateRequeue, wire.DeallocateTerminate, wire.DeallocateRetainedData)
}
