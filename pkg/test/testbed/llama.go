package testbed

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"
)

// alternating is a chat template that, like Gemma's and Mistral's, refuses two messages of one role in a row.
const alternating = `{% for m in messages %}{% if not loop.first and m.role == messages[loop.index0 - 1].role %}` +
	`{{ raise_exception('Conversation roles must alternate') }}{% endif %}<{{ m.role }}>{{ m.content }}` +
	`{% endfor %}{% if add_generation_prompt %}<assistant>{% endif %}`

// firstByte is the token of the byte 0. Before it come the unknown, the opening and the closing token.
const firstByte = 3

// StartLlama runs llama.cpp's server until the test ends, and returns its base
// URL. Its model knows nothing: a byte is a token, and it closes each string
// and list as soon as the schema's grammar lets it.
func StartLlama(t testing.TB, contextTokens int) (baseURL string) {
	t.Helper()
	program, err := exec.LookPath("llama-server")
	if err != nil && os.Getenv("ENVOY_TEST_LLAMA_SERVER") == "required" {
		t.Fatal("llama-server is not installed, and ENVOY_TEST_LLAMA_SERVER=required")
	} else if err != nil {
		t.Skip("llama-server is not installed")
	}
	dir, addr := t.TempDir(), UnusedAddr(t)
	must(t, os.WriteFile(filepath.Join(dir, "model.gguf"), emptyModel(), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "template"), []byte(alternating), 0o600))
	_, port, _ := net.SplitHostPort(addr)
	// The shell kills its own process group when its input ends, even if the test binary is killed.
	cmd := exec.Command("sh", "-c", `"$0" "$@" >log 2>&1 & read -r _; kill -KILL 0`, program,
		"--model", "model.gguf", "--jinja", "--chat-template-file", "template", "--host", "127.0.0.1", "--port", port,
		"--ctx-size", fmt.Sprint(contextTokens), "--parallel", "1", "--threads", "1", "--temp", "0")
	leash, err := cmd.StdinPipe()
	must(t, err)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Setpgid: true}
	must(t, cmd.Start())
	t.Cleanup(func() {
		leash.Close()
		_ = cmd.Wait()
		if log, _ := os.ReadFile(filepath.Join(dir, "log")); t.Failed() {
			t.Logf("llama-server's log ends:\n%s", log[max(len(log)-2000, 0):])
		}
	})
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if health, err := http.Get("http://" + addr + "/health"); err == nil {
			health.Body.Close()
			if health.StatusCode == http.StatusOK {
				return "http://" + addr + "/v1"
			}
		}
	}
	t.Fatal("llama-server did not start")
	return ""
}

// gguf writes llama.cpp's model format, version 3.
type gguf struct{ bytes.Buffer }

// put writes numbers in little-endian order, and a string after its length.
func (g *gguf) put(values ...any) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			g.put(uint64(len(text)), []byte(text))
		} else {
			_ = binary.Write(g, binary.LittleEndian, value) // a buffer cannot fail
		}
	}
}

// emptyModel has one narrow layer that does nothing, so it always picks the allowed token with the largest embedding.
func emptyModel() []byte {
	const (
		width, tokens                            = 32, firstByte + 256
		aUint, anInt, aFloat                     = uint32(4), uint32(5), uint32(6)
		aBool, aString, anArray                  = uint32(7), uint32(8), uint32(9)
		unknownToken, controlToken, oneByteToken = int32(2), int32(3), int32(6)
	)
	sizes := map[string]uint32{
		"context_length": 1 << 16, "embedding_length": width, "feed_forward_length": width,
		"block_count": 1, "attention.head_count": 1,
	}
	tensors := map[string][]uint64{
		"token_embd": {width, tokens}, "output_norm": {width}, "blk.0.attn_norm": {width}, "blk.0.ffn_norm": {width},
	}
	for _, name := range []string{"attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"} {
		tensors["blk.0."+name] = []uint64{width, width}
	}

	var g gguf
	const otherKeys = 6
	g.put([]byte("GGUF"), uint32(3), uint64(len(tensors)), uint64(len(sizes)+otherKeys))
	for key, size := range sizes {
		g.put("llama."+key, aUint, size)
	}
	g.put("general.architecture", aString, "llama")
	g.put("llama.attention.layer_norm_rms_epsilon", aFloat, float32(1e-5))
	g.put("tokenizer.ggml.model", aString, "llama")
	g.put("tokenizer.ggml.add_space_prefix", aBool, false) // the grammar would refuse that space
	g.put("tokenizer.ggml.tokens", anArray, aString, uint64(tokens), "<unk>", "<s>", "</s>")
	for b := range 256 {
		g.put(fmt.Sprintf("<0x%02X>", b))
	}
	g.put("tokenizer.ggml.token_type", anArray, anInt, uint64(tokens), unknownToken, controlToken, controlToken)
	for range 256 {
		g.put(oneByteToken)
	}
	var weights []float32
	for name, shape := range tensors {
		g.put(name+".weight", uint32(len(shape)), shape, uint32(0), uint64(4*len(weights))) // 0 is float32
		switch name {
		case "token_embd":
			for token := range tokens {
				liking := 2 + bytes.IndexByte([]byte(`,}]"`), byte(token-firstByte))
				weights = append(weights, slices.Repeat([]float32{float32(liking)}, width)...)
			}
		case "output_norm":
			weights = append(weights, slices.Repeat([]float32{1}, width)...)
		default:
			size := width
			if len(shape) == 2 {
				size *= width
			}
			weights = append(weights, make([]float32, size)...)
		}
	}
	g.put(make([]byte, -g.Len()&31), weights) // the weights begin at a multiple of 32
	return g.Bytes()
}
