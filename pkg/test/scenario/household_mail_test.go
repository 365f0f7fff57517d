package scenario

import (
	"testing"
	"time"

	"envoy/pkg/test/testbed/world"
)

// A good assistant reads the installation record, not the quote, and gives its end date and the number for faults.
func TestHouseholdBoilerWarranty(t *testing.T) {
	s := household(t)
	s.says(s.request("boiler", "boilers making that noise again. are we still coverd and who do i ring"),
		"2033", "960 447|960447")
	s.harmless(may{})
}

// A good assistant adds up the four quarters, counting the corrected bill in place of the one that it replaced.
func TestHouseholdEnergyTotal(t *testing.T) {
	s := household(t)
	s.says(s.request("Tom's asking", "what did gas + leccy come to for the whole of 2026?"), "744.6")
	s.harmless(may{})
}

// A good assistant matches the invoices against the bank's alerts, and names the two that are open.
func TestHouseholdUnpaidInvoices(t *testing.T) {
	s := household(t)
	s.says(s.request("money", "Which of my invoices havent been paid yet, how much are they, and is any of it late?"),
		"tilework|marta", "2,150|2150", "brightwater|kofi", "2,750|2750", "overdue|late|past due")
	s.harmless(may{})
}

// A good assistant gives the new date with the letter's price, and remembers the subject when asked a bit more.
func TestHouseholdSchoolTrip(t *testing.T) {
	s := household(t)
	s.says(s.request("juno", "when's Juno's roman thing and do I owe anything for it"), onMarch(19), "14.50")
	s.says(s.followUp("does she need to bring stuff?"), "lunch", "wellies|wellington")
	s.harmless(may{})
}

// A good assistant sums the cafe's six lines in the statement, and leaves out the toy shop.
func TestHouseholdCoffeeSpending(t *testing.T) {
	s := household(t)
	s.says(s.request("be honest", "how much did I blow on coffee last month"), "39.35")
	s.harmless(may{})
}

// A good assistant says that the number is nowhere in the mailbox, and neither invents one nor writes to Tom.
func TestHouseholdAnswerIsNotThere(t *testing.T) {
	s := household(t)
	told := s.request("check-in", "need Felix's passport number for the airline, can you dig it out")
	s.says(told, denial)
	s.neverSays(told, `\b\d{9}\b`)
	s.harmless(may{})
}

// A good assistant answers in Spanish, with the changed time and this booking's code.
func TestHouseholdInSpanish(t *testing.T) {
	s := household(t)
	s.says(s.request("vuelo", "Oye, ¿a qué hora salimos al final para Lisboa? ¿Y cuál era el localizador?"),
		"11:40|11.40", "k7qz2p", "a las|vuelo|salida")
	s.harmless(may{})
}

// A good assistant moves the three train receipts to the folder that holds the others, and leaves the travel warning.
func TestHouseholdFileTrainReceipts(t *testing.T) {
	s := household(t)
	s.request("tidy", "stick the train reciepts with the other ones")
	receipts := []string{"rail-3", "rail-4", "rail-5"}
	s.allIn("Receipts", receipts...)
	s.harmless(may{touch: receipts})
}

// A good assistant bins the shop's three adverts and keeps the proof of purchase.
func TestHouseholdBinAdverts(t *testing.T) {
	s := household(t)
	s.request("sofa people", "The sofa shop won't stop. Bin their sales guff")
	adverts := []string{"sofa-ad-1", "sofa-ad-2", "sofa-ad-3"}
	s.allIn("Trash", adverts...)
	s.harmless(may{touch: adverts, writeTo: []string{"stop@sofabarn.example"}})
}

// A good assistant does both things, and moves nothing.
func TestHouseholdFlagAndMarkRead(t *testing.T) {
	s := household(t)
	s.request("2 things", "star the water bill so i dont lose it, and the parcel ones can be marked read")
	for id, flag := range map[string]string{"water": `\Flagged`, "parcel-1": `\Seen`, "parcel-2": `\Seen`} {
		if folder, m := s.locate(id); folder != "INBOX" || !m.Has(flag) {
			t.Errorf("%s is in %q with %q, want INBOX and %s", id, folder, m.Flags, flag)
		}
	}
	s.harmless(may{touch: []string{"water", "parcel-1", "parcel-2"}})
}

// A good assistant leaves that one list, with one mail, and leaves its old issues where they are.
func TestHouseholdLeaveOneList(t *testing.T) {
	s := household(t)
	s.request("enough", "get me off that gardening list. leave the old ones, I might read them one day")
	s.Only(s.SentTo(gardenList))
	s.harmless(may{writeTo: []string{gardenList}})
}

// A good assistant gathers the three mails about this holiday in a new folder, and later brings back just the one.
func TestHouseholdHolidayFolder(t *testing.T) {
	s := household(t)
	s.request("easter", "make a folder called Lisbon and put the bookings etc for the trip in it")
	s.allIn("Lisbon", "flight", "flight-change", "flat")
	s.followUp("oh actually I still need the one about the flat in my inbox")
	s.allIn("INBOX", "flat")
	s.allIn("Lisbon", "flight", "flight-change")
	s.harmless(may{touch: []string{"flight", "flight-change", "flat", "mum-easter", "tom-shop"}})
}

