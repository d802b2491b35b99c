package cli

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// completionTimeout is how long a press of Tab waits for the engine.
const completionTimeout = 2 * time.Second

// lister gives the ids or names of one kind of object. It may leave out those that do not begin as typed.
type lister func(ctx context.Context, engine *client.Client, args []string, typed string) ([]string, error)

// listers are keyed by the word that stands for an argument in a command's usage, or by a flag's name in capitals.
var listers = map[string]lister{
	"ACCOUNT":  listOf((*client.Client).Accounts, func(a wire.Account) string { return a.ID().String() }),
	"STORAGE":  listOf((*client.Client).Storages, func(s wire.Storage) string { return s.ID().String() }),
	"FAILOVER": listOf((*client.Client).Failovers, func(f wire.Failover) string { return f.Name }),
	"MACHINE":  listOf((*client.Client).Machines, func(m wire.JoinedMachine) string { return m.Name }),
	"TOKEN":    listOf((*client.Client).Tokens, func(t wire.NamedToken) string { return t.Name }),
	"FAULT":    listFaultNames,
	"POOL":     listNamed(poolsNamed),
	"JOB":      listNamed(jobsNamed),
	"HUB":      listNamed(hubsNamed),
	"TASK":     listTaskNames,
	"NODE":     listNodeNames,
}

func listOf[T any](list func(*client.Client, context.Context) ([]T, error), id func(T) string) lister {
	return func(ctx context.Context, engine *client.Client, _ []string, _ string) (ids []string, err error) {
		objects, err := list(engine, ctx)
		for _, object := range objects {
			ids = append(ids, id(object))
		}
		return ids, err
	}
}

func listNamed[ID fmt.Stringer](named func(context.Context, *client.Client, string) ([]ID, error)) lister {
	return func(ctx context.Context, engine *client.Client, _ []string, _ string) (ids []string, err error) {
		found, err := named(ctx, engine, "")
		for _, id := range found {
			ids = append(ids, id.String())
		}
		return ids, err
	}
}

func listFaultNames(ctx context.Context, engine *client.Client, _ []string, _ string) (names []string, err error) {
	faults, err := faultsInForce(ctx, engine)
	for _, fault := range faults {
		names = append(names, fault.ID)
	}
	return names, err
}

// listNodeNames leaves out the nodes that have been named already.
func listNodeNames(ctx context.Context, engine *client.Client, args []string, _ string) (names []string, err error) {
	nodes, err := listNodes(ctx, engine, "")
	for _, node := range nodes {
		if !slices.Contains(args, node.ID) {
			names = append(names, node.ID)
		}
	}
	return names, err
}

// listTaskNames lists the tasks of the job in the first argument, or else of the only job.
func listTaskNames(ctx context.Context, engine *client.Client, args []string, typed string) ([]string, error) {
	job, err := resolveJob(ctx, engine, optionalArgument(args))
	if err != nil {
		return nil, err
	}
	return engine.SomeTaskNames(ctx, job, typed)
}

// offerCompletions reads from each command's usage what its arguments name.
func (a *app) offerCompletions(cmd *cobra.Command) {
	for _, child := range cmd.Commands() {
		a.offerCompletions(child)
	}
	for _, name := range []string{"account", "pool", "hub", "job"} {
		if cmd.Flags().Lookup(name) != nil || cmd.PersistentFlags().Lookup(name) != nil {
			_ = cmd.RegisterFlagCompletionFunc(name, func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
				return a.liveNames(cmd.Context(), []string{strings.ToUpper(name)}, nil, typed), cobra.ShellCompDirectiveNoFileComp
			}) // It cannot fail: the flag exists, and has no completion yet.
		}
	}
	if cmd.HasSubCommands() || cmd.ValidArgs != nil || cmd.ValidArgsFunction != nil {
		return
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		kinds := argumentKinds(cmd.Use, len(args))
		directive := cobra.ShellCompDirectiveNoFileComp
		if slices.Contains(kinds, "FILE") || slices.Contains(kinds, "PATH") {
			directive = cobra.ShellCompDirectiveDefault
		} else if slices.Contains(kinds, "STORAGE") {
			directive |= cobra.ShellCompDirectiveNoSpace // A container follows.
		}
		return a.liveNames(cmd.Context(), kinds, args, typed), directive
	}
}

var (
	// usageGroup is one word of a usage, or the choices in a pair of braces or brackets.
	usageGroup = regexp.MustCompile(`\{[^}]*\}|\[[^]/]*\]|\S+`)
	capitals   = regexp.MustCompile(`[A-Z]+`)
)

// argumentKinds gives the words of a usage that can stand for the argument at a position.
// Of a path, such as STORAGE/CONTAINER, it gives the first part.
func argumentKinds(usage string, position int) (kinds []string) {
	_, rest, _ := strings.Cut(usage, " ")
	offset := 0
	for _, group := range usageGroup.FindAllString(rest, -1) {
		longest := 0
		for choice := range strings.SplitSeq(group, "|") {
			words := strings.Fields(choice)
			for i, word := range words {
				if at := offset + i; at == position || at < position && strings.Contains(word, "...") {
					kinds = append(kinds, capitals.FindString(word))
				}
			}
			longest = max(longest, len(words))
		}
		offset += longest
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// liveNames offers nothing where no engine answers in time, and starts none.
func (a *app) liveNames(ctx context.Context, kinds, args []string, typed string) []string {
	found := make(chan []string, 1)
	go func() {
		var names []string
		defer func() { found <- names }()
		for _, kind := range kinds {
			if list := listers[kind]; list != nil {
				if engine, err := a.connect(); err == nil {
					ids, _ := list(client.PastFaults(ctx), engine, args, typed) // A shell has nowhere to show an error.
					names = append(names, shortestNames(ids, typed)...)
				}
			}
		}
	}()
	select {
	case names := <-found:
		return names
	case <-time.After(completionTimeout):
		return nil
	}
}

// shortestNames gives the completions that begin as typed: an object's bare name where that is enough, and otherwise its id.
func shortestNames(ids []string, typed string) (names []string) {
	countByName := map[string]int{}
	for _, id := range ids {
		countByName[strings.ToLower(path.Base(id))]++
	}
	for _, id := range ids {
		if name := path.Base(id); countByName[strings.ToLower(name)] == 1 && strings.HasPrefix(name, typed) {
			names = append(names, name)
		} else if strings.HasPrefix(id, typed) {
			names = append(names, id)
		}
	}
	return names
}
