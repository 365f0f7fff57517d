package cmd

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"envoy/pkg/app/doctor"
	"envoy/pkg/app/loopback"
	"envoy/pkg/test/testbed"
	"envoy/pkg/test/testbed/world"
)

// newPatient returns an installation whose models give doctor's test call its right answer.
func newPatient(t *testing.T) *cli {
	c := newCLI(t)
	answerWith(c, world.Answer{Content: world.Say("Marigold and lighthouse.")})
	return c
}

func answerWith(c *cli, answer world.Answer) {
	c.Model.Handle(func(world.Call) world.Answer { return answer })
}

func TestDoctorChangesNothing(t *testing.T) {
	c := newPatient(t)
	examine := func() {
		c.Ask("Peru", "What is its capital?")
		c.Config()
		before := c.snapshot(".")
		out := c.ok("doctor")
		c.Contains(out, "ok   imap", "ok   smtp", "ok   phases", "from "+world.Owner+" is proven")
		c.unchanged(".", before)
	}
	examine()
	c.ok("run")
	examine()
}

func TestDoctorCallsEachModelOnceAsATaskDoesAndSaysTheCost(t *testing.T) {
	c := newPatient(t)
	c.Set("models.nano.id", "test-mini")
	c.Settings["models.full.prices"] = "{ input = 0, output = 100 }"
	answerWith(c, world.Answer{Content: world.Say("marigold, lighthouse"), Tokens: 10_000})
	c.Ask("Peru", "What is its capital?")
	c.Contains(c.ok("doctor"), "ok   model     full is test-full", "cost $1.00")
	c.ok("run")
	calls := c.Model.Calls()
	if len(calls) != 3 {
		t.Fatalf("there were %d calls, want one for each of two models and one for the task", len(calls))
	}
	test, task := calls[1], calls[2]
	c.Contains(test.Messages[0], task.Messages[0])
	c.Contains(string(test.Body), gjson.GetBytes(task.Body, "response_format").Raw, "Current phase: triage")
	c.Lacks(test.Prompt, "Peru")
}

