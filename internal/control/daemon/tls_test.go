package daemon_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestOnePortServesTasksLinksHubsAndCommandsUnderTLS(t *testing.T) {
	t.Parallel()
	site, ca := testbed.NewSite(t), testbed.NewAuthority(t)
	served := site.ServeTLS(ca)
	job := site.NewJob(1, 1)
	caller := site.Caller(t, job.Account)
	caller.Do("POST", "/jobs/work/tasks", `{"id": "a", "commandLine": "sh -c 'echo $AZ_BATCH_ACCOUNT_URL; cat $BATCHHUB_CA_FILE'"}`)
	caller.Do("POST", "/jobs/work/tasks", `{"id": "b", "commandLine": "true"}`)
	site.AwaitCounts(job, wire.TaskCounts{Succeeded: 2})
	testbed.Contains(t, site.Batchhub("logs", "work", "a").Succeeds(), served.Endpoint+"/", string(ca.PEM))
	testbed.Contains(t, caller.Get("/jobs/work/tasks?maxresults=1").Body, `nextLink":"`+served.Endpoint)
	testbed.Contains(t, caller.Get("/jobs/work/tasks/a/files").Body, `"url":"`+served.Endpoint)
	testbed.Contains(t, testbed.Start(t, t.TempDir(), served.Environment(), testbed.Binary(t), "status").Succeeds(), "https://127.0.0.1:")

	if _, err := addHub(t, site, job.Account).GetInstance(t.Context(), &durabletask.GetRequest{InstanceId: "none"}); err != nil {
		t.Error(err)
	}
	site.Batchhub("stop").Succeeds()
	served.Succeeds()
}

func addHub(t *testing.T, site *testbed.Site, account wire.AccountID) *client.HubConn {
	t.Helper()
	testbed.Must(t, site.AddHub(t.Context(), account, wire.HubSpec{Name: "orders"}))
	conn, err := site.DialHub(t.Context(), wire.HubID{Account: account, Name: "orders"})
	testbed.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestMistakesWithTLSAreExplained(t *testing.T) {
	t.Parallel()
	site, ca, stranger := testbed.NewSite(t), testbed.NewAuthority(t), testbed.NewAuthority(t)
	cert, key := ca.Issue(t.TempDir(), "127.0.0.1")
	_, otherKey := ca.Issue(t.TempDir(), "127.0.0.1")
	site.Batchhub("serve", "--tls-cert", cert, "--tls-key", otherKey).Fails("does not match", "key that it was issued for")
	site.Batchhub("serve", "--tls-cert", cert, "--tls-key", key, "--advertise", "localhost").Fails("covers 127.0.0.1, and not localhost", "--advertise")
	site.Batchhub("serve", "--tls-cert", cert, "--tls-key", key, "--tls-ca", stranger.File).Fails("unknown authority", "--tls-ca")

	served := site.ServeTLS(ca)
	status := func(variable string) *testbed.Process {
		return testbed.Start(t, site.Dir, append(served.Environment(), variable), testbed.Binary(t), "status")
	}
	status("BATCHHUB_CA_FILE="+stranger.File).Fails("unknown authority", "ca_file or BATCHHUB_CA_FILE")
	status("BATCHHUB_CA_FILE=" + key).Fails("holds no PEM certificate")
	status("BATCHHUB_ENDPOINT="+strings.Replace(served.Endpoint, "https", "http", 1)).Fails("speaks TLS", "Use "+served.Endpoint)
	status("BATCHHUB_ENDPOINT=" + strings.Replace(served.Endpoint, "127.0.0.1", "localhost", 1)).Fails("address that the engine advertises")

	plain := testbed.NewSite(t)
	account := plain.Caller(t, plain.NewAccount("main"))
	status("BATCHHUB_ENDPOINT=" + strings.Replace(account.Endpoint, "http", "https", 1)).Fails("begin the endpoint with http://")
}

func TestARenewedCertificateIsServedAndAnUnfitOneIsNot(t *testing.T) {
	t.Parallel()
	site, ca, next := testbed.NewSite(t), testbed.NewAuthority(t), testbed.NewAuthority(t)
	served := site.ServeTLS(ca)
	trusts := func(pem []byte) bool {
		_, err := client.New(client.Fixed(client.Target{Endpoint: served.Endpoint, Token: served.Token, CA: pem}), 0).Engine(t.Context())
		return err == nil
	}
	next.Issue(site.Dir, "127.0.0.1")
	testbed.Eventually(t, "the engine complains", func() bool { return strings.Contains(served.Output(), "unknown authority") })
	if !trusts(ca.PEM) {
		t.Error("the last good certificate is no longer served")
	}
	testbed.Must(t, os.WriteFile(ca.File, next.PEM, 0o600))
	testbed.Eventually(t, "the new certificate is served", func() bool { return trusts(next.PEM) })
	if given, _ := os.ReadFile(site.Data.CAFile()); !bytes.Equal(given, next.PEM) {
		t.Error("tasks are not told of the new authority")
	}
	site.Batchhub("status").Succeeds()
}

func TestTheDataDirectoryDoesNotDependOnTheAdvertisedAddress(t *testing.T) {
	t.Parallel()
	site, ca := testbed.NewSite(t), testbed.NewAuthority(t)
	cert, key := ca.Issue(site.Dir, "localhost")
	engine := site.Batchhub("serve", "--tls-cert", cert, "--tls-key", key, "--listen", "127.0.0.1:0", "--advertise", "localhost")
	testbed.Eventually(t, "the engine serves", func() bool { return strings.Contains(engine.Output(), "msg=serving") })
	job := site.NewJob(1, 1)
	testbed.Must(t, site.AddTask(t.Context(), job, testbed.TaskSpec("a", "sh -c 'echo $AZ_BATCH_ACCOUNT_URL'")))
	site.AwaitCounts(job, wire.TaskCounts{Succeeded: 1})
	testbed.Contains(t, site.Batchhub("logs", "work", "a").Succeeds(), "https://localhost:")
	testbed.Contains(t, engine.Output(), "name its authority with --tls-ca")
}
