// Reads {texts, times} as JSON from stdin, with times in Unix seconds. Writes one string for each text, with one letter
// for each time: o (open), c (closed) or u (unknown). The string is empty if opening_hours rejects the text.
process.env.TZ = "UTC";
const fs = require("node:fs");
const OpeningHours = require("opening_hours");

const berlin = { address: { country_code: "de", state: "Berlin" } };
const { texts, times } = JSON.parse(fs.readFileSync(0, "utf8"));
const dates = times.map((seconds) => new Date(seconds * 1000));

function evaluateStates(text) {
  try {
    const hours = new OpeningHours(text, berlin);
    return dates.map((date) => hours.getStateString(date)[0]).join("");
  } catch {
    return "";
  }
}

process.stdout.write(JSON.stringify(texts.map(evaluateStates)));
