package consent

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"envoy/pkg/lazy"
)

// Phrases are separated by commas.
const (
	yeses = "yes,y,yep,yeah,yup,ok,okay,sure,approve,approved,confirm,confirmed,go ahead,send it,do it,ja,oui," +
		"send,go for it,looks good,sounds good,senden," +
		"d'accord,si,sí,sì,sim,da,tak,ano,evet,kyllä,igen,да,так,はい,是,是的,好,好的,可以,네,👍,✅"
	noes = "no,n,nope,reject,rejected,cancel,stop,don't,do not,don't send it,do not send it,nein,non,não,nao,nee," +
		"nej,nei,nie,ne,hayır,ei,нет,ні,いいえ,不,不要,否,아니요,👎,❌"
	alwayses = "always,immer,toujours,siempre,sempre,altijd,alltid,zawsze,всегда"
	// A courtesy, a greeting or a closing says nothing by itself, and may stand beside any answer.
	courtesies = "please,pls,thanks,thank you,many thanks,thanks a lot,thank you very much,thx,bitte,danke," +
		"vielen dank,gern,gerne,merci,merci beaucoup,s'il te plaît,s'il vous plaît,s'il te plait,s'il vous plait," +
		"por favor,gracias,per favore,grazie,graag,bedankt,obrigado,obrigada,tack,takk,спасибо,пожалуйста,谢谢," +
		"お願いします,よろしくお願いします,ありがとう,ありがとうございます,감사합니다,🙏,🙂,😊," +
		"hi,hi there,hello,hey,dear,good morning,good afternoon,good evening,hallo,moin,guten morgen,guten tag," +
		"lieber,liebe,bonjour,bonsoir,salut,hola,buenos días,ciao,buongiorno,olá,oi,hoi,hej,hei,cześć,привет," +
		"здравствуйте,你好,您好,こんにちは,안녕하세요," +
		"best,all the best,best wishes,regards,best regards,kind regards,warm regards,cheers,sincerely,yours," +
		"yours sincerely,br,gruß,gruss,grüße,viele grüße,beste grüße,liebe grüße,mit freundlichen grüßen,lg,vg,mfg," +
		"cordialement,bien cordialement,bien à vous,saludos,un saludo,atentamente,saluti,cordiali saluti,abraço," +
		"atenciosamente,groeten,groet,met vriendelijke groet,mvh,pozdrawiam,с уважением"
	// These begin a reservation, which no signature does.
	reservations = "but,not,don,dont,never,except,only,unless,without,instead,wait,hold,aber,nicht,nur,außer," +
		"ohne,mais,pas,sauf,sans,pero,excepto,solo,tranne,mas,maar,niet,men,inte,ikke,но,не,кроме,但,别"

	longestPhrase = 12 // in words
)

// phrases maps the key of each phrase to its answer. A courtesy has Correction.
var phrases = sync.OnceValue(func() map[string]Answer {
	table := map[string]Answer{}
	for answer, list := range map[Answer]string{Yes: yeses, No: noes, Always: alwayses, Correction: courtesies} {
		for phrase := range strings.SplitSeq(list, ",") {
			table[strings.Join(words(phrase), " ")] = answer
		}
	}
	return table
})

// A word is a run of letters, a number, or one sign that has a meaning of its own, such as an emoji
// or the "~~" that strikes text out. In scripts that need no spaces, each character is a word.
var wordPattern = lazy.Regexp(`[` + unspaced + `]|\pN+(?:[.,]\pN+)*|[^\PL` + unspaced + `](?:[^\PL` + unspaced +
	`]|\pM)*|~+|[?¿؟%\p{Sc}\p{So}\pM]`)

const unspaced = `\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}`

// words returns what survives of text when it is quoted, rewrapped or rendered.
func words(text string) []string {
	text = strings.Map(func(r rune) rune {
		const embeddedObject, firstBoxDrawing, lastShape = '\ufffc', '\u2500', '\u25ff'
		if r == embeddedObject || r >= firstBoxDrawing && r <= lastShape || unicode.Is(unicode.Variation_Selector, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(text))
	return slices.DeleteFunc(wordPattern().FindAllString(text, -1), func(word string) bool {
		return word[0] == '~' && word != "~~"
	})
}

// key joins the words of text, so that where its lines break makes no difference.
func key(text string) string { return strings.Join(words(text), "") }

// answerOf reads text that must hold only answers, courtesies and names to count as
// an answer. It is polite if it holds only courtesies and names.
func answerOf(text string, known names) (answer Answer, polite bool) {
	polite = true
	for rest := words(text); len(rest) > 0; {
		found, length := leadingPhrase(rest, known)
		switch {
		case length == 0:
			return Correction, known.signatures[key(text)]
		case found == Correction:
		case polite:
			answer, polite = found, false
		default:
			answer = both(answer, found)
		}
		rest = rest[length:]
	}
	return answer, polite
}

// leadingPhrase finds the longest phrase or name that begins list. Its length is 0 if there is none.
func leadingPhrase(list []string, known names) (answer Answer, length int) {
	for length = min(len(list), longestPhrase); length > 0; length-- {
		phrase := strings.Join(list[:length], " ")
		if answer, ok := phrases()[phrase]; ok || known.parts[phrase] {
			return answer, length
		}
	}
	return Correction, 0
}

// saysNo reports whether any word of text is a no.
func saysNo(text string) bool {
	return slices.ContainsFunc(words(text), func(word string) bool { return phrases()[word] == No })
}

// objects reports whether text has a no, or a word that begins a reservation.
func objects(text string) bool {
	return saysNo(text) || slices.ContainsFunc(words(text), func(word string) bool {
		return strings.Contains(","+reservations+",", ","+word+",")
	})
}

// names knows what the owner and Envoy are called.
type names struct {
	parts      map[string]bool // each part of a display name, as words joined by spaces
	signatures map[string]bool // the keys of addresses and initials, which count only as a whole line
}

var address = lazy.Regexp(`([\pL\pN._%'=-]+)(?:\+[^\s@<>]*)?(@[\pL\pN.-]+)`)

func newNames(list []string) names {
	known := names{parts: map[string]bool{"envoy": true}, signatures: map[string]bool{}}
	for _, name := range list {
		for _, found := range address().FindAllStringSubmatch(name, -1) {
			known.signatures[key(found[1]+found[2])] = true
		}
		var initials []rune
		for part := range strings.FieldsSeq(address().ReplaceAllString(name, "")) {
			if letters := []rune(key(part)); len(letters) > 0 {
				initials = append(initials, letters[0])
				known.parts[strings.Join(words(part), " ")], known.signatures[string(initials)] = true, true
			}
		}
	}
	return known
}

// remove returns text without the known names and addresses, and says which kinds it found.
// An address is known whatever follows a plus in it.
func (n names) remove(text string) (rest string, hasName, hasAddress bool) {
	text = address().ReplaceAllStringFunc(text, func(found string) string {
		if !n.signatures[key(address().ReplaceAllString(found, "$1$2"))] {
			return found
		}
		hasAddress = true
		return ""
	})
	fields := slices.DeleteFunc(strings.Fields(text), func(field string) bool {
		isName := n.parts[strings.Join(words(field), " ")]
		hasName = hasName || isName
		return isName || key(field) == "" || key(field) == "mailto"
	})
	return strings.Join(fields, " "), hasName, hasAddress
}
