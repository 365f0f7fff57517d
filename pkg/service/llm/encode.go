package llm

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

type object = map[string]any

// generation is the version in the id of one of OpenAI's models, such as 4.1 or
// 6, and 0 for any other. The o-series takes the same fields as version 5.
func (m Model) generation() float64 {
	if len(m.ID) > 1 && m.ID[0] == 'o' && '1' <= m.ID[1] && m.ID[1] <= '9' {
		return 5
	}
	rest, isGPT := strings.CutPrefix(strings.TrimPrefix(m.ID, "ft:"), "gpt-")
	version, err := strconv.ParseFloat(strings.TrimSuffix(rest, strings.TrimLeft(rest, "0123456789.")), 64)
	if !isGPT || err != nil {
		return 0
	}
	return version
}

// encode writes the request body itself, which is cheaper than the SDK's types and leaves <, > and & unescaped.
func (r Request) encode() []byte {
	m := r.Model
	body := object{"model": m.ID}
	var breakpoints []int
	if m.atOpenAI() { // other servers may refuse a field that they do not know
		body["store"], body["prompt_cache_key"] = false, "envoy"
		if m.generation() >= 5 && !strings.Contains(m.ID, "-chat") {
			m.Effort = cmp.Or(m.Effort, "low")
		}
		if m.generation() >= 5.6 {
			body["prompt_cache_options"], breakpoints = object{"mode": "explicit"}, r.breakpoints()
		}
	}
	body["messages"] = r.systemAndUser(breakpoints)
	if m.Effort != "" {
		body["reasoning_effort"] = m.Effort
	}
	// OpenAI's models refuse the older name, and Ollama ignores the newer.
	if r.MaxOutput > 0 && (m.atOpenAI() || m.atAzure() || m.generation() > 0) {
		body["max_completion_tokens"] = r.MaxOutput
	} else if r.MaxOutput > 0 {
		body["max_tokens"] = r.MaxOutput
	}
	if s := r.Schema; s != nil {
		format := object{"name": s.name, "strict": true, "schema": json.RawMessage(s.json)}
		body["response_format"] = object{"type": "json_schema", "json_schema": format}
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // strings, numbers and valid JSON cannot fail
	return out.Bytes()
}

// breakpoints lists the messages that get one of the four that a request may have.
func (r Request) breakpoints() (marked []int) {
	for i, m := range r.Messages {
		if m.Cache {
			marked = append(marked, i)
		}
	}
	if len(marked) > 4 {
		marked = slices.Delete(marked, 1, len(marked)-3)
	}
	return marked
}

func (r Request) systemAndUser(breakpoints []int) (messages []object) {
	for _, role := range []string{"system", "user"} {
		var texts []string
		var parts []object
		for i, m := range r.Messages {
			if m.System != (role == "system") {
				continue
			}
			if texts != nil {
				m.Text = "\n\n" + m.Text
			}
			texts, parts = append(texts, m.Text), append(parts, m.parts(slices.Contains(breakpoints, i))...)
		}
		// Every server takes a string. Parts are needed only for images and for OpenAI's cache.
		if hasImages := len(parts) > len(texts); hasImages || parts != nil && r.Model.atOpenAI() {
			messages = append(messages, object{"role": role, "content": parts})
		} else if texts != nil {
			messages = append(messages, object{"role": role, "content": strings.Join(texts, "")})
		}
	}
	return messages
}

func (m Message) parts(breakpoint bool) []object {
	parts := []object{{"type": "text", "text": m.Text}}
	for _, image := range m.Images {
		url := "data:" + image.Type + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
		parts = append(parts, object{"type": "image_url", "image_url": object{"url": url}})
	}
	if breakpoint {
		parts[len(parts)-1]["prompt_cache_breakpoint"] = object{"mode": "explicit"}
	}
	return parts
}
