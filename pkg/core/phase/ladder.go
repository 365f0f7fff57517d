package phase

import "slices"

// The limits on idle iterations, which are those that read and change nothing.
const (
	// MaxIdle idle iterations in one phase move the task to force_next.
	MaxIdle = 5
	// MaxIdleStreak idle iterations in a row, in any phases, escalate.
	MaxIdleStreak = 12
)

// Position is where a task stands among the phases.
type Position struct {
	Phase string
	Idle  int
	// Left holds the one-shot phases that the task has been through.
	Left []string
	// Piped is set while a pipeline owns the order.
	Piped bool
}

// Choice is one line of the list of available phases.
type Choice struct{ Status, Remark string }

// Accepts reports whether the model may set status from at.
func (s *Set) Accepts(at Position, status string) bool {
	switch {
	case status == at.Phase || status == Escalate:
		return true
	case at.Piped:
		return status == Done || status == Waiting
	case at.Phase == Guest:
		return status == Complete
	}
	return status == Complete || s.Open(status) && !slices.Contains(at.Left, status)
}

// Menu lists the statuses to offer. The present phase is listed after one to three
// idle iterations, each time with a stronger warning.
func (s *Set) Menu(at Position) (menu []Choice) {
	for _, status := range s.offered(at) {
		listed := slices.ContainsFunc(menu, func(c Choice) bool { return c.Status == status })
		if status != at.Phase && !listed && s.Accepts(at, status) {
			menu = append(menu, Choice{status, s.remark(at, status, len(menu) == 0)})
		}
	}
	if at.Phase == Triage && !at.Piped {
		for _, pipeline := range s.PipelineNames() {
			if p, ok := s.Startable(pipeline); ok {
				menu = append(menu, Choice{PipelinePrefix + p.Name, "(" + p.Description + ")"})
			}
		}
	}
	if remark := stayingRemark(at.Idle); remark != "" {
		menu = append(menu, Choice{at.Phase, remark})
	}
	return menu
}

func stayingRemark(idle int) string {
	switch idle {
	case 1:
		return "<- you may remain (1 idle iteration)"
	case 2:
		return "<- consider moving on (2 idle iterations)"
	case 3:
		return "<- remaining is now discouraged (3 idle iterations)"
	}
	return ""
}

func (s *Set) offered(at Position) []string {
	if at.Piped {
		return []string{Done, Escalate}
	}
	return append(slices.Clone(s.Next(at.Phase)), Complete, Escalate)
}

func (s *Set) remark(at Position, status string, first bool) string {
	switch {
	case status == Complete:
		return "(the task is done with this response)"
	case status == Escalate:
		return "(only when blocked and a person must help)"
	case status == Done:
		return "(this phase's work is finished; fill envelope)"
	case first && s.Phases[at.Phase].NextPhases != nil:
		return "<- recommended next (" + s.Phases[status].Description + ")"
	}
	return "(" + s.Phases[status].Description + ")"
}
