package action

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"envoy/pkg/app/config"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/service/tools"
	"envoy/pkg/words"
)

const (
	// toolMenuBytes is about the most that the tools take of each prompt, however many there are.
	toolMenuBytes = 1000
	// toolsInFull is how many of the tools that a search finds come with their schemas.
	toolsInFull = 5
)

// serverTools is one server's tools, and why it did not answer, if it did not.
type serverTools struct {
	server  string
	tools   []tools.Tool
	trouble error
}

// listTools starts only the servers whose cached lists are stale, and those side by side.
func (k *Kit) listTools(ctx context.Context) []serverTools {
	all := make([]serverTools, len(k.Tools))
	var group sync.WaitGroup
	for i, server := range k.Tools {
		group.Go(func() {
			offered, err := server.Tools(ctx)
			all[i] = serverTools{server.Name, offered, err}
		})
	}
	group.Wait()
	return all
}

// ToolMenu tells a task of the tools that its phase may call. Servers wrote it, so it must be fenced.
func (k *Kit) ToolMenu(ctx context.Context, actor policy.Actor) string {
	if !policy.RightsOf(actor.Task.Role).ForOwner {
		return ""
	}
	var lines []string
	for _, listed := range k.listTools(ctx) {
		offered := slices.DeleteFunc(listed.tools, func(t tools.Tool) bool { return !actor.PhaseAllowsTool(t.Name) })
		if listed.trouble != nil {
			lines = append(lines, listed.server+": not available now")
		} else if len(offered) > 0 {
			lines = append(lines, serverMenu(listed.server, offered, toolMenuBytes/len(k.Tools)))
		}
	}
	return strings.Join(lines, "\n")
}

// serverMenu says as much of each tool as fits in limit: its arguments and the first sentence
// of its description, else its arguments, else its name.
func serverMenu(server string, offered []tools.Tool, limit int) string {
	var described, outlined, named []string
	for _, t := range offered {
		var schema jsonschema.Schema
		_ = json.Unmarshal(t.Schema, &schema) // a schema that cannot be read has no outline
		sentence, _, _ := strings.Cut(strings.Join(strings.Fields(t.Description), " "), ". ")
		line := t.Name + " " + outline(&schema)
		described, outlined = append(described, fmt.Sprintf("%s: %.120s", line, sentence)), append(outlined, line)
		named = append(named, strings.TrimPrefix(t.Name, server+"."))
	}
	for _, lines := range [][]string{described, outlined} {
		if menu := strings.Join(lines, "\n"); len(menu) <= limit {
			return menu
		}
	}
	names := strings.Join(named, " ")
	if len(names) > limit { // the model must look them up anyway, so a sample will do
		names = names[:strings.LastIndexByte(names[:limit/3], ' ')+1] + "… (find_tools has the rest)"
	}
	return fmt.Sprintf("%s.NAME, for these %s: %s", server, task.Count(len(offered), "tool"), names)
}

type toolSearch struct {
	Words string `json:"words"`
}

func findTools() Spec[toolSearch, toolSearch] {
	return Spec[toolSearch, toolSearch]{
		Name: "find_tools", Help: "describes the tools SERVER.TOOL, which are actions too",
		Offered: func(cfg *config.Config, _ policy.Rights) bool { return len(cfg.Tools) > 0 },
		Prepare: func(_ context.Context, _ Env, search toolSearch) (toolSearch, error) { return search, nil },
		Describe: func(toolSearch) task.Need {
			return task.Need{Class: task.Reads, Scope: task.InTools, Do: "Look for tools"}
		},
		Perform: performFindTools,
	}
}

// performFindTools puts the best matches first, and the names of all the other tools after them.
func performFindTools(ctx context.Context, env Env, search toolSearch) (Result, error) {
	var all []tools.Tool
	var lines []string
	for _, listed := range env.listTools(ctx) {
		all = append(all, listed.tools...)
		if listed.trouble != nil {
			lines = append(lines, listed.trouble.Error())
		}
	}
	scores, wanted := map[string]int{}, words.Split(strings.ToLower(fmt.Sprintf("%.300s", search.Words)))
	for _, t := range all {
		name, description := strings.ToLower(t.Name), strings.ToLower(t.Description)
		for _, word := range wanted {
			scores[t.Name] += 3*min(1, strings.Count(name, word)) + min(1, strings.Count(description, word))
		}
	}
	slices.SortStableFunc(all, func(a, b tools.Tool) int { return scores[b.Name] - scores[a.Name] })
	for i, t := range all {
		if i < toolsInFull && scores[t.Name] > 0 {
			lines = append(lines, fmt.Sprintf("%s: %.2000s\nArguments: %.4000s\n", t.Name, t.Description, t.Schema))
		} else {
			lines = append(lines, t.Name)
		}
	}
	return Result{Text: task.Count(len(all), "tool") + ", the best matches first.\n" + strings.Join(lines, "\n")}, nil
}
