package cli

import (
	"context"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/host/background"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/agent"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/container"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/process"
)

func (a *app) agentCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "agent", Short: "Host the engine's nodes (the engine starts this itself)", Args: arguments(0, 0)}
	nodeDir := cmd.Flags().String("node-dir", "", "host one node of a cluster, with its files in this folder")
	cmd.RunE = a.withDir(func(cmd *cobra.Command, dir datadir.Dir) error {
		if err := datadir.CheckSystem(runtime.GOOS); err != nil {
			return err
		}
		if *nodeDir != "" {
			return agent.RunRemote(cmd.Context(), *nodeDir, a.executable, logger())
		}
		background.CollectLessOften() // A cluster's node has too little memory set aside for that.
		return agent.RunLocal(cmd.Context(), dir, a.executable, rotatingLogger(dir.AgentLog()))
	})
	return cmd
}

func guardCommand() *cobra.Command {
	return &cobra.Command{
		Use: "guard MARK [CONTAINERS]", Hidden: true, Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			process.ServeGuard(cmd.InOrStdin(), args[0])
			if len(args) == 1 {
				return nil
			}
			return container.RemoveLeftovers(context.WithoutCancel(cmd.Context()), args[1])
		},
	}
}
