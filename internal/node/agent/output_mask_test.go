package agent_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func withSecret(value string) func(*agentwire.Run) {
	return func(run *agentwire.Run) {
		run.Environment, run.Secrets = []wire.NameValue{{Name: "SECRET", Value: value}}, []string{value}
	}
}

func (r *rig) stdoutOf(name string) string {
	text, _ := os.ReadFile(r.path(taskDir(name) + "/" + wire.StdoutFile))
	return string(text)
}

func TestASecretIsMaskedHoweverAShellQuotesIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const script = `set -x; copy=$SECRET; : "$SECRET" "key=$SECRET" $SECRET; export -p | grep -A3 SECRET; printenv SECRET`
	for _, secret := range []string{
		"zq-plain", `zq'z"q$z\q`, "zq-first-line\nzq-second-line\n", "zq\tzq-tab\x01", "zq-café-ü", "zq-one-word zq$other*",
	} {
		for _, shell := range [][]string{{"sh"}, {"env", "LC_ALL=C", "bash"}, {"env", "LC_ALL=C.UTF-8", "bash"}} {
			text := script
			if strings.Contains(secret, "\t") { // Split there, it has a word that is too short to mask.
				text = strings.Replace(text, " $SECRET;", ";", 1)
			}
			args := slices.Concat(shell, []string{"-c", text})
			output := r.complete("j/t", "", withSecret(secret), func(run *agentwire.Run) { run.Args = args }).Output
			for _, printed := range []string{string(output.Stdout.Data), string(output.Stderr.Data)} {
				if strings.Contains(printed, "zq") || !strings.Contains(printed, "***") {
					t.Errorf("with %q, %s printed:\n%s", secret, shell, printed)
				}
			}
		}
	}
}

func TestASecretThatIsWrittenInPiecesNeverReachesTheFile(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	run := r.start("j/t", `printf 'key: hush-'; until [ -e go ]; do sleep 0.01; done; printf 'hush, hus'; exit 3`, withSecret("hush-hush"))
	testbed.Eventually(t, "all but the secret's start is shown", func() bool { return r.stdoutOf("j/t") == "key: " })
	testbed.Must(t, os.WriteFile(r.path(taskDir("j/t")+"/wd/go"), nil, 0o600))
	if result := r.result(run); result.ExitCode != 3 || string(result.Output.Stdout.Data) != "key: ***, hus" || r.stdoutOf("j/t") != "key: ***, hus" {
		t.Errorf("got %+v, and the file %q", result, r.stdoutOf("j/t"))
	}
}

func TestLongOutputIsMaskedWholeAndItsTailCutsNoSecret(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	tail := r.complete("j/t", `yes "x $SECRET" | head -n 200000`, withSecret("hush-hush")).Output.Stdout
	want := strings.Repeat("x ***\n", 200000)
	if r.stdoutOf("j/t") != want || tail.Size != int64(len(want)) || string(tail.Data) != want[len(want)-wire.OutputTailSize:] {
		t.Errorf("the file has %d bytes and the tail says %d, want %d", len(r.stdoutOf("j/t")), tail.Size, len(want))
	}
}

func TestADaemonsOutputIsMaskedAfterItsRunHasEnded(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.complete("j/p", `{ until [ -e go ]; do sleep 0.01; done; echo "late $SECRET"; } & echo early`, asPreparation, withSecret("hush-hush"))
	testbed.Must(t, os.WriteFile(r.path(taskDir("j/p")+"/wd/go"), nil, 0o600))
	testbed.Eventually(t, "the daemon's line is there", func() bool { return r.stdoutOf("j/p") == "early\nlate ***\n" })
}

func TestOnlyARunWithSecretsWritesToAPipe(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const isPipe = `[ -p /dev/stdout ]`
	if r.complete("j/t", isPipe).ExitCode == 0 || r.complete("j/t", isPipe, withSecret("hush")).ExitCode != 0 {
		t.Error("it is the other way round")
	}
}

func TestAFailuresMessageIsMasked(t *testing.T) {
	t.Parallel()
	result := newRig(t).complete("j/t", "", func(run *agentwire.Run) {
		run.Environment, run.Secrets = []wire.NameValue{{Name: "PATH", Value: "/hush"}}, []string{"/hush"}
	})
	testbed.Contains(t, result.Failure.Message, "PATH=***.")
}
