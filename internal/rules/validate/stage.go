package validate

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// MaxProducers bounds the tasks and arrays that feed one stage.
const MaxProducers = 10_000

// The properties that name a stage's producers.
const (
	InputsFromProperty = "batchhub.stage.inputsFrom"
	ItemsFromProperty  = "batchhub.stage.itemsFrom"
)

func (p *Problems) stage(spec *wire.TaskSpec) {
	stage := &spec.Declared.Stage
	if stage.Version != "" {
		p.id("batchhub.stage.version", stage.Version)
	}
	if count := len(stage.InputsFrom); count > MaxProducers {
		p.invalid(InputsFromProperty, "There are %d producers, and the limit is %d. Make one task array of them.", count, MaxProducers)
		return
	}
	for _, producer := range stage.InputsFrom {
		p.producer(InputsFromProperty, spec.ID, producer)
	}
	if stage.ItemsFrom != nil {
		p.producer(ItemsFromProperty, spec.ID, *stage.ItemsFrom)
	}
}

func (p *Problems) producer(property, consumer string, producer wire.Producer) {
	p.id(property, producer.Name)
	if producer.Job != "" {
		p.id(property, producer.Job)
	} else if strings.EqualFold(producer.Name, consumer) {
		*p = append(*p, ErrCycle(consumer).About(property))
	}
}

// ErrCycle refuses work that would wait for its own results.
func ErrCycle(name string) *wire.Error {
	return wire.Errorf(wire.InvalidPropertyValue, "%s would wait for itself, through the work that it takes results from or depends on, "+
		"so it could never start. Remove one link of that cycle.", name)
}

// ErrFeedAcrossAccounts refuses a producer in another account.
func ErrFeedAcrossAccounts(producer, consumer string) *wire.Error {
	return wire.Errorf(wire.InvalidPropertyValue, "%s is in another account than %s, and results can only feed work in their own account. "+
		"Put both jobs in one account.", producer, consumer)
}

// ErrFeedAcrossFailover refuses a producer in another job, where a failover pairs either of the two.
func ErrFeedAcrossFailover(producer, producerJob, consumerJob, failover string) *wire.Error {
	return wire.Errorf(wire.InvalidPropertyValue, "The results of %s in job %s cannot feed job %s while %s pairs either job, "+
		"since that moves one job without the other. Put the stages in one job.", producer, producerJob, consumerJob, failover)
}

// ErrUnrecordedOutputs refuses a producer that uploads only to SAS URLs.
func ErrUnrecordedOutputs(producer string) *wire.Error {
	return wire.Errorf(wire.InvalidPropertyValue, "%s uploads only to a container_url, where the engine cannot keep track of its files, "+
		"so its results would hold none. Give its output_files a container.", producer)
}

var variableName = regexp.MustCompile(`^[A-Za-z0-9_]+$`)

// checkMatrix reports the first mistake only.
func checkMatrix(matrix wire.Matrix) (p Problems) {
	if len(matrix) == 0 {
		p.invalid("matrix", "The matrix has no variable. Give it a list of values for each, as in { seed = [1, 2] }.")
	} else if matrix.Size(MaxArrayItems) > MaxArrayItems {
		p.invalid("matrix", "The matrix has more than %d combinations, which is the limit. Split it into several arrays.", MaxArrayItems)
	}
	names := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(matrix)) {
		variable, values := wire.MatrixVariable(name), slices.Sorted(slices.Values(matrix[name]))
		switch other, taken := names[variable]; {
		case len(p) > 0:
			return p
		case !variableName.MatchString(name):
			p.invalid("matrix", "%.100q cannot be part of a variable's name. Use letters, digits and underscores.", name)
		case taken:
			p.invalid("matrix", "%q and %q would both set %s. Rename one.", other, name, variable)
		case len(values) == 0:
			p.invalid("matrix", "%q has no value, so the matrix has no combination. Give it one, or leave it out.", name)
		}
		names[variable] = name
		for i := 0; i < len(values) && len(p) == 0; i++ {
			if p.argument("matrix", "A value of "+name, values[i]) && i > 0 && values[i] == values[i-1] {
				p.invalid("matrix", "%q lists %.100q twice. Remove one, or add a variable such as seed to repeat a run.", name, values[i])
			}
		}
	}
	return p
}

// ErrNoItems refuses a single task as the source of an array's items.
func ErrNoItems(producer string) *wire.Error {
	return wire.Errorf(wire.InvalidPropertyValue, "%s is a single task, so it has no items. Put its results in inputs_from.", producer)
}

// ErrOtherVersion refuses results that are not their producer's present ones.
func ErrOtherVersion(producer string) *wire.Error {
	return wire.Errorf(wire.InvalidPropertyValue, "The results of %s are not those that were given: "+
		"it has changed since, or a failover has lost its last change. Plan again, with a refresh.", producer)
}
