package plan

import (
	"regexp"
	"sync"
)

// pattern compiles, on first use, a case-blind choice of alternatives.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?i)" + expr) })
}

// Wording in English, German, French, Spanish, Chinese and Japanese.
const (
	sendWords  = `\b(?:send|sent|forward|notify|tell|inform|ask|invite|remind|reply|write to|sende|senden|schicke|schicken|envoie|envoyez|envoyer|envía|envíe|enviar)\b|(?:^|then |please |must |and )e?-?mail\b|发送|发给|寄给|通知|送信|送って|送る|送り`
	writeWords = `\b(?:write|written|saved?|create|append|add|record|update|store|schreibe|schreiben|speichere|speichern|erstelle|erstellen|enregistre[zr]|guarda|guarde|guardar|escribe|escriba|crea|crear)\b|écri(?:s|vez|re)|crée[zr]|写|保存|创建|作成|書[いくき]`
	otherWords = `\b(?:lösche|löschen|verschiebe|verschieben|prüfe|prüfen|supprime[zr]|déplace[zr]|vérifie[zr]|borra|borre|mueve|mueva)\b|删除|移动|归档|检查|削除|移動|確認`
	verbs      = `(?:send|sent|e?-?mail(?:ed)?|forward(?:ed)?|notify|tell|inform|ask|invite|remind|reply|answer|write|written|saved?|created?|append|add|record(?:ed)?|updated?|stored?|moved?|archived?|deleted?|remove|file|run|check|verify|confirm|read|find|search|list|make|prepare|draft|summari[sz]e|attach|copy|put|post|register|book|call|order|pay|review|collect|count|report|submit|publish|deploy)\b`
	banWords   = `(?:do not|don['’]?t|never|avoid|always|under no|no)\b`
	numeral    = `(?:\p{Nd}{1,3}|[一二三四五六七八九十]{1,3})`
)

// The shape of a guide.
var (
	numberMark = pattern(`^(?:(?:step|schritt|étape|paso|步骤|ステップ|手順) ?` + numeral + `[ .:)：、．–—-]*|第` + numeral + `步[:：、，]?|[(（]?` + numeral + `[)）．、]|[①-⑳]|\p{Nd}{1,3}\.(?:$|(\P{Nd})))`)
	bulletMark = pattern(`^(?:[-*+–] |[•・●])(?: *\[[ x]\])?`)
	runOnList  = pattern(`(?m)(?:^|[:：] *)1[.)] .* 2[.)] .*`)
	runOnMark  = pattern(`(?:^| )(\d{1,2}[.)] )`)
	ruleStart  = pattern(`(?-i)^(?:Never|Do not|Don['’]t|Always|You must) `)
	fullStop   = pattern(`([.!?])(?: +|$)|([。！？])`)
	clauseEnd  = pattern(`[.!?:](?: |$)|[,;，；、。！：]| (?:but|aber|mais|pero) |但是?`)
	wordy      = pattern(`(?-i)(?:^| )\p{Ll}+ \p{Ll}+ \p{Ll}+|[\p{Han}\p{Hiragana}]{8}`)
	digits     = pattern(`[1-9]\d*`)
)

