package cli

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/batchhub/terraform-provider-batchhub/internal/host/background"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
)

const (
	// stopSeconds cover an engine's waits for calls in flight and for the agent, or what a machine does after its drain.
	stopSeconds         = 90
	serviceDrainTimeout = time.Minute
)

// unit is what a service manager is to run.
type unit struct {
	Program     string
	Arguments   []string
	Environment map[string]string
	Home        string
	// Joins is true of a joined machine's unit, and false of an engine's.
	Joins       bool
	StopSeconds int64
}

// In both units the manager stops the engine alone, which decides what becomes of its tasks. They then outlive its crash.
// Delegate=yes lets the agent have cgroups for tasks' limits.
// A machine's tasks end with its agent.
var units = template.Must(template.New("").Funcs(template.FuncMap{"word": systemdWord, "argument": systemdArgument, "xml": xmlText}).Parse(`
{{- define "systemd" -}}
[Unit]
Description=batchhub {{if .Joins}}machine{{else}}engine{{end}}
After=network.target

[Service]
Type=exec
ExecStart={{word .Program}}{{range .Arguments}} {{argument .}}{{end}}
{{- range $name, $value := .Environment}}
Environment={{word (print $name "=" $value)}}
{{- end}}
Restart=on-failure
RestartSec=5
{{- if .Joins}}
RestartPreventExitStatus=` + strconv.Itoa(dismissedExitCode) + `
KillMode=mixed
{{- else}}
KillMode=process
{{- end}}
Delegate=yes
OOMPolicy=continue
TimeoutStopSec={{.StopSeconds}}

[Install]
WantedBy=default.target
{{end}}

{{- define "launchd" -}}
<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>local.batchhub{{if .Joins}}.machine{{end}}</string>
  <key>ProgramArguments</key>
  <array>
    <string>{{xml .Program}}</string>
    {{- range .Arguments}}
    <string>{{xml .}}</string>
    {{- end}}
  </array>
  <key>EnvironmentVariables</key>
  <dict>
    {{- range $name, $value := .Environment}}
    <key>{{$name}}</key><string>{{xml $value}}</string>
    {{- end}}
  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>AbandonProcessGroup</key><true/>
  <key>ExitTimeOut</key><integer>{{.StopSeconds}}</integer>
  <key>StandardErrorPath</key><string>{{xml .Home}}/Library/Logs/batchhub{{if .Joins}}-machine{{end}}.log</string>
</dict>
</plist>
{{end}}`))

// systemdWord quotes as Go does, which systemd reads alike, and keeps % from beginning a specifier.
func systemdWord(text string) string {
	return strings.ReplaceAll(strconv.Quote(text), "%", "%%")
}

// systemdArgument also keeps $ from beginning a variable, as it does in arguments alone.
func systemdArgument(text string) string {
	return strings.ReplaceAll(systemdWord(text), "$", "$$")
}

func xmlText(text string) (string, error) {
	var escaped strings.Builder
	err := xml.EscapeText(&escaped, []byte(text))
	return escaped.String(), err
}

// pathFlags are those of "serve" that name a file, which a service would look for in another directory.
var pathFlags = []string{"tls-cert", "tls-key", "tls-ca", "shared-dir"}

func (a *app) serviceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "service [systemd | launchd]", Short: "Print a unit that starts the engine again after a reboot",
		Long: "Print a unit that runs \"batchhub serve\" on this data directory, with the flags given here.\n\n" +
			"The default is launchd on macOS, and otherwise systemd. Tasks get this shell's PATH, language and time zone.",
		Example: "  mkdir -p ~/.config/systemd/user\n" +
			"  batchhub service > ~/.config/systemd/user/batchhub.service\n" +
			"  systemctl --user enable --now batchhub",
		Args: arguments(0, 1), ValidArgs: managers,
	}
	readFlags := a.serveFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		manager, err := chooseManager(optionalArgument(args))
		if err != nil {
			return err
		}
		dir, err := a.dir()
		if err != nil {
			return err
		}
		// A flag that "serve" refuses would otherwise show only in the manager's log.
		config, err := readFlags(dir)
		if err = cmp.Or(datadir.CheckSystem(runtime.GOOS), err, config.CheckAddresses()); err != nil {
			return err
		}
		given, err := givenFlags(cmd.LocalFlags())
		if err != nil {
			return err
		}
		u := a.newUnit(append([]string{"serve", "--data-dir=" + string(dir)}, given...))
		if err := u.check(manager); err != nil {
			return err
		}
		return units.ExecuteTemplate(cmd.OutOrStdout(), manager, u)
	}
	cmd.AddCommand(a.joinServiceCommand())
	return cmd
}

