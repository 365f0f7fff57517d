package consent_test

import (
	"strings"
	"testing"

	"envoy/pkg/core/consent"
)

// In these samples, WHO stands for Envoy's name and address.
var introductions = []string{
	"On Mon, Jan 04, 2027 at 10:00:00AM +0000, Envoy wrote:",
	"* WHO [2027-01-04 10:00]:",
	"On Mon, 4 Jan 2027 10:00:00 +0000\nWHO wrote:",
	"On Mon, 2027-01-04 at 10:00 +0000, Envoy wrote:",
	"On Monday, January 4th, 2027 at 10:00 AM, WHO wrote:",
	"On Mon, 4 Jan 2027, Envoy wrote:",
	"On 4 Jan 2027 at 10:00 +0000, WHO, wrote:",
	`On 1/4/27, 10:00 AM, "Envoy" <envoy@example.org <mailto:envoy@example.org>> wrote:`,
	"On Mon, Jan 4, 2027 at 10:00\u202fAM, Envoy<envoy@example.org> wrote:",
	"-------- Original Message --------\nOn 04/01/2027 10:00, Envoy wrote:",
	"في الاثنين، ٤ يناير ٢٠٢٧ في ١٠:٠٠ ص تمت كتابة ما يلي بواسطة WHO:",
	"Quoting WHO:", "Zitat von WHO:", "Envoy wrote on 04/01/2027 10:00:",
	"4 Jan 2027, 10:00 by envoy@example.org:",
	"WHO hat am 04.01.2027 10:00 CET geschrieben:",
	"Am Montag, dem 04.01.2027 um 10:00 +0100 schrieb Envoy:",
	"W dniu 4.01.2027 o\u00a010:00, Envoy pisze:",
	"Wiadomość napisana przez WHO w dniu 04.01.2027, o godz. 10:00:",
	"pon., 4 sty 2027 o 10:00 WHO napisał(a):",
	"Op 4 jan 2027 om 10:00 heeft WHO het volgende geschreven:",
	"04.01.2027 10:00, Envoy пишет:", "пн, 4 янв. 2027 г. в 10:00, WHO:",
	"Понедельник, 4 января 2027, 10:00 +03:00 от WHO:",
	"Envoy kirjoitti 4.1.2027 klo 10.00:", "ma 4.1.2027 klo 10.00 Envoy (envoy@example.org) kirjoitti:",
	"Dne 04. 01. 27 v 10:00 Envoy napsal(a):",
	"Den mån 4 jan. 2027 kl 10:00 skrev WHO:", "4. jan. 2027 kl. 10:00 skrev WHO:",
	"El lun, 4 ene 2027 a la(s) 10:00 a.m., Envoy (envoy@example.org) escribió:",
	"El El lun, 4 ene 2027 a las 10:00, WHO escribió:",
	"Missatge de WHO del dia dl., 4 de gen. 2027 a les 10:00:",
	"Il giorno lun 4 gen 2027 alle ore 10:00 WHO ha scritto:",
	"WHO escreveu (segunda, 4/01/2027 à(s) 10:00):", "Às 10:00 de 04/01/27, Envoy escreveu:",
	"WHO, 4 Oca 2027 Pzt, 10:00 tarihinde şunu yazdı:", "WHO şunları yazdı (4 Oca 2027 10:00):",
	"WHO ezt írta (időpont: 2027. jan. 4., H, 10:00):",
	"Στις Δευ 4 Ιαν 2027 στις 10:00 π.μ., ο/η WHO έγραψε:",
	"Pada Sen, 4 Jan 2027 pukul 10.00 WHO menulis:", "În lun., 4 ian. 2027 la 10:00, WHO a scris:",
	"WHO 于2027年1月4日周一 10:00写道：", "在 2027年1月4日，10:00，WHO 写道：", "在 2027/1/4 10:00, Envoy 写道:",
	"2027/01/04 10:00、WHOのメール:", "2027. 1. 4. 오전 10:00, WHO 작성:",
	"\u202bבתאריך יום ב׳, 4 בינו׳ 2027 ב-10:00 מאת \u202aEnvoy\u202c\u200f <\u202aenvoy@example.org\u202c\u200f>" +
		":\u202c",
	"De : WHO\nEnvoyé : lundi 4 janvier 2027 10:00\nÀ : Ada\nObjet : SUBJECT",
	"De : WHO\nDate : lundi, 4 janvier 2027 à 10:00\nÀ : Ada\nObjet : SUBJECT",
	"De: WHO\nEnviado el: lunes, 4 de enero de 2027 10:00 a. m.\nPara: Ada\nAsunto: SUBJECT",
	"De: WHO\nEnviada em: segunda-feira, 4 de janeiro de 2027 10:00\nPara: Ada\nAssunto: SUBJECT",
	"Gesendet: Montag, 04. Januar 2027 um 10:00 Uhr\nVon: WHO\nAn: ada@example.org\nBetreff: SUBJECT",
	"Fra: WHO\nSendt: mandag 4. januar 2027 10:00\nTil: Ada\nEmne: SUBJECT",
	"От: WHO\nОтправлено: 4 января 2027 г. 10:00\nКому: Ada\nТема: SUBJECT",
	"发件人: WHO\n发送时间: 2027年1月4日 10:00\n收件人: Ada\n主题: SUBJECT",
	"差出人: WHO\n送信日時: 2027年1月4日 10:00\n宛先: Ada\n件名: SUBJECT",
	"보낸 사람: WHO\n보낸 날짜: 2027년 1월 4일 월요일 오전 10:00\n받는 사람: Ada\n제목: SUBJECT",
	"From: WHO\nReply-To: WHO\nDate: Monday, 4 January 2027 at 10:00\nTo: Ada\nSubject: SUBJECT",
	"From: WHO\nReply to: WHO\nDate: Monday, 4 January 2027 at 10:00 am\nTo: Ada\nSubject: SUBJECT",
	"-------- Original message --------\nFrom: WHO\nDate: 04/01/2027 10:00 (GMT+00:00)\nTo: Ada\nSubject: SUBJECT",
	"-------- Mensaje original --------\nDe: WHO\nFecha: 4/1/27 10:00 a. m. (GMT-05:00)\nPara: Ada\nAsunto: SUBJECT",
	"-------- Message d'origine --------\nDe : WHO\nDate : 04/01/2027 10:00 (GMT+01:00)\nÀ : Ada\nObjet : SUBJECT",
	"----- Mail original -----\nDe: WHO\nÀ: Ada\nEnvoyé: Lundi 4 Janvier 2027 10:00:00\nObjet: SUBJECT",
	"-----Original-Nachricht-----\nBetreff: SUBJECT\nDatum: 2027-01-04T10:00:00+0100\nVon: WHO\nAn: Ada",
}

