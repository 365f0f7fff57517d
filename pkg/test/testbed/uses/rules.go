package uses

import (
	"os"

	"envoy/pkg/test/testbed/world"
)

func hasRule(w *world.World) bool {
	_, err := os.Stat(w.Path("notes/envoy/rules/bills.json"))
	return err == nil
}

func addingRule() Use {
	return Use{
		Action: "add_rule", NeedsYes: true,
		Args:    `{"name": "bills", "when": {"subject": "invoice"}, "then": {"move": "Bills"}}`,
		Arrange: func(w *world.World) func() bool { return func() bool { return hasRule(w) } },
	}
}

func removingRule() Use {
	return Use{
		Action: "remove_rule", Args: `{"name": "Bills"}`,
		Arrange: func(w *world.World) func() bool {
			w.Rule("bills", `{"subject": "invoice"}`, `{"move": "Bills"}`)
			return func() bool { return !hasRule(w) }
		},
	}
}
