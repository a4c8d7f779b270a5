"use strict";
const element = (id) => document.getElementById(id);
const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const body = element("students").tBodies[0];
const students = Array.from(body.rows, (row, rank) => ({
  row,
  rank,
  name: row.cells[1].firstChild?.textContent ?? "",
  text: plain(Array.from(row.cells[1].childNodes, (node) => node.textContent).join(" ")),
  group: row.dataset.group,
  rise: Number(row.dataset.rise ?? -2),
  risk: Number(row.dataset.risk),
}));
const byText = new Intl.Collator(undefined, { numeric: true }).compare;
const orders = {
  rank: () => 0,
  name: (a, b) => byText(a.name, b.name),
  group: (a, b) => byText(a.group, b.group),
  rise: (a, b) => b.rise - a.rise,
};
const STEP = 200; // rows on screen at a time; a printout has all that match
let shown = STEP;

function filter() {
  const words = plain(element("search").value).split(/\s+/);
  const group = element("class")?.value;
  let count = 0;
  for (const student of students) {
    student.row.hidden = !(words.every((word) => student.text.includes(word)) && (!group || student.group === group));
    student.row.classList.toggle("further", !student.row.hidden && ++count > shown);
  }
  element("more").hidden = count > 0 && count <= shown;
  element("more").disabled = count === 0;
  element("more").textContent = count ? `Show more (${count - shown} to go)` : "No student matches";
}

function sort() {
  students.sort((a, b) => orders[element("sort").value](a, b) || a.rank - b.rank);
  body.replaceChildren(...students.map((student) => student.row));
  filter();
}

function reflag() {
  const input = element("capacity");
  const places = Math.max(0, Math.min(Math.floor(input.value), Number(input.max)));
  let hits = 0;
  for (const { row, risk } of students) {
    const flagged = Number(row.dataset.at) <= places;
    if (flagged && row.dataset.place !== "0") hits += risk;
    if (row.classList.contains("flagged") !== flagged) {
      row.classList.toggle("flagged", flagged);
      row.querySelector(".flag").textContent = flagged ? "Flagged" : "";
    }
  }
  const issued = Number(input.dataset.issued);
  body.classList.toggle("trial", places !== issued);
  element("outlook").textContent =
    `With ${places} places, expect about ${Math.round(hits)} students at risk and ${places - Math.round(hits)} false ` +
    `alarms. That reaches ${Math.round((100 * hits) / input.dataset.expected)}% of those at risk.` +
    (places === issued ? "" : ` The list as issued, which the rest of this report describes, has ${issued}.`);
}

document.querySelector(".controls").hidden = false;
element("search").addEventListener("input", filter);
element("class")?.addEventListener("change", filter);
element("sort").addEventListener("change", sort);
element("capacity")?.addEventListener("input", reflag);
element("more").addEventListener("click", () => {
  shown += 5 * STEP;
  filter();
});
filter();
