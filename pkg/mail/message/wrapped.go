package message

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// isSMIME tells a signed or encrypted mail from a signed file, such as contract.pdf.p7m.
func (p part) isSMIME() bool {
	return strings.EqualFold(p.name, "smime.p7m") || p.name == "" && strings.HasSuffix(p.kind, "pkcs7-mime")
}

// signedContent returns what a signed and unencrypted S/MIME part holds (RFC
// 5652 section 5), or nil. It does not check the signature. Mail programs write
// BER with open lengths, which package asn1 refuses.
func (p part) signedContent() (content []byte) {
	const (
		objectID, octets, chunks, explicit, constructed = 0x06, 0x04, 0x24, 0xa0, 0x20

		pkcs7 = "\x2a\x86\x48\x86\xf7\x0d\x01\x07" // the start of the object ids of its content types
	)
	isSigned, inContent := false, false
	for data := p.data; p.isSMIME() && len(data) >= 2; {
		tag, length, start := data[0], int(data[1]), 2
		if length >= 0x80 { // The low bits count the bytes of the length.
			start, length = min(2+length-0x80, len(data)), 0
			for _, b := range data[2:start] {
				length = min(length<<8|int(b), len(data))
			}
		}
		if inContent && tag != octets && tag != chunks && tag != explicit {
			return content
		}
		if data = data[start:]; tag&constructed != 0 {
			continue
		}
		if length > len(data) {
			return nil
		}
		switch value := data[:length]; {
		case inContent:
			content = append(content, value...)
		case tag == objectID && string(value) == pkcs7+"\x02":
			isSigned = true
		case tag == objectID && string(value) == pkcs7+"\x01":
			inContent = isSigned
		}
		data = data[length:]
	}
	return nil
}

// The parts of winmail.dat that Envoy reads ([MS-OXTNEF] section 2.1.3).
const (
	tnefSignature = "\x78\x9f\x3e\x22"

	tnefBody           = 0x800c
	tnefFileData       = 0x800f
	tnefFileName       = 0x8010
	tnefFileStart      = 0x9002
	tnefMailProperties = 0x9003
	tnefFileProperties = 0x9005
	tnefCodePage       = 0x9007

	mapiHTML, mapiLongName            = 0x1013, 0x3707
	mapiText, mapiUnicode, mapiBinary = 0x1e, 0x1f, 0x102
)

// unpackTNEF returns the files in Outlook's winmail.dat, and then its text as
// one more file. It is not whole if it is damaged, or holds an Outlook item.
func unpackTNEF(data []byte) (files []part, whole bool) {
	const headerSize, checksumSize = 9, 2 // An attribute begins with its level, id, type and length.
	var bodies []part
	label := ""
	data = data[min(len(tnefSignature)+2, len(data)):]
	for len(data) >= headerSize+checksumSize && len(files)+len(bodies) <= maxParts {
		id, length := binary.LittleEndian.Uint16(data[1:]), int(binary.LittleEndian.Uint32(data[5:]))
		if length > len(data)-headerSize-checksumSize {
			break
		}
		value, last := data[headerSize:headerSize+length], len(files)-1
		data = data[headerSize+length+checksumSize:]
		switch {
		case id == tnefCodePage && length >= 4:
			label = fmt.Sprint("cp", binary.LittleEndian.Uint32(value))
		case id == tnefBody:
			bodies = append(bodies, part{kind: "text/plain", name: "message.txt", data: bytes.TrimRight(value, "\x00"),
				params: map[string]string{"charset": label}})
		case id == tnefMailProperties:
			if page := mapiValue(value, mapiBinary, mapiHTML); page != nil {
				bodies = append(bodies, part{kind: "text/html", name: "message.html", data: page})
			}
		case id == tnefFileStart:
			files = append(files, part{kind: "application/octet-stream"})
		case last < 0:
		case id == tnefFileData:
			files[last].data = value
		case id == tnefFileName:
			name, _ := decode(value, label)
			files[last].name = safeName(name)
		case id == tnefFileProperties:
			wide, _ := decode(mapiValue(value, mapiUnicode, mapiLongName), "utf-16le")
			narrow, _ := decode(mapiValue(value, mapiText, mapiLongName), label)
			files[last].name = cmp.Or(safeName(wide), safeName(narrow), files[last].name)
		}
	}
	count := len(files)
	files = slices.DeleteFunc(files, func(p part) bool { return p.data == nil })
	return append(files, bodies...), len(files) == count && len(bytes.TrimSpace(data)) == 0
}

// mapiValue finds a property by the eight bytes that begin it: its type, its id and a count of one.
func mapiValue(properties []byte, kind, id uint64) []byte {
	_, rest, _ := bytes.Cut(properties, binary.LittleEndian.AppendUint64(nil, 1<<32|id<<16|kind))
	if len(rest) < 4 || int(binary.LittleEndian.Uint32(rest)) > len(rest)-4 {
		return nil
	}
	return rest[4:][:binary.LittleEndian.Uint32(rest)]
}
