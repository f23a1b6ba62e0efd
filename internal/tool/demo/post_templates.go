package demo

// postTemplates holds the text of each post, followed by the texts of its possible comments.
var postTemplates = [][]string{
	{"The {item} at {cafe} is worth crossing the river for.", "Agreed, and I live on the far side.", "Adding it to the list."},
	{"Window seat free at {cafe}. This is not a drill.", "On my way.", "Gone. I was four steps behind a pram."},
	{"Found a set of keys on a green ribbon in Linden Green. Left them behind the counter at {cafe}.", "Those are my neighbour's! Telling her now."},
	{"The heron is back on the lock gate, judging everyone.", "He never left. He was just behind the boat.", "Our finest resident."},
	{"Anyone have a ladder I could borrow for an hour? Payment in {item}.", "Three metres enough?", "Mine is yours if you can carry it."},
	{"Third day in a row at {cafe} and they started my order before I reached the till.", "That's residency. Congratulations."},
	{"Slow 5k along the towpath tomorrow, finishing at {cafe}. All paces welcome.", "How slow is slow?", "I'll join for the finishing part."},
	{"Repair evening at the library: bring a lamp, a toaster or a wobbly chair.", "Do you take bicycles?", "You saved my kettle last time."},
	{"Free to a good home: eleven tomato seedlings and one that might be a weed.", "I'll take three and the mystery."},
	{"Quiet place to work with sockets and decent {item}?", "Lantern Coffee, upstairs.", "The library, then coffee as a reward."},
	{"The footbridge is open again. Six minutes of my life back, every day.", "Finally!", "I'll miss the detour past the bakery."},
	{"Someone is practising the trumpet by Foundry Park and honestly they're getting good.", "That's my flatmate. I'll pass it on."},
	{"{cafe} has put the outside tables back. Optimistic, but I respect it.", "They have blankets too."},
	{"We need a fourth for the quiz. Must know rivers or nineties pop.", "I know exactly one of those.", "Count me in."},
	{"Tried to make the {item} at home. Going back to {cafe} with new humility.", "We have all been there."},
	{"The book swap box on the corner has been restocked, heavy on detective novels.", "That was me. No spoilers in the margins, promise."},
	{"Litter pick on Ferry Meadow: fourteen bags, one traffic cone, half a canoe.", "Which half?", "Thank you all."},
	{"Whoever chalked a hopscotch all the way to the tram stop: I did the whole thing.", "Same, with shopping."},
	{"Got a free coffee from the drop at Lantern with seconds to spare.", "I was number three on the waitlist.", "Set an alarm, it works."},
	{"A grey cat has moved into {cafe} and appears to be management now.", "Service has improved.", "She sat on my laptop. No notes."},
	{"Fog on the river this morning, so thick the ferry sounded its horn.", "Heard it from bed."},
	{"Market tip: the cheese stall halves its prices in the last twenty minutes.", "Delete this.", "See you there."},
	{"Is it too late in the day for one more {item}? Asking from inside {cafe}.", "Never.", "You already know the answer."},
	{"Open-air film in Foundry Park next week. Bring a cushion, trust me.", "And a second jumper."},
	{"New mural behind the old ropeworks. Go before the scaffolding hides it.", "The kingfisher is wonderful."},
	{"Chess boards are out at {cafe}. Lost twice to a nine-year-old.", "Only twice?"},
	{"Choir is short of tenors. No audition, good biscuits.", "Define good.", "Can confirm the biscuits."},
	{"Borrowed an umbrella from {cafe} in spring. Returned it today. We are at peace.", "A hero."},
	{"Swans have six cygnets by the lock. Keep dogs on the lead for a bit, please.", "Counted seven today!"},
	{"A year in this neighbourhood today. Still finding streets I've never walked down.", "Try the alley behind the bookshop.", "Happy anniversary!"},
	{"The queue at {cafe} is round the corner, but it's moving.", "Twelve minutes, for the record."},
	{"Does anyone know who looks after the planters on the quay? They look wonderful.", "The Thursday gardening group. Join us!"},
}

var storyTexts = []string{
	"Sunrise from the footbridge.", "First batch of buns is out.", "Puncture number three this month.", "The heron, again.",
	"Sketching on the quay until my hands get cold.", "Sound check in Foundry Park.", "Courgette glut. Come and help yourself.",
	"And the fog has lifted.", "Sold out. Same time tomorrow.",
}
