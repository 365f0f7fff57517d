package render

import (
	"fmt"
	"strings"
	"time"

	"envoy/pkg/lazy"
)

// value is a cell as a spreadsheet keeps it. The zero value stands for text.
type value struct{ number, format string }

const currency = `\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN|INR|CNY`

var (
	// The groups are a sign, a unit, a sign, the digits and a unit.
	amount = lazy.Regexp(`^([-−]?)((?:` + currency + `) ?)?([-−]?)(\d[\d., ]*\d|\d)` +
		`( ?(?:%|` + currency + `))?$`)
	pointNumber = lazy.Regexp(`^(0|[1-9]\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.(\d+))?$`)
	commaNumber = lazy.Regexp(`^(0|[1-9]\d*|[1-9]\d{0,2}(?:[. ]\d{3})+)(?:,(\d+))?$`)
	leadingZero = lazy.Regexp(`^0\d+$`)
	notDigit    = lazy.Regexp(`\D`)
	spaces      = strings.NewReplacer("\u00a0", " ", "\u202f", " ")
	// dateFormats pairs Go's layouts with the formats that look the same.
	dateFormats = []struct{ layout, format string }{
		{time.DateOnly, "yyyy-mm-dd"}, {"2006-01-02 15:04", "yyyy-mm-dd hh:mm"},
		{time.DateTime, "yyyy-mm-dd hh:mm:ss"},
		{"2 Jan 2006", "d mmm yyyy"}, {"2 January 2006", "d mmmm yyyy"}, {"02.01.2006", `dd\.mm\.yyyy`},
		{"Jan 2, 2006", "mmm d, yyyy"}, {"January 2, 2006", "mmmm d, yyyy"},
	}
)

// typeColumn reads a column's cells together. So "1.200" is twelve hundred beside "3,50", and beside
// "01234" every number is a code. A date such as 03/04/2027 could be two days, and stays text.
func typeColumn(rows [][]spans, c int) []value {
	texts, values := make([]string, len(rows)), make([]value, len(rows))
	hasCodes, hasPoints, hasCommas := false, false, false
	for r, row := range rows {
		texts[r] = strings.TrimSpace(spaces.Replace(row[c].String()))
		hasCodes = hasCodes || leadingZero().MatchString(texts[r])
		if found := amount().FindStringSubmatch(texts[r]); found != nil {
			point, comma := pointNumber().MatchString(found[4]), commaNumber().MatchString(found[4])
			hasPoints, hasCommas = hasPoints || point && !comma, hasCommas || comma && !point
		}
	}
	isUnclear := hasCodes || hasPoints && hasCommas
	for r, text := range texts {
		if values[r] = dateOf(text); values[r] == (value{}) && !isUnclear {
			values[r] = numberOf(text, hasCommas)
		}
	}
	return values
}

// holdsNumbers reports whether most of what a column holds is numbers.
func holdsNumbers(rows [][]spans, c int) bool {
	balance := 0
	for _, row := range rows {
		if text := spaces.Replace(row[c].String()); amount().MatchString(text) && dateOf(text) == (value{}) {
			balance++
		} else if text != "" {
			balance--
		}
	}
	return balance > 0
}

// numberOf keeps a number's look in its format. One with more digits than a spreadsheet keeps is text.
func numberOf(text string, decimalComma bool) value {
	found := amount().FindStringSubmatch(text)
	if found == nil {
		return value{}
	}
	sign, before, after, shape := found[1]+found[3], found[2], found[5], pointNumber()
	if decimalComma {
		shape = commaNumber()
	}
	digits := shape.FindStringSubmatch(found[4])
	if digits == nil || found[1] != "" && found[3] != "" {
		return value{}
	}
	whole, fraction := notDigit().ReplaceAllString(digits[1], ""), digits[2]
	if len(whole)+len(fraction) > 15 {
		return value{}
	}
	v := value{
		number: when(sign != "", "-") + whole + when(fraction != "", "."+fraction),
		format: when(before != "", `"`+before+`"`) + when(whole != digits[1], "#,##") + "0" +
			when(fraction != "", "."+strings.Repeat("0", len(fraction))),
	}
	if strings.HasSuffix(after, "%") {
		return value{v.number + "E-2", v.format + "%"}
	}
	return value{v.number, v.format + when(after != "", `"`+after+`"`)}
}

// dateOf counts days as spreadsheets do, which disagree about the days before March 1900.
func dateOf(text string) value {
	const daysBefore1970, firstAgreedDay = 25569, 61
	for _, known := range dateFormats {
		if at, err := time.Parse(known.layout, text); err == nil {
			if days := float64(at.Unix())/(24*60*60) + daysBefore1970; days >= firstAgreedDay {
				return value{fmt.Sprint(days), known.format}
			}
		}
	}
	return value{}
}