func (a *app) joinServiceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "join URL[,URL] [systemd | launchd]", Short: "Print a unit that has this machine join again after a reboot",
		Long: "Print a unit that runs \"batchhub join\" with the flags given here.\n\n" +
			"If the machine has no credential yet, this first trades BATCHHUB_JOIN_TOKEN for one, so the unit holds no secret.",
		Example: "  mkdir -p ~/.config/systemd/user\n" +
			"  batchhub service join https://engine.example:8443 --zone 1 > ~/.config/systemd/user/batchhub-machine.service\n" +
			"  systemctl --user enable --now batchhub-machine",
		Args: arguments(1, 2),
	}
	readFlags := a.joinFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		manager, err := chooseManager(optionalArgument(args[1:]))
		if err != nil {
			return err
		}
		join, err := readFlags(args[0])
		if err != nil {
			return err
		}
		if join.DrainTimeout == 0 { // A manager that has lost patience kills the guard too, and leaves containers running.
			join.DrainTimeout, join.Args = serviceDrainTimeout, append(join.Args, "--drain-timeout="+serviceDrainTimeout.String())
		}
		u := a.newUnit(join.Args)
		u.Joins, u.StopSeconds = true, stopSeconds+int64(join.DrainTimeout.Seconds())
		if err := u.check(manager); err != nil {
			return err
		}
		if err := join.Enrol(cmd.Context()); err != nil {
			return err
		}
		return units.ExecuteTemplate(cmd.OutOrStdout(), manager, u)
	}
	return cmd
}

var managers = []string{"systemd", "launchd"}

func chooseManager(given string) (string, error) {
	switch {
	case slices.Contains(managers, given):
		return given, nil
	case given != "":
		return "", fmt.Errorf("the service manager is %s, not %q", alternatives(managers), given)
	case runtime.GOOS == "darwin":
		return "launchd", nil
	default:
		return "systemd", nil
	}
}

// newUnit runs this program with the arguments.
func (a *app) newUnit(arguments []string) *unit {
	u := &unit{Program: a.executable, Arguments: arguments, Environment: background.BaseEnvironment(), StopSeconds: stopSeconds}
	// These belong to a login, and the manager sets its own.
	for _, name := range []string{"TMPDIR", "USER", "LOGNAME"} {
		delete(u.Environment, name)
	}
	u.Home, _ = os.UserHomeDir() // Without one, the log goes to the system's /Library/Logs.
	return u
}

// givenFlags writes out the flags that were given, so that they mean the same in any directory.
func givenFlags(flags *pflag.FlagSet, except ...string) (given []string, err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed || slices.Contains(except, flag.Name) || err != nil {
			return
		}
		value := flag.Value.String()
		if value != "" && slices.Contains(pathFlags, flag.Name) {
			value, err = filepath.Abs(value)
		}
		given = append(given, "--"+flag.Name+"="+value)
	})
	return given, err
}

// check refuses what no escape would get past the manager.
func (u *unit) check(manager string) error {
	if manager == "systemd" && strings.ContainsAny(u.Program, `"'\`) {
		return fmt.Errorf("systemd runs no program with a quote or a backslash in its path, as %s has; "+
			"run \"batchhub install --bin-dir FOLDER\", and print the unit with that copy", u.Program)
	}
	texts := append([]string{u.Program, u.Home}, u.Arguments...)
	for name, value := range u.Environment {
		texts = append(texts, name+"="+value)
	}
	for _, text := range texts {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return fmt.Errorf("%q has a control character or is not UTF-8, so a unit cannot hold it; use another name", text)
		}
	}
	return nil
}
