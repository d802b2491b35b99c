// This program runs workflows of five activities in sequence on the Temporal server at an address, and prints how many end each second.
// It is a module of its own, so that batchhub does not depend on Temporal's SDK.
package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"strconv"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"golang.org/x/sync/errgroup"
)

const (
	queue      = "load"
	callers    = 50
	activities = 5
)

func one(context.Context) (int, error) { return 1, nil }

func sequence(ctx workflow.Context) (sum int, err error) {
	ctx = workflow.WithStartToCloseTimeout(ctx, time.Minute)
	for err == nil && sum < activities {
		var result int
		err = workflow.ExecuteActivity(ctx, one).Get(ctx, &result)
		sum += result
	}
	return sum, err
}

func runAll(temporal client.Client, count int) error {
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(callers)
	for range count {
		group.Go(func() error {
			var sum int
			run, err := temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: queue}, sequence)
			if err == nil {
				err = run.Get(ctx, &sum)
			}
			if err == nil && sum != activities {
				return fmt.Errorf("a workflow gave %d", sum)
			}
			return err
		})
	}
	return group.Wait()
}

func measure(address string, count int) error {
	temporal, err := client.Dial(client.Options{HostPort: address, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	defer temporal.Close()
	w := worker.New(temporal, queue, worker.Options{})
	w.RegisterWorkflow(sequence)
	w.RegisterActivity(one)
	if err := w.Start(); err != nil {
		return err
	}
	defer w.Stop()
	if err := runAll(temporal, count/10); err != nil { // As much warming up as batchhub gets.
		return err
	}
	began := time.Now()
	if err := runAll(temporal, count); err != nil {
		return err
	}
	fmt.Println(float64(count) / time.Since(began).Seconds())
	return nil
}

func main() {
	count, err := strconv.Atoi(os.Args[2])
	if err == nil {
		err = measure(os.Args[1], count)
	}
	if err != nil {
		log.Fatal(err)
	}
}
