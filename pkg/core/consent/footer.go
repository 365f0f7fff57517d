package consent

import (
	"slices"
	"strings"

	"envoy/pkg/lazy"
	"envoy/pkg/mail/message"
)

const (
	sentWords = `sent|get|gesendet|herunterladen|envoyé|obtenir|télécharger|enviado|obtener|obter|inviato|ottieni|` +
		`verzonden|verstuurd|skickat|sendt|wysłane|lähetetty|odesláno|gönderildi|downloaden|` +
		`scarica|hämta|hent|отправлено|надіслано|发自|获取|傳送|送信|取得|보냄`
	deviceWords = `iphone|ipad|ios|android|outlook|mail|gmail|yahoo|proton|samsung|galaxy|huawei|pixel|blackberry|` +
		`windows|mac|thunderbird|k9|gmx|webde|aol|phone|smartphone|mobile|tablet|device|gerät|handy|app|` +
		`appareil|iphonu|iphonesta|iphoneumdan|verizon|tmobile|[45]g|windows10|applewatch|xperia|teléfono`
	joiningWords = `from|with|via|using|my|for|on|secure|email|please|excuse|brevity|typos|and|von|meinem|mit|für|` +
		`de|depuis|mon|à|partir|pour|desde|mi|do|meu|para|da|per|vanaf|mijn|voor|från|fra|min|z|a|с|из|з|` +
		`diese|nachricht|wurde|der|meiner|dal|mio|för|til|我的|從|から|を|나의|에서`
	// These footers have words that would mean something on another line.
	wholeFooters = `sentviathesamsunggalaxy\w{0,20}smartphone|sentfromtheallnewaolappfor(ios|android)|` +
		`yahoomailsearchorganizeconquer`

	endingSize = 2000 // in bytes
)

var (
	phoneFooter = lazy.Regexp(`^(` + sentWords + `|` + deviceWords + `|` + joiningWords + `)+$`)
	wholeFooter = lazy.Regexp(`^(` + wholeFooters + `)$`)
	sent        = lazy.Regexp(sentWords)
	device      = lazy.Regexp(deviceWords)
	appLink     = lazy.Regexp(`[<(]https?://[^\s>)]*[>)]`)
)

// isPhoneFooter knows "Sent from my iPhone" and its like, but only with no other word on the line.
func isPhoneFooter(line string) bool {
	k := key(appLink().ReplaceAllString(line, ""))
	return phoneFooter().MatchString(k) && sent().MatchString(k) && device().MatchString(k) ||
		wholeFooter().MatchString(k)
}

// Ending returns the last lines of an owner's own words in a mail, to pass in Reply.Earlier.
// It leaves out the first line that says anything, which is never a footer.
func Ending(text string) string {
	lines := ownLines(text)
	first := slices.IndexFunc(lines, func(line string) bool {
		_, polite := answerOf(line, newNames(nil))
		return !polite
	})
	if first < 0 {
		return ""
	}
	start := len(lines)
	for size := 0; start > first+1 && size+len(lines[start-1]) < endingSize; start-- {
		size += len(lines[start-1]) + 1
	}
	return strings.Join(lines[start:], "\n")
}

// ownLines returns the owner's lines of a mail in which to look for their footer. A mail with
// a yes or a no has none, since what follows that may be a correction that they will repeat.
func ownLines(text string) (lines []string) {
	for _, passage := range message.Split(text) {
		if passage.Foreign {
			continue
		}
		for line := range strings.Lines(passage.Text) {
			if answer, _ := answerOf(line, newNames(nil)); answer != Correction {
				return nil
			}
			if line = strings.TrimSpace(line); line != "" {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// markFooters marks the lines that end a run of remarks just as another mail of the owner's ends.
func markFooters(remarks []remark, earlier []string, known names) {
	endings := map[string]bool{}
	for _, text := range earlier {
		ending := ""
		for _, line := range slices.Backward(ownLines(dropLinkTargets(text, nil))) {
			if !isPhoneFooter(line) && len(ending) < endingSize {
				ending = key(line) + ending
				endings[ending] = true
			}
		}
	}
	for end, i := len(remarks), len(remarks)-1; i >= 0; i-- {
		if remarks[i].opensRun {
			markFooter(remarks[i:end], endings, known)
			end = i
		}
	}
}

func markFooter(run []remark, endings map[string]bool, known names) {
	start, ending := len(run), ""
	for i, r := range slices.Backward(run) {
		if r.inQuote || r.answer != Correction || len(ending) > endingSize {
			break
		}
		if !isPhoneFooter(r.text) {
			ending = key(r.text) + ending
		}
		if endings[ending] {
			start = i
		}
	}
	// An owner may well end two mails with the same reservation. Below their name, or in
	// a long line, the same words belong to a legal notice.
	signed := false
	for i := start; i < len(run); i++ {
		list := words(run[i].text)
		_, hasName, _ := known.remove(run[i].text)
		objection := objects(strings.Join(list[:min(len(list), 3)], " ")) || len(list) < 10 && objects(run[i].text)
		if objection && !signed {
			return
		}
		signed = signed || hasName || len(list) >= 10
		run[i].ignorable = true
	}
}