func TestAYesIsTakenAboveEachProgramsIntroduction(t *testing.T) {
	fill := strings.NewReplacer("WHO", "Envoy <envoy@example.org>", "SUBJECT", subject)
	for _, intro := range introductions {
		quote := fill.Replace(intro) + "\n\n" + marked(body)
		if got := read("yes\n\n" + quote); got.Answer != consent.Yes {
			t.Errorf("a yes above %q reads as %q", intro, got.Added)
		}
		for _, remark := range []string{"and Carol", "Send it on 5 Jan 2027 at 10:00"} {
			if got := read("yes\n\n" + remark + "\n" + quote); !strings.Contains(got.Added, remark) {
				t.Errorf("%q is unheeded above %q", remark, intro)
			}
		}
	}
}

func TestAYesIsTakenAboveEachPhonesFooter(t *testing.T) {
	for _, footer := range []string{
		"Sent from Yahoo Mail for iPhone", "Sent with Proton Mail secure email.", "Sent from Gmail Mobile",
		"Sent via the Samsung Galaxy S22 Ultra 5G, an AT&T 5G smartphone", "Sent from my Apple Watch",
		"Sent from my Verizon, Samsung Galaxy smartphone", "Sent from Mail for Windows", "Sent from my Xperia",
		"Sent from my Android device with K-9 Mail. Please excuse my brevity.", "Sent from my T-Mobile 5G Device",
		"Sent from my Android phone with GMX Mail. Please excuse my brevity.", "Sent from my mobile phone",
		"Yahoo Mail: Search, Organize, Conquer", "Sent from the all new AOL app for iOS",
		"Inviato da iPhone", "Inviato dal mio Galaxy", "Enviado do meu iPhone", "Skickat från min iPhone",
		"iPhoneから送信", "Отправлено с iPhone", "Wysłane z iPhone'a", "Verstuurd vanaf mijn iPhone",
		"Envoyé depuis mon appareil Galaxy", "Enviado desde mi teléfono", "Von meinem/meiner Galaxy gesendet",
		"Outlook für Android herunterladen", "Scarica Outlook per iOS", "Hämta Outlook för iOS",
		"Hent Outlook til iOS", "Gesendet mit der GMX Mail App", "Enviado a partir do Outlook para iOS",
	} {
		if got := read("yes\n\n" + footer + "\n\n" + attribution + marked(body)); got.Answer != consent.Yes {
			t.Errorf("a yes above %q reads as a correction", footer)
		}
	}
}
