package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// tokenStatus is what the commands' --json prints of a token. Scripts read it, so fields are only ever added.
type tokenStatus struct {
	// Name is empty for the engine's own token.
	Name string    `json:"name"`
	Role wire.Role `json:"role"`
	// Accounts is empty for a token that has its role in every account.
	Accounts []string  `json:"accounts"`
	Created  time.Time `json:"created,omitzero"`
	Expires  time.Time `json:"expires,omitzero"`
	Expired  bool      `json:"expired,omitempty"`
	// Token is the secret, which only "token create" knows.
	Token string `json:"token,omitempty"`
}

func statusOfToken(principal wire.Principal) tokenStatus {
	s := tokenStatus{Name: principal.Name, Role: principal.Role, Accounts: []string{}, Expires: principal.Expires}
	for _, account := range principal.Accounts {
		s.Accounts = append(s.Accounts, account.String())
	}
	return s
}

func (s tokenStatus) accountsText() string {
	if len(s.Accounts) == 0 {
		return "every account"
	}
	return strings.Join(s.Accounts, ", ")
}

func (s tokenStatus) String() string {
	if s.Name == "" {
		return "This is the engine's own token, which has the role admin."
	}
	end := "It lasts until it is revoked."
	if !s.Expires.IsZero() {
		end = "It expires at " + s.Expires.UTC().Format(time.RFC3339) + "."
	}
	return fmt.Sprintf("Token %s has the role %s in %s. %s", s.Name, s.Role, s.accountsText(), end)
}

func (a *app) tokenCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "create NAME --role ROLE", Short: "Make a named token, and print it", Args: arguments(1, 1),
		Long: "Make a named token, and print it. The engine keeps only its digest, so it cannot be shown again.\n\n" +
			"  viewer     reads, but no key or environment\n" +
			"  submitter  also manages jobs, tasks, blobs and orchestrations\n" +
			"  owner      also manages pools, packages, hubs and the account itself\n" +
			"  admin      does everything, in all accounts: regions, faults, backups and tokens too",
		Example:           `  batchhub token create ci --role submitter --account westeurope/render --expires 30d`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	role, asJSON := cmd.Flags().String("role", "", alternatives(wire.Roles())), jsonFlag(cmd)
	accounts := cmd.Flags().StringSlice("account", nil, "an `account` in which it has the role; repeat it for more (default: every account)")
	expires := cmd.Flags().String("expires", "", "end it after this long, such as 30d or 12h (default: never)")
	var roles []string
	for _, role := range wire.Roles() {
		roles = append(roles, string(role))
	}
	// It cannot fail: the flag exists, and has no completion yet.
	_ = cmd.RegisterFlagCompletionFunc("role", cobra.FixedCompletions(roles, cobra.ShellCompDirectiveNoFileComp))
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, args []string) (err error) {
		principal := wire.Principal{Name: strings.TrimSpace(args[0]), Role: wire.Role(wire.Fold(strings.TrimSpace(*role)))}
		if !slices.Contains(wire.Roles(), principal.Role) {
			return fmt.Errorf("--role takes %s, not %q", alternatives(wire.Roles()), *role)
		}
		// A flag that is given but empty, as from an unset variable of a script, must not widen the token.
		if cmd.Flags().Changed("expires") {
			if principal.Expires, err = expiryAfter(*expires); err != nil {
				return err
			}
		}
		if cmd.Flags().Changed("account") {
			if principal.Accounts, err = tokenAccounts(cmd.Context(), engine, *accounts); err != nil {
				return err
			}
		}
		made := statusOfToken(principal)
		if made.Token, err = engine.AddToken(cmd.Context(), principal); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, made)
		}
		cmd.Println(made.Token)
		cmd.PrintErrln(made, "It cannot be shown again.")
		return nil
	})
	return cmd
}

func expiryAfter(text string) (time.Time, error) {
	age, err := flagAge("--expires", text)
	if err == nil && age <= 0 {
		err = errors.New("--expires: use a duration above zero, such as 30d, or leave it out for a token that lasts until it is revoked")
	}
	// Rounding up keeps a short life from ending before it has begun.
	return wire.Duration(age).After(time.Now().Add(time.Second - 1)).UTC().Truncate(time.Second), err
}

// tokenAccounts takes ids, whose accounts need not exist yet, and the bare names of accounts that do.
func tokenAccounts(ctx context.Context, engine *client.Client, names []string) (ids []wire.AccountID, _ error) {
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return strings.TrimSpace(name) == "" }) {
		return nil, errors.New("--account is empty; name an account, or leave it out for a token that has its role in every account")
	}
	for _, name := range names {
		id, err := resolveAccount(ctx, engine, strings.TrimSpace(name))
		if isUnknownName(err) {
			return nil, fmt.Errorf("--account: the engine has no account named %q; write one that is still to be made as LOCATION/NAME", name)
		} else if err != nil {
			return nil, fmt.Errorf("--account: %w", err)
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func (a *app) tokenListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the named tokens", Args: arguments(0, 0)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, _ []string) error {
		tokens, err := engine.Tokens(cmd.Context())
		if err != nil {
			return err
		}
		wire.SortByName(tokens, func(token wire.NamedToken) string { return token.Name })
		all, rows := []tokenStatus{}, [][]string{{"NAME", "ROLE", "ACCOUNTS", "CREATED", "EXPIRES"}}
		for _, token := range tokens {
			s, end := statusOfToken(token.Principal), "never"
			s.Created = token.Created
			if !s.Expires.IsZero() {
				s.Expired, end = !time.Now().Before(s.Expires), s.Expires.UTC().Format(time.RFC3339)
			}
			if s.Expired {
				end += " (expired)"
			}
			all, rows = append(all, s), append(rows, []string{s.Name, string(s.Role), s.accountsText(), s.Created.UTC().Format(time.RFC3339), end})
		}
		if *asJSON {
			return printJSON(cmd, all)
		}
		printRows(cmd, rows, "The engine has no named tokens.")
		return nil
	})
	return cmd
}

func (a *app) tokenRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke NAME", Short: "End a named token, with its open calls and dashboards", Args: arguments(1, 1)}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return a.liveNames(cmd.Context(), []string{"TOKEN"}, nil, typed), cobra.ShellCompDirectiveNoFileComp
	}
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, args []string) error {
		name := strings.TrimSpace(args[0])
		if err := engine.RevokeToken(cmd.Context(), name); err != nil {
			return err
		}
		cmd.Printf("Token %s is revoked.\n", name)
		return nil
	})
	return cmd
}

func (a *app) whoamiCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "whoami", Short: "Show the name, role and accounts of the token in use", Args: arguments(0, 0)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, _ []string) error {
		principal, err := engine.Principal(cmd.Context())
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, statusOfToken(*principal))
		}
		cmd.Println(statusOfToken(*principal))
		return nil
	})
	return cmd
}
