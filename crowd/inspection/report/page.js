"use strict";
const { labels, workers } = JSON.parse(document.getElementById("data").textContent);
const percent = (value) => Math.round(100 * value) + "%";
const PAGE = 25;
const state = { key: "rank", ascending: true, rows: PAGE };

// Text goes in through textContent alone, so nothing that users typed can become markup.
function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  if (className) element.className = className;
  return element;
}

function interval(cell, worker) {
  cell.title = `${percent(worker.accuracy_low)} to ${percent(worker.accuracy_high)}`;
  const bar = add(add(cell, "div", "", "interval"), "span");
  bar.style.left = 100 * worker.accuracy_low + "%";
  bar.style.width = 100 * (worker.accuracy_high - worker.accuracy_low) + "%";
}

const columns = [
  { key: "rank", title: "Rank", number: true },
  { key: "worker", title: "Worker" },
  { key: "attribute", title: "Team" },
  { key: "group", title: "Group", number: true },
  { key: "judgments", title: "Judgments", number: true, text: (value) => value.toLocaleString("en") },
  { key: "accuracy", title: "Accuracy", number: true, text: percent },
  { key: "accuracy_low", title: "90% interval", text: () => "", draw: interval },
  { key: "information", title: "Bits a judgment", number: true, text: (value) => value.toFixed(2) },
  { key: "profile", title: "Profile", draw: (cell, { profile }) => cell.classList.toggle("flag", profile !== "reliable") },
].filter(({ key }) => key in workers[0]);

function matrix(cell, worker) {
  const table = add(cell, "table", "", "matrix");
  const head = add(table, "tr");
  for (const name of ["true ↓  given →", ...labels]) add(head, "th", name);
  worker.rates.forEach((rates, truth) => {
    const row = add(table, "tr");
    add(row, "th", labels[truth]);
    rates.forEach((rate, given) => {
      const box = add(row, "td", percent(rate));
      add(box, "small", worker.counts[truth][given]);
      box.style.background = `rgba(23, 86, 150, ${rate})`;
      box.style.color = rate > 0.55 ? "#fff" : "";
    });
  });
}

function mistakes(cell, worker) {
  if (!worker.mistakes.length) return add(cell, "p", "No mistake stands out.");
  const table = add(cell, "table");
  [["True answer", "Given instead", "Times"], ...worker.mistakes].forEach((values, index) => {
    const row = add(table, "tr");
    for (const value of values) add(row, index ? "td" : "th", value);
  });
}

function toggle(row, worker) {
  const open = row.getAttribute("aria-expanded") === "true";
  row.setAttribute("aria-expanded", !open);
  if (open) return row.nextSibling.remove();
  const detail = add(row.parentNode, "tr", "", "detail");
  row.after(detail);
  const cell = add(detail, "td");
  cell.colSpan = columns.length;
  const range = `${percent(worker.accuracy_low)} to ${percent(worker.accuracy_high)}`;
  add(cell, "div", `Accuracy ${range}. ` + (worker.rates ? "Rates, with counts below them:" : "Commonest mistakes:"), "note");
  (worker.rates ? matrix : mistakes)(cell, worker);
}

const collator = new Intl.Collator("en", { numeric: true });
const compare = (a, b) => (typeof a === "number" ? a - b : collator.compare(a, b));
const search = document.getElementById("search");
const more = document.getElementById("more");

function draw() {
  const wanted = search.value.trim().toLowerCase();
  const found = workers
    .filter((w) => [w.worker, w.profile, w.attribute ?? ""].some((text) => text.toLowerCase().includes(wanted)))
    .sort((a, b) => compare(a[state.key], b[state.key]) * (state.ascending ? 1 : -1) || a.rank - b.rank);
  const body = document.querySelector("#workers tbody");
  body.replaceChildren();
  for (const worker of found.slice(0, state.rows)) {
    const row = add(body, "tr", "", "worker");
    for (const { key, number, text = String, draw } of columns) {
      const cell = add(row, "td", text(worker[key]), number ? "n" : "");
      draw?.(cell, worker);
    }
    row.tabIndex = 0;
    row.onclick = () => toggle(row, worker);
    row.onkeydown = (event) => event.key === "Enter" && toggle(row, worker);
  }
  for (const { key, heading } of columns) {
    heading.setAttribute("aria-sort", key !== state.key ? "none" : state.ascending ? "ascending" : "descending");
  }
  document.getElementById("shown").textContent = `${Math.min(state.rows, found.length)} of ${found.length.toLocaleString("en")}`;
  more.hidden = found.length <= state.rows;
}

function change(next) {
  Object.assign(state, next);
  draw();
}

for (const column of columns) {
  column.heading = add(document.querySelector("#workers thead tr"), "th", "", column.number ? "n" : "");
  const button = add(column.heading, "button", column.title);
  button.onclick = () => change({ key: column.key, ascending: column.key !== state.key || !state.ascending });
}
search.oninput = () => change({ rows: PAGE });
more.onclick = () => change({ rows: 4 * state.rows });
draw();
