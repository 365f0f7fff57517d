package cmd

import (
	"strings"

	"github.com/spf13/cobra"

	"envoy/pkg/core/phase"
)

// edge is one way from a phase to another. Kind is next, forced or feedback.
type edge struct {
	From string `json:"from"`
	To   string `json:"to"`
	Kind string `json:"kind"`
}

func edges(set *phase.Set) (all []edge) {
	for _, name := range set.Names() {
		if !set.Open(name) && name != phase.Guest {
			continue
		}
		for _, next := range set.Next(name) {
			all = append(all, edge{name, next, "next"})
		}
		if forced := set.Phases[name].ForceNext; forced != "" {
			all = append(all, edge{name, forced, "forced"})
		}
	}
	for _, name := range set.PipelineNames() {
		from := phase.PipelinePrefix + name
		for _, next := range set.Pipelines[name].Phases {
			all, from = append(all, edge{from, next, "next"}), next
			if back := set.Phases[next].FeedbackTo; back != "" {
				all = append(all, edge{next, back, "feedback"})
			}
		}
	}
	return all
}

func (a *App) graphCommand() *cobra.Command {
	var format string
	c := a.listing(&cobra.Command{
		Use: "graph", Short: "Draw the ways between phases", Args: cobra.NoArgs,
		Example: "  envoy phases graph\n  envoy phases graph --format dot | dot -Tsvg > phases.svg",
		RunE: a.withPhases(func(set *phase.Set, _ []string) error {
			draw, ok := map[string]func([]edge){"text": a.drawText, "mermaid": a.drawMermaid,
				"dot": a.drawDOT}[strings.ToLower(format)]
			if a.json {
				return printJSON(a, edges(set))
			} else if !ok {
				return usagef("--format must be text, mermaid or dot")
			}
			draw(edges(set))
			return nil
		}),
	})
	c.Flags().StringVar(&format, "format", "text", "text, mermaid or dot")
	choices(c, "format", "text", "mermaid", "dot")
	return c
}

func (a *App) drawText(all []edge) {
	for i, e := range all {
		switch {
		case e.Kind != "next":
			a.printf(" (%s: %s)", e.Kind, safe(e.To))
		case i == 0:
			a.printf("%s -> %s", safe(e.From), safe(e.To))
		case all[i-1].From == e.From && all[i-1].Kind == "next":
			a.printf(", %s", safe(e.To))
		default:
			a.printf("\n%s -> %s", safe(e.From), safe(e.To))
		}
	}
	a.printf("\n")
}

func (a *App) drawMermaid(all []edge) {
	ids := map[string]int{}
	node := func(name string) {
		if ids[name] == 0 {
			ids[name] = len(ids) + 1
			a.printf("  n%d[\"%s\"]\n", ids[name], strings.ReplaceAll(safe(name), `"`, "#quot;"))
		}
	}
	a.printf("flowchart LR\n")
	for _, e := range all {
		node(e.From)
		node(e.To)
		a.printf("  n%d %s n%d\n", ids[e.From], either(e.Kind == "next", "-->", "-. "+e.Kind+" .->"), ids[e.To])
	}
}

func (a *App) drawDOT(all []edge) {
	a.printf("digraph phases {\n  rankdir=LR\n")
	for _, e := range all {
		a.printf("  %q -> %q%s\n", e.From, e.To, either(e.Kind == "next", "", " [style=dashed, label="+e.Kind+"]"))
	}
	a.printf("}\n")
}
