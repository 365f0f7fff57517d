package policy_test

import (
	"testing"

	"envoy/pkg/core/policy"
)

func TestOnlyAPlainYesOrNoIsOne(t *testing.T) {
	for want, replies := range map[policy.Answer][]string{
		policy.Yes: {
			"yes", "YES!!", " Yes.\r\n", "Yes, please", "yes\u00a0please", "*Yes*", "Ok, thanks!", "Yep, go ahead", "Send it.", "Approved", "\ufeffOK",
			"Ja, bitte.", "Ja, gerne!", "Oui, s’il vous plaît", "Oui\u202f!", "D’accord, merci", "¡Sí, por favor!", "Si\u0301", "Sì, grazie", "Sim, obrigada", "Ja graag",
			"Да, пожалуйста", "はい、お願いします。", "好的，谢谢！", "네", "👍", "👍🏽", "👍👍", "Yes👍", "✅\ufe0f",
		},
		policy.No: {"no", "No.", "NO!", "No thank you", "Nope", "Stop", "Nein, danke", "Non merci", "Não, obrigado", "Нет", "いいえ。", "不要", "👎", "No❌"},
		policy.Correction: {
			"", "...", "Thanks", "please", "Yes?", "ok？", "¿Sí", "Yes, but on Tuesday", "Yes if Bob agrees", "Not ok", "Yes no", "No, go ahead", "yes 👎", "Yes 2",
			"Don't send it", "Do not do it", "Undo it", "Send it to Carol", "Yesterday", "Nobody", "Ja, aber später", "Oui mais non", "不可以", "不好", "好吗", "🤔",
		},
	} {
		for _, reply := range replies {
			if got := policy.AnswerOf(reply); got != want {
				t.Errorf("%q is answer %d, want %d", reply, got, want)
			}
		}
	}
}
