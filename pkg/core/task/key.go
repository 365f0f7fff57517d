package task

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"envoy/pkg/lazy"
)

// Envoy's own mail is known by these words in its subject. Each is a single
// word, so that a server that searches by words can leave such mail out.
const (
	ContinuationMark = "EnvoyTask"
	SecretMark       = "EnvoyAsk"
)

// ContinuationFile is the name of the attachment that holds a task.
const ContinuationFile = "continuation.json"

// ErrForged means that a continuation was not signed with this key, or was
// changed afterwards.
var ErrForged = errors.New("the signature does not hold")

// Key signs continuations and derives the secrets of questions.
type Key []byte

func (k Key) mac(purpose string, data []byte) []byte {
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(purpose + "\x00"))
	mac.Write(data)
	return mac.Sum(nil)
}

func (k Key) sign(unsigned []byte) string { return hex.EncodeToString(k.mac("continuation", unsigned)) }

type continuation struct {
	Task
	Signature string `json:"signature"`
}

// Seal returns the task as a signed continuation.
func (k Key) Seal(t Task) ([]byte, error) {
	unsigned, err := json.Marshal(t)
	if err == nil {
		unsigned, _, err = canonical(unsigned)
	}
	if err != nil {
		return nil, fmt.Errorf("encode task %s: %w", t.ID, err)
	}
	return json.MarshalIndent(continuation{t, k.sign(unsigned)}, "", " ")
}

// Open reads a continuation. With ErrForged it also returns what the
// continuation claims, which is fit to be shown and nothing else.
func (k Key) Open(data []byte) (t Task, err error) {
	unsigned, signature, err := canonical(data)
	if err != nil {
		return t, fmt.Errorf("not a continuation: %w", err)
	}
	err = json.Unmarshal(unsigned, &t)
	switch {
	case t.ID == "":
		return t, errors.New("not a continuation: it has no task_id")
	case len(k) == 0 || !hmac.Equal([]byte(signature), []byte(k.sign(unsigned))):
		return t, ErrForged
	case t.Version > Version:
		const tooNew = "the continuation has format %d, and this Envoy reads formats up to %d"
		return t, fmt.Errorf(tooNew, t.Version, Version)
	}
	return t, err
}

// canonical takes the signature out of a JSON object, and gives the rest with
// sorted keys and no spaces, so that reformatting breaks no signature.
func canonical(data []byte) (unsigned []byte, signature string, err error) {
	var object map[string]any // every key is signed, known to this version or not
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff"))))
	decoder.UseNumber()
	if err := decoder.Decode(&object); err != nil {
		return nil, "", err
	}
	signature, _ = object["signature"].(string)
	delete(object, "signature")
	unsigned, err = json.Marshal(object)
	return unsigned, signature, err
}

// Secret is the single-use word in the subject of a question. It is derived,
// so neither the ledger nor a continuation gives it away.
func (k Key) Secret(id ID, question string) string {
	sum := k.mac("question", []byte(string(id)+"\x00"+question))
	return SecretMark + "-" + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:10]))
}

var secretPattern = lazy.Regexp(`(?i)` + SecretMark + `-[a-z2-7]{16}`)

// SecretIn returns the secret in a subject, or "".
func SecretIn(subject string) string {
	if _, word, ok := strings.Cut(secretPattern().FindString(subject), "-"); ok {
		return SecretMark + "-" + strings.ToLower(word)
	}
	return ""
}

// WithoutSecrets blanks every question's secret in text.
func WithoutSecrets(text string) string {
	if !strings.Contains(strings.ToLower(text), strings.ToLower(SecretMark)) {
		return text
	}
	return secretPattern().ReplaceAllLiteralString(text, "…")
}

// Internal reports whether a subject is that of a continuation or of approval
// mail, which no task may read.
func Internal(subject string) bool {
	return strings.Contains(subject, ContinuationMark) || SecretIn(subject) != ""
}
