package extract

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// numberFormat is what a cell's format says of its value. How it rounds, groups and colours is ignored.
type numberFormat struct {
	date, clock, elapsed, percent bool
	digits                        int    // of a code such as 00123, which keeps its zeros
	unit                          string // such as € or kg
}

// builtInFormat has the formats that a workbook uses without defining them (ECMA-376 part 1, section 18.8.30).
func builtInFormat(id int) numberFormat {
	clock := id >= 18 && id <= 21 || id == 32 || id == 33 || id == 45 || id == 47
	return numberFormat{
		date:  !clock && (id >= 14 && id <= 22 || id >= 27 && id <= 36 || id >= 50 && id <= 58),
		clock: clock, elapsed: id == 46, percent: id == 9 || id == 10,
	}
}

// parseFormats reads the first section of each format code, which is the one for positive numbers.
func parseFormats(codes map[string]*node) map[string]numberFormat {
	formats := map[string]numberFormat{}
	tokens := regexp.MustCompile(`(?i)"[^"]*"|\[[^\]]*\]|[\\_*].|general|e[+-]|.`)
	for id, code := range codes {
		var f numberFormat
		var pattern, unit strings.Builder
		for _, token := range tokens.FindAllString(code.attr("formatCode"), 256) {
			if token == ";" {
				break
			}
			switch lower := strings.ToLower(token); {
			case token[0] == '"' || token[0] == '\\' || unicode.Is(unicode.Sc, []rune(token)[0]):
				unit.WriteString(strings.Trim(token, `"\`))
			case strings.HasPrefix(token, "[$"):
				currency, _, _ := strings.Cut(strings.TrimSuffix(token[2:], "]"), "-")
				unit.WriteString(currency)
			case token[0] == '[' && strings.Trim(lower, "[hms]") == "":
				f.elapsed = true
			case lower == "general":
				pattern.WriteString("#")
			case len(token) == 1:
				pattern.WriteString(lower)
			}
		}
		p := strings.TrimSpace(pattern.String())
		f.clock, f.percent = strings.ContainsAny(p, "hs"), strings.Contains(p, "%")
		f.date = strings.ContainsAny(p, "yd") || strings.Contains(p, "m") && !f.clock
		if strings.Trim(p, "0- ") == "" {
			f.digits = strings.Count(p, "0")
		}
		// A final comma shows thousands, so the unit after it is not that of the value.
		if strings.ContainsAny(p, "0#?") && !strings.HasSuffix(p, ",") && !strings.Contains(p, ",.") {
			f.unit = strings.Trim(unit.String(), " \u00a0-+()")
		}
		formats[id] = f
	}
	return formats
}

// apply gives a stored number as a value and as it is shown. Day 0 of a date is epoch.
func (f numberFormat) apply(stored string, epoch time.Time) (Cell, string) {
	value, err := strconv.ParseFloat(stored, 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return Cell{Text: stored}, stored
	}
	const day, lastDay = 24 * 60 * 60, 2958465
	seconds, text := math.Round(value*day), plainNumber(stored)
	switch {
	case math.Abs(value) > lastDay:
	case f.elapsed || f.clock && value < 1 || f.clock && !f.date && value < 366:
		text = duration(value * day)
		return Cell{Text: text}, text
	case (f.date || f.clock) && value >= 0:
		if epoch.Year() < 1900 && value < 60 { // Excel counts a 29 February 1900
			seconds += day
		}
		text = dateText(time.Unix(epoch.Unix()+int64(seconds), 0).UTC().Format(time.DateTime))
		return Cell{Text: text}, text
	}
	shown := text
	if f.percent {
		shown = decimal(value*100) + "%"
	} else if len(text) < f.digits && isDigits(text) {
		shown = strings.Repeat("0", f.digits-len(text)) + text
	}
	if f.unit != "" {
		shown += " " + f.unit
	}
	return Cell{text, true}, shown
}

func isDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

// plainNumber keeps every digit of a whole number, and takes the noise of binary fractions off any other.
func plainNumber(stored string) string {
	value, err := strconv.ParseFloat(stored, 64)
	if err != nil || isDigits(strings.TrimPrefix(stored, "-")) {
		return stored
	}
	return decimal(value)
}

// decimal rounds to the 15 digits that a spreadsheet works with.
func decimal(value float64) string {
	if value != math.Trunc(value) {
		value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'e', 14, 64), 64)
	}
	if size := math.Abs(value); size >= 1e21 || size < 1e-9 {
		return strconv.FormatFloat(value, 'g', -1, 64)
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}

func dateText(iso string) string {
	return strings.TrimSuffix(strings.TrimSuffix(strings.Replace(iso, "T", " ", 1), "Z"), " 00:00:00")
}

func duration(seconds float64) string {
	sign, ms := "", int64(math.Round(math.Abs(seconds)*1000))
	if seconds < 0 {
		sign = "-"
	}
	text := fmt.Sprintf("%s%02d:%02d:%02d.%03d", sign, ms/3_600_000, ms/60_000%60, ms/1000%60, ms%1000)
	return strings.TrimSuffix(text, ".000")
}
