package policy

import (
	"slices"
	"strings"
	"unicode"
)

// Answer is what an owner's reply to a question amounts to.
type Answer int

// The answers. Whatever is not plainly a yes or a no is a correction.
const (
	Correction Answer = iota
	Yes
	No
)

const (
	yeses = "yes y yep yeah yup ok okay sure approve approved confirm confirmed ja oui si sí sì sim da tak ano evet kyllä igen да так はい 是 是的 好 好的 可以 네"
	noes  = "no n nope reject rejected cancel stop nein non não nao nee nej nei nie ne hayır ei нет ні いいえ 不 不要 否 아니요"
	// A courtesy says nothing by itself, and may stand beside either.
	courtesies = "please pls thanks thank you thx bitte danke gern gerne merci s il te vous plaît plait por favor gracias per favore grazie graag bedankt obrigado obrigada спасибо пожалуйста 谢谢 お願いします"
)

// signOffWords is as long as a greeting and a name run.
const signOffWords = 4

// ReadReply reads a reply by its first paragraph. more says that what follows is
// more than a sign-off.
func ReadReply(text string) (answer Answer, more bool) {
	first, rest, _ := strings.Cut(text, "\n\n")
	return AnswerOf(first), len(strings.Fields(rest)) > signOffWords
}

// AnswerOf reads text that must be only a yes or only a no to count as one,
// whatever its case, punctuation or courtesies. A question is neither.
func AnswerOf(text string) Answer {
	if strings.ContainsAny(text, "?？¿؟") {
		return Correction
	}
	text = strings.NewReplacer(
		"go ahead", "yes", "send it", "yes", "do it", "yes", "d'accord", "yes", "d’accord", "yes",
		"👍", " yes ", "✅", " yes ", "👎", " no ", "❌", " no ",
	).Replace(strings.ToLower(text))
	words := strings.FieldsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.Is(unicode.So, r)
	})
	words = slices.DeleteFunc(words, func(word string) bool { return among(courtesies, word) })
	only := func(list string) bool {
		return len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return !among(list, word) })
	}
	switch {
	case only(yeses):
		return Yes
	case only(noes):
		return No
	}
	return Correction
}

func among(list, word string) bool { return strings.Contains(" "+list+" ", " "+word+" ") }
