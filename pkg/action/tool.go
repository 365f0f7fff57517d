package action

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"path"
	"slices"
	"strings"

	"envoy/pkg/core/task"
	"envoy/pkg/service/llm"
	"envoy/pkg/service/tools"
	"envoy/pkg/store/names"
	"envoy/pkg/store/workspace"
)

// maxToolFiles is how many files of one result are saved, and maxToolPictures how many of them are shown.
const maxToolFiles, maxToolPictures = 50, 4

type toolJob struct {
	// Name is SERVER.TOOL.
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"`
	// Allowed says that the config lets it run with no yes.
	Allowed  bool `json:"allowed,omitempty"`
	ReadOnly bool `json:"read_only,omitempty"`
}

// isTool reports whether an action's name has the form SERVER.TOOL. Such actions are not in All.
func isTool(name string) bool { return strings.Contains(name, ".") }

// tool is the action that calls one tool of an MCP server.
func tool(name string) Spec[json.RawMessage, toolJob] {
	return Spec[json.RawMessage, toolJob]{Name: name, Describe: describeTool, Perform: performTool, Once: true}
}

// serverOf returns the server of SERVER.TOOL.
func (k *Kit) serverOf(name string) (*tools.Server, error) {
	for _, server := range k.Tools {
		if strings.HasPrefix(name, server.Name+".") {
			return server, nil
		}
	}
	return nil, errors.New("there is no such tool server")
}

// prepareTool checks a call against the cached list, so that no server starts for a call that may be declined.
func prepareTool(ctx context.Context, env Env, name, args string) ([]task.Call, error) {
	server, err := env.serverOf(name)
	if err != nil {
		return nil, err
	}
	offered, err := server.Tools(ctx)
	i := slices.IndexFunc(offered, func(t tools.Tool) bool { return t.Name == name })
	if err != nil || i < 0 {
		return nil, cmp.Or(err, errors.New("there is no such tool; find_tools has the names"))
	}
	checked, err := offered[i].Check([]byte(cmp.Or(strings.TrimSpace(args), "{}")))
	if err != nil {
		return nil, badArgs(err, offered[i].Schema)
	}
	return []task.Call{tool(name).call(toolJob{name, checked, offered[i].Allowed, offered[i].ReadOnly})}, nil
}

// describeTool takes every tool for one that may reach an outsider, whatever its server says.
func describeTool(job toolJob) task.Need {
	var shown bytes.Buffer
	_ = json.Indent(&shown, job.Args, "", "  ") // Check made them
	did := "called " + job.Name
	if args := string(job.Args); !job.Allowed && len(args) <= 200 && args != "{}" {
		did += " with " + args
	}
	return task.Need{
		Class: task.Outward, Scope: task.InTools, Target: job.Name, Allowed: job.Allowed,
		Do: "Call the tool " + job.Name, Detail: shown.String(), Did: did, Quiet: job.Allowed && job.ReadOnly,
	}
}

func performTool(ctx context.Context, env Env, job toolJob) (Result, error) {
	server, err := env.serverOf(job.Name)
	if err != nil {
		return Result{}, err
	}
	answer, err := server.Call(ctx, job.Name, job.Args)
	if err != nil {
		return Result{}, err
	} else if answer.Failed {
		return Result{}, fmt.Errorf("the tool answered: %.1000s", answer.Text)
	}
	// The call has happened, so trouble with a file is told and is no failure.
	var result Result
	lines := []string{cmp.Or(answer.Text, "[The tool gave no text.]")}
	for i, file := range answer.Files {
		if i == maxToolFiles {
			lines = append(lines, fmt.Sprintf("[%s more were not saved.]", task.Count(len(answer.Files)-i, "file")))
			break
		}
		name := toolFileName(file)
		if _, err := env.Fetcher.Workspace(env.Task).Write(name, file.Data); err != nil {
			lines = append(lines, fmt.Sprintf("[A file was not saved: %v]", err))
			continue
		}
		lines = append(lines, fmt.Sprintf("[Saved as file:%s, %s]", name, task.Size(len(file.Data))))
		if strings.HasPrefix(file.Type, "image/") && len(result.Images) < maxToolPictures {
			result.Images = append(result.Images, env.picturesIn(ctx, name, file)...)
		}
	}
	result.Text = strings.Join(lines, "\n")
	return result, nil
}

// toolFileName gives each content a folder of its own, so that no file replaces another.
func toolFileName(file tools.File) string {
	name, err := names.Path(file.Name)
	if err != nil || len(name) > 100 {
		name = "file"
	}
	name = path.Base(name)
	if path.Ext(name) == "" {
		// The system knows several endings for the first two, and the first of those is an odd one.
		usual := map[string]string{"image/jpeg": ".jpg", "text/plain": ".txt"}
		endings, _ := mime.ExtensionsByType(file.Type) // an unknown type gets no ending
		name += cmp.Or(usual[file.Type], cmp.Or(endings...))
	}
	return path.Join(workspace.ToolFolder, task.Digest(file.Data)[:8], name)
}

// picturesIn returns an image in a form that a model accepts, or none if it is damaged.
func (k *Kit) picturesIn(ctx context.Context, name string, file tools.File) []llm.Image {
	document, err := k.Extractor.Read(ctx, name, file.Type, file.Data)
	if err != nil || len(document.Images) == 0 {
		return nil
	}
	image, err := document.Images[0].Load(ctx)
	if err != nil {
		return nil
	}
	return []llm.Image{llm.Image(image)}
}