func TestDoctorGivesEachFindingItsFix(t *testing.T) {
	const tag = "k3vq9x2m7hd4"
	for name, want := range map[string]struct {
		spoil  func(*cli)
		check  string
		status doctor.Status
		fix    string
	}{
		"wrong password": {func(c *cli) { c.WriteFile("password", "wrong") }, "imap", doctor.Fail, "/password"},
		"unknown model": {func(c *cli) { answerWith(c, world.Answer{Status: 404, Content: "model_not_found"}) },
			"model", doctor.Fail, "model's id"},
		"schema ignored": {func(c *cli) { answerWith(c, world.Answer{Content: "Marigold and lighthouse."}) },
			"model", doctor.Fail, "structured outputs"},
		"prompt cut": {func(c *cli) { answerWith(c, world.Answer{Status: 400, Content: "exceeds the context size"}) },
			"model", doctor.Fail, "a context of"},
		"message dropped": {func(c *cli) { answerWith(c, world.Answer{Content: world.Say("Lighthouse.")}) },
			"model", doctor.Warn, "the whole prompt"},
		"missing key": {func(c *cli) { c.Must(os.Remove(c.Path("key"))) }, "model", doctor.Fail, "first line"},
		"bad phase":   {func(c *cli) { c.Phase("working", `"model": "huge"`) }, "phases", doctor.Fail, `"full"`},
		"bad rule": {
			func(c *cli) { c.WriteFile("notes/envoy/rules/bad.json", brokenRule) },
			"rules", doctor.Fail, `"when" takes`,
		},
		"notes mistyped": {func(c *cli) { c.Set("notes_dir", "ntoes") }, "notes", doctor.Warn, "correct notes_dir"},
		"notes are file": {func(c *cli) { c.Set("notes_dir", "key") }, "notes", doctor.Fail, "must be a folder"},
		"budget too small": {
			func(c *cli) { c.Settings["limits.daily_usd"] = "0.0001" }, "budget", doctor.Fail, "raise limits.daily_usd",
		},
		"damaged ledger": {func(c *cli) { c.WriteFile("state/ledger.db", strings.Repeat("junk", 500)) }, "state",
			doctor.Fail, "backup"},
		"damaged key":   {func(c *cli) { c.WriteFile("state/signing.key", "junk") }, "state", doctor.Fail, "backup"},
		"state is file": {func(c *cli) { c.WriteFile("state", "") }, "state", doctor.Fail, "state_dir"},
		"open secret": {func(c *cli) { c.Must(os.Chmod(c.Path("key"), 0o644)) }, "secrets", doctor.Warn,
			"chmod 600"},
		"no mail yet": {func(c *cli) { c.Set("trust.tag", tag) }, "owner", doctor.Warn, "envoy+TAG@example.org"},
		"no proof": {func(c *cli) { c.Deliver(world.Mail{Unproven: true}) }, "owner", doctor.Fail,
			"set trust.tag"},
		"calendar down": {
			func(c *cli) { c.Set("calendar.url", "http://"+testbed.UnusedAddr(t)) },
			"calendar", doctor.Fail, "check [calendar]",
		},
		"feed down": {
			func(c *cli) { c.Settings["calendar.feeds"] = "['http://" + testbed.UnusedAddr(t) + "/" + tag + "']" },
			"calendar", doctor.Warn, "address of a feed",
		},
		"tag not used": {
			func(c *cli) { delete(c.Settings, "trust.authserv_id"); c.Set("trust.tag", tag); c.Ask("Hello", "") },
			"owner", doctor.Fail, "or write to envoy+TAG@example.org",
		},
		"unproven Cc": {
			func(c *cli) {
				c.Deliver(world.Mail{Unproven: true,
					Header: map[string]string{"To": world.Stranger, "Cc": world.Envoy}})
				c.Ask("Later", "")
			},
			"owner", doctor.Fail, "mail that others get too",
		},
		"search by whole words": {
			func(c *cli) {
				c.IMAP.Always(" TO ", testbed.Action{Reply: "TAG OK nothing found"})
				c.Deliver(world.Mail{Unproven: true})
			},
			"owner", doctor.Fail, "set trust.tag",
		},
		"no price": {func(*cli) {}, "model", doctor.Warn, "models.nano.prices"},
		"Fastmail files requests away": {
			func(c *cli) {
				c.Set("provider", "fastmail")
				c.Set("address", "ada+envoy@example.org")
				c.Must(c.Server.Deliver("Envoy", c.Compose(world.Mail{}), c.Now()))
			},
			"folders", doctor.Fail, `rename that folder to "Envoy tasks"`,
		},
		"unpinned server": {
			func(c *cli) { delete(c.Settings, "trust.authserv_id"); c.Ask("Hello", "") },
			"owner", doctor.Fail, `trust.authserv_id = "` + world.Receiver + `"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newPatient(t)
			want.spoil(c)
			out, _ := c.exits(either(want.status == doctor.Fail, 1, 0), "doctor", "--json")
			c.Lacks(out, tag)
			if !slices.ContainsFunc(decode[[]doctor.Check](c, out), func(got doctor.Check) bool {
				return got.Name == want.check && got.Status == want.status && strings.Contains(got.Fix, want.fix)
			}) {
				t.Errorf("no %s of %s whose fix has %q:\n%s", want.status, want.check, want.fix, out)
			}
		})
	}
}

func TestDoctorNamesAMissingConfigOrFolder(t *testing.T) {
	c := newPatient(t)
	out, _ := c.exits(1, "doctor", "--config", c.Path("none.toml"))
	c.Contains(out, "fail config", "envoy init")
	out, _ = c.exits(1, "doctor", "--folder", "Requests")
	c.Contains(out, "fail folders", "Archive")
}

func TestDoctorAcceptsASecretHandedOverThroughItsGroup(t *testing.T) {
	c := newPatient(t)
	c.Must(os.Chmod(c.Path("key"), 0o440))
	c.Contains(c.ok("doctor"), "other users can read")
	if err := os.Chown(c.Path("key"), os.Getuid()+1, -1); err != nil {
		t.Skip("only root can give a file away")
	}
	c.Lacks(c.ok("doctor"), "other users can read")
}

func TestDoctorSaysWhereEventsAreSaved(t *testing.T) {
	c := newPatient(t)
	c.Set("calendar.url", testbed.StartRadicale(t).URL)
	c.Set("calendar.username", "envoy")
	c.Contains(c.ok("doctor"), "ok   calendar", "saved in envoy/work")
}

func TestDoctorSendsAMailRoundAndLeavesNone(t *testing.T) {
	c := newPatient(t)
	c.Contains(c.ok("doctor", "--send"), "ok   store", "ok   send", "came back")
	c.Only(c.SentTo(world.Envoy))
	for _, folder := range []string{"INBOX", "Trash", "Envoy/Waiting"} {
		if left := c.List(folder); left != nil {
			t.Errorf("%d mails are left in %s", len(left), folder)
		}
	}
}

func TestDoctorSaysWhatWentWrongWithItsTestMail(t *testing.T) {
	reply := func(text string) testbed.Action { return testbed.Action{Reply: text} }
	for want, spoil := range map[string]func(*cli){
		"may make folders":          func(c *cli) { c.IMAP.Always("CREATE", reply("TAG NO operation not allowed")) },
		"SendAsDenied":              func(c *cli) { c.SMTP.Always("DATA", reply("554 5.2.0 SendAsDeniedException")) },
		"did not arrive":            func(c *cli) { c.Set("trust.tag", "k3vq9x2m7hd4") }, // it has no plus addresses
		"no such user":              func(c *cli) { c.SMTP.Always("RCPT", reply("550 5.1.1 no such user")) },
		`but in the folder "INBOX"`: func(*cli) {},
	} {
		t.Run(want, func(t *testing.T) {
			c := newPatient(t)
			spoil(c)
			folder := either(strings.Contains(want, "INBOX"), "Drafts", "INBOX")
			out, _ := c.exits(1, "doctor", "--send", "--wait", "30ms", "--folder", folder)
			c.Contains(out, want)
			c.Lacks(out, "k3vq9x2m7hd4")
		})
	}
}

func TestDoctorSaysWhatTheProviderChanges(t *testing.T) {
	c := newPatient(t)
	c.Settings["smtp.saves_sent"] = "true"
	c.SMTP.Always("Reply-To:", testbed.Action{Swallow: true})
	c.SMTP.Always("Message-ID:", testbed.Action{Replace: "Message-ID: <other@example.org>"})
	c.Contains(c.ok("doctor", "--send"), "Reply-To was dropped", "Message-ID was replaced", "saves_sent = false")
}

func TestDoctorsReportHasTheFailureAndNothingPrivate(t *testing.T) {
	const tag = "k3vq9x2m7hd4"
	c := newPatient(t)
	c.Set("trust.tag", tag)
	c.Deliver(world.Mail{Subject: "Divorce", Unproven: true})
	c.SMTP.Always("RCPT", testbed.Action{Reply: "550 5.1.1 <envoy+" + tag + "@example.org>: no such user"})
	c.IMAP.Once("LOGIN", testbed.Action{Reply: "TAG NO Server Unavailable. 15"})
	c.exits(75, "run", "--folder", "Lawyer")
	out, _ := c.exits(1, "doctor", "--send", "--report")
	c.Contains(out, runtime.Version(), "UIDPLUS", "AUTH PLAIN", "no such user", "Server Unavailable. 15", "not proven")
	c.Lacks(out, tag, "Divorce", "Lawyer", "ada@", "envoy@", "envoy at", c.Dir, loopback.Password)
}
