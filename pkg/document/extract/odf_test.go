package extract

import (
	"reflect"
	"testing"
)

const odfStyles = `<style name="X"><text-properties text-line-through-style="solid"/></style>
	<style name="Y" parent-style-name="X"/><style name="U"><text-properties text-position="super 58%"/></style>
	<style name="H"><text-properties display="none"/><table-properties display="false"/></style>
	<style name="W"><text-properties color="#ffffff"/></style><style name="T"><text-properties font-size="1pt"/></style>
	<style name="B"><paragraph-properties background-color="#000080"/></style>
	<list-style name="L"><list-level-style-number level="1" num-format="1" num-suffix="."/>
	<list-level-style-number level="2" num-format="a" display-levels="2"/></list-style>`

func odfOf(styles, body string) []byte {
	content := "<document-content>" + styles + "<body>" + body + "</body></document-content>"
	return zipped(map[string]string{"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})
}

var odtCases = []struct{ name, body, want string }{
	{"looks", `<p><span style-name="Y">40</span>35<span style-name="U">99</span><span style-name="H">x</span></p>`,
		"~~40~~35^(99)[hidden text left out]"},
	{"faint", `<p style-name="W">a</p><p style-name="B"><span style-name="W">b</span></p><p style-name="T">c</p>`,
		"[in white, perhaps unseen: a]\nb\n[too small to read: c]"},
	{"heading and link", `<h outline-level="2"><a href="https://example.org">Terms</a></h>`,
		"## [Terms](https://example.org)"},
	{"lists", `<list style-name="L"><list-item><p>A</p><list><list-item><p>B</p></list-item></list></list-item></list>
		<list style-name="L" continue-numbering="true"><list-item><p>C</p></list-item></list>
		<list style-name="L"><list-item><p>D</p></list-item></list>`, "1. A\n  1.a B\n2. C\n1. D"},
	{"table", `<table><table-row><table-cell><p>a</p></table-cell><covered-table-cell number-columns-repeated="2"/>
		<table-cell><p>b</p></table-cell></table-row></table>`, "| a |  |  | b |"},
	{"changes", `<tracked-changes><changed-region id="1"><deletion><change-info><creator>Bo</creator></change-info>
		<p>30</p></deletion></changed-region><changed-region id="2"><insertion/></changed-region></tracked-changes>
		<p><change change-id="1"/><change-start change-id="2"/>60<change-end change-id="2"/></p>`,
		"[deleted by Bo: 30][inserted: 60]"},
	{"comment and footnote", `<p>5<annotation><creator>Bo</creator><date>2027</date><p>Why?</p></annotation>` +
		`<note><note-citation>1</note-citation><note-body><p>Net</p></note-body></note></p>`,
		"5[comment by Bo: Why?][footnote: Net]"},
	{"form", `<forms><form><checkbox id="a" current-state="checked" label="Vegan"/><text id="b" current-value="Bo"/>
		</form></forms><p><control control="a"/> <control control="b"/></p>`, "[x]Vegan Bo"},
}

func TestOdtReadsAsItLooks(t *testing.T) {
	e := newExtractor(t)
	for _, c := range odtCases {
		if got := read(t, e, odfOf(odfStyles, "<text>"+c.body+"</text>")).Text; got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestOdsGivesValuesAndSkipsItsFilling(t *testing.T) {
	e, data := newExtractor(t), odfOf(odfStyles, `<spreadsheet><table name="May"><table-row number-rows-repeated="2">
		<table-cell value-type="currency" currency="EUR" value="-300"><p>300 €</p></table-cell><table-cell/>
		<table-cell value-type="date" date-value="2027-04-03"><p>4/3</p></table-cell>
		<table-cell value-type="time" time-value="PT36H30M00S"/><table-cell number-columns-repeated="16000"/>
		</table-row><table-row number-rows-repeated="1048574"><table-cell number-columns-repeated="16384"/></table-row>
		</table><table name="Old" style-name="H"><table-row visibility="collapse">
		<table-cell value-type="percentage" value="0.07"/></table-row></table></spreadsheet>`)
	const line = "-300 EUR,,2027-04-03,36:30:00\n"
	if got := read(t, e, data).Text; got != "[sheet May]\n"+line+line+"[sheet Old, hidden]\n[hidden row]7%\n" {
		t.Errorf("got %q", got)
	}
	row := []Cell{{"-300", true}, {}, {"2027-04-03", false}, {"36:30:00", false}}
	want := []Sheet{{"May", false, [][]Cell{row, row}, ""}, {"Old", true, [][]Cell{{{"0.07", true}}}, ""}}
	if got := must(e.Sheets(t.Context(), "a.ods", "", data)); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestOdsKeepsAFiguresUnitAndItsRed(t *testing.T) {
	data := odfOf(`<style name="R"><text-properties color="#ff0000"/></style>`, `<spreadsheet><table name="S">
		<table-row><table-cell value-type="float" value="24.6"><p>25 kg</p></table-cell>
		<table-cell style-name="R" value-type="float" value="80"><p>80</p></table-cell>
		</table-row></table></spreadsheet>`)
	if got := read(t, newExtractor(t), data).Text; got != "[sheet S]\n24.6 [shown as: 25 kg],80 [in red]\n" {
		t.Errorf("got %q", got)
	}
}
