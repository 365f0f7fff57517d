package message

import (
	"encoding/base64"
	"encoding/binary"
	"strings"
	"testing"
)

const smime = "application/pkcs7-mime; name=smime.p7m"

// signed wraps content as mail programs do: with open lengths, and in chunks.
func signed(content string) string {
	const oid = "\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07"
	open := func(tag, inner string) string { return tag + "\x80" + inner + "\x00\x00" }
	chunk := func(text string) string { return "\x04\x81" + string([]byte{byte(len(text))}) + text }
	data := open("\x30", oid+"\x01"+open("\xa0", open("\x24", chunk(content[:9])+chunk(content[9:]))))
	return open("\x30", oid+"\x02"+open("\xa0", open("\x30", "\x02\x01\x01\x31\x00"+data+"\x31\x00")))
}

func counted(value string) string {
	return string(binary.LittleEndian.AppendUint32(nil, uint32(len(value)))) + value
}

func attribute(id uint16, value string) string {
	return "\x02" + string(binary.LittleEndian.AppendUint16(nil, id)) + "\x06\x00" + counted(value) + "\x00\x00"
}

var winmail = tnefSignature + "\x01\x00" + attribute(tnefCodePage, "\xe3\x04\x00\x00") +
	attribute(tnefMailProperties, "\x01\x00\x00\x00\x02\x01\x13\x10\x01\x00\x00\x00"+counted("<p>Hi")) +
	attribute(tnefFileStart, "") + attribute(tnefFileName, "../\xc4\xe0.txt\x00") + attribute(tnefFileData, "one") +
	attribute(tnefFileStart, "") + attribute(tnefFileName, "A~1.PDF\x00") + attribute(tnefFileData, "two") +
	attribute(tnefFileProperties, "\x01\x00\x00\x00\x1f\x00\x07\x37\x01\x00\x00\x00"+
		counted("\xe9\x00.\x00x\x00\x00\x00"))

func binaryEntity(contentType, data string) string {
	return "Content-Transfer-Encoding: base64\n" + entity(contentType, base64.StdEncoding.EncodeToString([]byte(data)))
}

func TestWinmailIsReplacedByWhatItHolds(t *testing.T) {
	files := func(data string) (list []string, remarks int) {
		m := parse(t, multipart("mixed", "\nMine.", binaryEntity("application/ms-tnef; name=winmail.dat", data)))
		equal(t, "text", m.Text, "Mine.")
		for _, a := range m.Attachments {
			list = append(list, a.Name+" "+strings.Replace(string(a.Data), data, "as it came", 1))
		}
		return list, len(m.Remarks)
	}
	list, remarks := files(winmail)
	equal(t, "files", list, []string{"Да.txt one", "é.x two", "message.html <p>Hi"})
	equal(t, "remarks", remarks, 0)
	list, remarks = files(winmail[:strings.Index(winmail, "two")])
	equal(t, "files when cut", list, []string{"Да.txt one", "message.html <p>Hi", "winmail.dat as it came"})
	equal(t, "remarks when cut", remarks, 1)
}

func TestSignedMailIsReadAndItsInnerHeaderProvesNothing(t *testing.T) {
	m := parse(t, "From: sam@example.net\n"+binaryEntity(smime, signed(plainMail)))
	equal(t, "mail", []string{m.From.Addr, m.Text}, []string{"sam@example.net", "At noon?"})
	equal(t, "remarks", m.Remarks, []string{"The mail has an S/MIME signature, which was not checked."})
}

func TestAnAttachedSignedMailIsNotTheSendersText(t *testing.T) {
	m := parse(t, multipart("mixed", "\nMine.", binaryEntity(smime, signed(plainMail))))
	equal(t, "texts", []string{m.Text, m.Attachments[0].Mail.Text}, []string{"Mine.", "At noon?"})
}

func TestEncryptedMailIsSaidToBeSo(t *testing.T) {
	m := parse(t, binaryEntity(smime, strings.Replace(signed("\nA secret text."), "\x07\x02", "\x07\x03", 1)))
	equal(t, "text", m.Text, "")
	equal(t, "remarks", m.Remarks, []string{"The mail has a part that is encrypted or damaged, which Envoy " +
		"cannot read."})
}