// What a sentence of a guide does.
var (
	action      = pattern(`(?:^|\b(?:please|then|also|now|first|next|finally|must|should|(?:sure|remember|needs?|have|has) to)(?: be)? )` + verbs + `|(?:^|\s)(?:sende|senden|schicke|schicken|schreibe|schreiben|speichere|speichern|erstelle|erstellen|envoie|envoye[zr]|enregistre[zr]|écri(?:s|vez|re)|crée[zr]|envía|envíe|enviar|guarda|guarde|guardar|escribe|escriba|crea|crear)\b|发送|发给|寄给|通知|写|保存|创建|送信|送って|送る|送り|作成|書[いくき]|` + otherWords)
	must        = pattern(`\b(?:must|required|be sure|make sure|remember to|muss|musst|müssen|doit|devez|faut|debes?|deben)\b|必须|务必|必ず|なければな`)
	reminder    = pattern(`(?:do not|don['’]?t|never) (?:forget|fail)(?: to)?|vergiss nicht,?|vergessen sie nicht,?|nicht vergessen|n['’]oublie[zs]? pas(?: de| d['’])?|no (?:te |se )?olvides?(?: de)?|(?:不要|别)忘[记了]?|忘れないで|忘れずに`)
	ban         = pattern(`^(?:(?:please|you|and|also|por favor) )*` + banWords + `|^` + verbs + ` (?:no|nothing)\b|\b(?:(?:must|should|may|shall)(?: not| never| always|n['’]t)|forbidden|prohibited|not allowed|nicht|nie|niemals|kein\w*|verboten|immer|jamais|toujours|interdit|nunca|jamás|siempre|prohibido|no (?:se )?debe\w*)\b|^(?:vous |il |merci de )?n(?:e |['’]).*\b(?:pas|aucun|rien)|不要|不得|不能|不可|不准|禁止|请勿|切勿|严禁|^别|ないで|ないこと|[てで]は(?:いけ|なら)`)
	banList     = pattern(`\b(?:do not|don['’]?t|never)\b[^.;]*\bn?or\b[^.;]*|\band (?:do not|don['’]?t|never)\b`)
	condition   = pattern(`^(?:if|when|unless|wenn|falls|die|der|das|dass|si|s['’]il|cuando)\b|^如果`)
	butBan      = pattern(`^\S+ .* (?:but|and) (?:do not|don['’]?t|never)\b`)
	description = pattern(`^(?:(?:the|this|these|that|it|there|an?|our|we|they|you will|dies\w*|es|ce|cet|cette|le|la|les|este|esta|el|los)\b[^-]|这|本|この)`)
	optional    = pattern(`^\(?(?:optional|you (?:may|can)|if you (?:like|want|wish)|for example|e\.g\.|(?:example|note|background|hinweis|beispiel|exemple|ejemplo|nota) ?:|facultati|opcional|可选|例如|任意|例えば|(?:curl|wget|sudo|npm|pip|\$) )|[(（](?:optional|facultatif|opcional|可选|任意)|(?-i:\$\{?[A-Z][A-Z_]{3,})`)
)

// Proofs and evidence.
var (
	sending     = pattern(sendWords)
	writing     = pattern(writeWords)
	recipient   = pattern(`(\b(?:from|von|de|about) <?|来自)?([a-z0-9][\w.+-]*@[a-z0-9-]+(?:\.[a-z0-9-]+)+)`)
	fileName    = pattern(`.*(?:^|[^\w\p{Latin}./@:-])((?:[\w\p{Latin}-][\w\p{Latin}.-]*/)*[\w\p{Latin}-]+\.(?:md|txt|csv|tsv|json|html|ics|xml|ya?ml|toml|log))\b`)
	noteKey     = pattern(`\bnote(?::| (?:called|named) ["“'\x60]?| ["“'\x60])([\pL\d_/-]+)|\bnote ([\pL\d_-]+/[\pL\d_/-]+)`)
	folderName  = pattern(`^(archive)\b|^move\b.* (?:to|into) (?:the )?(?:folder )?["“]?([\pL\d/_-]+)["”]?(?: folder)?$`)
	deleting    = pattern(`^(?:delete|trash)\b.*(?:mails?|messages?|newsletters?)\b`)
	displayName = pattern(`^(?:"[^"]*"|[^<>@])*<([^<>]*)>$`)
	noTimeout   = pattern(`\b(?:no \w+|nothing|none|never|not) timed out`)
	toolError   = pattern(`(?-i:\bE(?:NOENT|ACCES|PERM|NOSPC|PIPE|CONN[A-Z]+|TIMEDOUT|NOTFOUND|(?:HOST|NET)UNREACH)\b)|fetch failed|timed out|i/o timeout|deadline exceeded|connection (?:refused|reset)|permission denied|no such (?:file|host)|no space left|command not found|exit (?:status|code) [1-9]|\bHTTP [45]\d\d\b|(?m:^\s*(?:error|fatal|panic): )|Traceback \(most`)
)
