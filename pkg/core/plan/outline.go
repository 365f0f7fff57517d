package plan

import (
	"fmt"
	"strings"
)

// Outline gives the plan as a Markdown list, with each step's progress.
func (p Plan) Outline() string {
	var text strings.Builder
	for _, d := range p.Deliverables {
		fmt.Fprintf(&text, "- Deliverable %s: %s (proof: %s %s)", d.ID, d.Description, d.Proof.Kind, d.Proof.Target)
		if len(d.Requirements) > 0 {
			fmt.Fprintf(&text, " meets %s", strings.Join(d.Requirements, ", "))
		}
		text.WriteByte('\n')
	}
	for _, s := range p.Steps {
		fmt.Fprintf(&text, "- Step %s: %s (covers %s)", s.ID, s.Description, strings.Join(s.Covers, ", "))
		if update, ok := p.Progress[s.ID]; ok {
			fmt.Fprintf(&text, " [%s] %s", update.Status, update.Evidence)
		}
		text.WriteByte('\n')
	}
	return text.String()
}
