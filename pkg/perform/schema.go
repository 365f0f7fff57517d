package perform

import (
	"sync"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/plan"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/service/llm"
)

// variantFor names one of the forms of the EnvoyResponse schema: guest, base,
// slow, or a kind of envelope.
func variantFor(t *task.Task, p phase.Phase) string {
	switch {
	case !policy.RightsOf(t.Role).ForOwner:
		return "guest"
	case t.Pipeline != nil:
		return string(p.Envelope)
	case t.Slow:
		return "slow"
	}
	return "base"
}

var schemas sync.Map

// Schema returns a variant of EnvoyResponse. It is the same bytes every time.
func Schema(variant string) *llm.Schema {
	schema, ok := schemas.Load(variant)
	if !ok {
		schema, _ = schemas.LoadOrStore(variant, sync.OnceValue(func() *llm.Schema {
			return llm.NewSchema[task.Response]("EnvoyResponse", omitted(variant)...)
		}))
	}
	return schema.(func() *llm.Schema)()
}

// omitted lists the fields that a variant lacks.
func omitted(variant string) []string {
	planning := []string{"plan", "step_updates", "close"}
	switch variant {
	case "base":
		return append(planning, "envelope", "urgent")
	case "slow":
		return []string{"assessment", "envelope", "urgent"}
	case "guest":
		return append(planning, "envelope", "assessment", "bundle_key", "search_emails", "fetch_urls", "read_files",
			"write_notes", "delete_notes", "write_files", "delete_emails", "wait", "schedule", "cancel_tasks", "calls",
			"send_emails.cc", "send_emails.in_reply_to", "send_emails.attach", "send_emails.draft",
			"send_emails.as_owner")
	}
	omit := append(planning, "assessment", "urgent")
	for kind, fields := range map[phase.Envelope][]string{
		phase.Plan: {"deliverables", "steps", "rules"}, phase.Build: {"commit_message"},
		phase.Review: {"findings", "approved"}, phase.Claims: {"claims"},
	} {
		for _, field := range fields {
			if string(kind) != variant {
				omit = append(omit, "envelope."+field)
			}
		}
	}
	return omit
}

// ReviewSchema is the schema of the second model's answer.
func ReviewSchema() *llm.Schema { return llm.NewSchema[plan.Review]("GuideReview") }
