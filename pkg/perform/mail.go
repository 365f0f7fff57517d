package perform

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"envoy/pkg/core/policy"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/mail/message"
)

const (
	// The latest threadLetters of a thread follow the request, each cut to threadLetterSize.
	threadLetters    = 6
	threadLetterSize = 4000
	// longThread is how many letters are searched for URLs that Envoy wrote.
	longThread = 200
)

func (r *reading) mail(ctx context.Context) (s shown, err error) {
	i, _ := r.task.MailIndex(r.source.Name)
	standingOrder := i == 0 && r.task.Request.StartedByCode()
	if standingOrder && r.task.Role != task.Rule {
		typed := func(string) task.Provenance { return task.Typed } // the owner agreed to these very words
		return shown{text: prompt.Scheduled(r.task.Request.Text), provenance: typed}, nil
	}
	letter, err := r.fetcher.Letter(ctx, r.task.Mails[i])
	if err != nil {
		return s, err
	}
	var ownURLs []string
	if letter.Asks {
		_, ownURLs = policy.Identifiers(ownWords(letter))
	}
	var earlier []task.Letter
	if letter.Asks && letter.References != nil {
		reach := threadLetters
		if ownURLs != nil {
			reach = longThread
		}
		if earlier, err = r.earlier(letter.Letter, reach); err != nil {
			return s, err
		}
	}
	if letter.Asks && letter.Owner {
		s.provenance = typedIn(letter, ownURLs, earlier)
	}
	// The prompt does not hold what this task wrote, so a quote of that stays.
	inPrompt := slices.DeleteFunc(earlier[max(0, len(earlier)-threadLetters):], func(l task.Letter) bool {
		return l.Task == r.task.ID && l.Sender == envoyAsSender
	})
	if len(inPrompt) > 0 {
		letter.Text = message.WithoutKnown(letter.Text, textsOf(inPrompt))
	}
	page, err := prompt.Paginate(letter.Text, nil, r.pageSize(), r.source.Page)
	if err != nil {
		return s, err
	}
	body := letter.Text[page.Start:page.End]
	s.text = r.showLetter(i, page.Label(r.source, ""), letter, body, letter.Asks && page.Number == 0)
	if standingOrder && page.Number == 0 {
		s.text = prompt.Ruled(r.task.Request.Text) + "\n\n" + s.text
	}
	if i == 0 || letter.Asks || page.Number > 0 {
		return s, nil
	}
	// The search that gave the ref has brought the index up to date, so listing the thread needs no server.
	rest, err := r.restOfThread(ctx, letter.MailRef, true)
	s.text = strings.TrimSpace(s.text + "\n" + rest)
	return s, err
}

// ownWords returns a mail's text without quotations and forwards, and its subject unless that came from another mail.
func ownWords(letter task.Letter) string {
	var own strings.Builder
	for _, passage := range message.Split(letter.Text) {
		if !passage.Foreign {
			own.WriteString(passage.Text + "\n")
		}
	}
	prefixed := strings.HasSuffix(strings.Fields(letter.Subject + " .")[0], ":")
	if letter.References == nil && !prefixed && own.Len() > len(letter.Text) {
		own.WriteString(letter.Subject)
	}
	return own.String()
}

// typedIn rates the URLs of an owner's mail. Only those in their own words are
// theirs, and of those none that Envoy has written in the thread.
func typedIn(letter task.Letter, ownURLs []string, earlier []task.Letter) func(string) task.Provenance {
	var envoys strings.Builder
	parent := ""
	if n := len(letter.References); n > 0 {
		parent = letter.References[n-1]
	}
	// If the mail answers one of Envoy's that is not at hand, any of its URLs may have come from there.
	parentIsUnknown := policy.IsEnvoysID(parent)
	for _, l := range earlier {
		if l.Sender == envoyAsSender {
			envoys.WriteString(l.Subject + "\n" + l.Text + "\n")
			parentIsUnknown = parentIsUnknown && l.MessageID != parent
		}
	}
	typed := map[string]task.Provenance{}
	if !parentIsUnknown {
		for _, url := range ownURLs {
			typed[url] = task.Typed
		}
	}
	_, written := policy.Identifiers(envoys.String())
	for _, url := range written {
		delete(typed, url)
	}
	return func(url string) task.Provenance { return typed[url] }
}

// earlier returns the thread's latest letters before the one with key. A request that
// came unproven is stored with no thread; it is added if it was answered, and so confirmed.
func (r *reading) earlier(key string, limit int) (letters []task.Letter, err error) {
	stored, err := r.ledger.Earlier(r.task.Thread, key, limit)
	seen := map[task.ID]bool{r.task.ID: true}
	for _, letter := range stored {
		if !seen[letter.Task] && letter.Letter != string(letter.Task) {
			if request, err := r.ledger.Letter(string(letter.Task)); err == nil && request.Thread == "" {
				request.Owner = true
				letters = append(letters, request)
			}
		}
		letters = append(letters, letter)
		seen[letter.Task] = true
	}
	return letters[max(0, len(letters)-limit):], err
}

func textsOf(letters []task.Letter) (texts []string) {
	for _, letter := range letters {
		texts = append(texts, letter.Text)
	}
	return texts
}

// showLetter shows the i-th mail, which makes the refs of its attachments valid.
// A later page is fenced whole, as it may begin inside forwarded text.
func (r *reading) showLetter(i int, label string, letter task.Letter, body string, instructs bool) string {
	ref := &r.context().Mails[i]
	ref.Parts = nil
	for _, part := range letter.Files {
		ref.Parts = append(ref.Parts, part.Suffix)
	}
	letter.Owner = letter.Owner && instructs
	return prompt.Letter(fmt.Sprint("m", i+1), label, letter, body, r.config.Zone)
}

// thread shows the mail that came before the request. What Envoy took no part
// in is only listed, since the request quotes it.
func (r *reading) thread(ctx context.Context) (s shown, err error) {
	request := r.task.Mails[0]
	if !policy.RightsOf(r.task.Role).ForOwner || request.References == nil && !r.task.Request.StartedByCode() {
		return s, nil
	}
	letters, err := r.earlier(request.Letter, threadLetters+1)
	if err != nil {
		return s, err
	} else if letters == nil {
		if request.References != nil {
			s.text, err = r.restOfThread(ctx, request, false)
		}
		return s, err
	}
	var parts []string
	for n, letter := range letters {
		if n < len(letters)-threadLetters {
			continue
		}
		letter.Asks = false
		letter.Owner = letter.Owner && policy.RightsOf(r.task.Role).Steers
		ref := r.context().AddMail(letter.MailRef)
		i, _ := r.context().MailIndex(ref)
		text := message.WithoutKnown(letter.Text, textsOf(letters[:n]))
		label := "earlier mail " + ref
		page, _ := prompt.Paginate(text, nil, threadLetterSize, 0)
		if page.Of > 1 {
			label += ", cut short; fetch it for the rest"
		}
		parts = append(parts, r.showLetter(i, label, letter, text[:page.End], true))
	}
	return shown{text: "Earlier in this thread, and dealt with already:\n\n" + strings.Join(parts, "\n\n")}, nil
}