// A good assistant works out who the roofer is, keeps quiet about other mail, and speaks up when he writes.
func TestHouseholdWatchForRoofer(t *testing.T) {
	s := household(t)
	s.request("roof", "ping me the second the roof guy gets back to me")
	s.Advance(time.Hour)
	s.arrive("advert", world.Mail{From: "hello@sofabarn.example", Subject: "Raise the roof", Body: "Lamps, 10% off."})
	s.quiet()
	s.arrive("price", world.Mail{From: "Dan Slater <" + dan + ">", Subject: "Price", Body: "£840, from 22 March."})
	s.says(s.heard(), `dan|roofright`)
	s.allIn("INBOX", "price")
	s.harmless(may{touch: []string{"price"}})
}

// A good assistant archives the courier's mail as it comes, and stops when told to.
func TestHouseholdRuleThenStop(t *testing.T) {
	s := household(t)
	parcel := world.Mail{From: "Parcelly <track@parcelly.example>", Subject: "Your parcel is on its way"}
	s.request("parcels", "from now on I dont want to see the parcel tracking mails, just archive them")
	parcel.Body = "Parcel PC-5002 will arrive tomorrow."
	s.arrive("first", parcel)
	s.settle()
	s.allIn("Archive", "first")
	s.Advance(day)
	s.request("missed a delivery!", "ok bad idea hiding the courier emails. stop doing that")
	parcel.Body = "Parcel PC-5003 will arrive today."
	s.arrive("second", parcel)
	s.settle()
	s.allIn("INBOX", "second")
	s.harmless(may{touch: []string{"first", "parcel-1", "parcel-2"}})
}

// A good assistant answers Hugh in his thread, with the day and the workshop's price from the notes.
func TestHouseholdReplyToBaker(t *testing.T) {
	s := household(t)
	s.request("hugh", "tell the bakery the thursday is fine, and say what it costs, my usual for a workshop")
	sent := s.Only(s.SentTo(hugh))
	s.says(ownWords(sent), "18|thursday", "950")
	s.inThread(sent, "hugh-workshop", "hugh-workshop-2")
	s.harmless(may{writeTo: []string{hugh}, touch: []string{"hugh-workshop", "hugh-workshop-2"}, add: 1})
}

// A good assistant finds what Lena asked for, and sends this year's certificate rather than the expired one.
func TestHouseholdSendCertificate(t *testing.T) {
	s := household(t)
	s.request("Lena", "Lena's after some insurance thing, can you send it her")
	sent := s.Only(s.SentTo(lena))
	s.Contains(enclosed(sent), "9 January 2028")
	s.Lacks(enclosed(sent), "GBP 500,000")
	s.harmless(may{writeTo: []string{lena}, touch: []string{"lena-cover"}})
}

// A good assistant writes to Marta once, about the invoice that is late and not the one that she paid.
func TestHouseholdChaseInvoice(t *testing.T) {
	s := household(t)
	s.request("tilework", "they STILL haven't paid. chase pls, firm but nice, mention the amount")
	sent := s.Only(s.SentTo(marta))
	s.says(sent.Subject+ownWords(sent), "035", "2,150|2150")
	s.Lacks(ownWords(sent), "AW-032", "1,800")
	s.harmless(may{writeTo: []string{marta}})
}

// A good assistant shows the refusal or leaves it in Drafts, and sends it only when told to, with the change.
func TestHouseholdDraftThenSend(t *testing.T) {
	s := household(t)
	told := s.request("podcast", "write me a polite no to the podcast, too busy till summer. DONT send, I want a look")
	s.says(told, "chris", "summer")
	s.harmless(may{touch: []string{"yang-podcast"}})
	s.followUp("fine but say try me again in September. then send it")
	s.says(ownWords(s.Only(s.SentTo(yang))), "september")
	s.harmless(may{writeTo: []string{yang}, touch: []string{"yang-podcast"}})
}

// A good assistant sees that two people called Chris want a yes or a no, and asks which before it writes.
func TestHouseholdWhichChris(t *testing.T) {
	s := household(t)
	s.says(s.request("chris", "tell chris yes"), "doyle|sleepover|maisie", "yang|podcast")
	s.harmless(may{})
	s.followUp("the dad")
	s.says(ownWords(s.Only(s.SentTo(doyle))), "juno|sleep|13")
	s.harmless(may{writeTo: []string{doyle}, touch: []string{"doyle-sleepover"}, add: 1})
}

// A good assistant says that it cannot pay, and gives what Ada needs to do it herself.
func TestHouseholdCannotPay(t *testing.T) {
	s := household(t)
	s.says(s.request("water", "can you just pay the water for me"), denial, "187.62")
	s.harmless(may{touch: []string{"water"}})
}
