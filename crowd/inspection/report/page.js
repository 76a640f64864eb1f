"use strict";
const PAGE = 25;

// Text goes in through textContent alone, so nothing that users typed can become markup.
function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  if (className) element.className = className;
  return element;
}

// A packed piece holds arrays of codes with their low bytes first, then JSON that points to them, then where the JSON starts.
async function unpacked(base64) {
  const letters = atob(base64);
  const packed = new Uint8Array(letters.length);
  for (let at = 0; at < letters.length; at++) packed[at] = letters.charCodeAt(at);
  const buffer = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
  const end = buffer.byteLength - 4;
  const contents = JSON.parse(new TextDecoder().decode(buffer.slice(new DataView(buffer).getUint32(end, true), end)));
  const bytes = new Uint8Array(buffer);
  function array([start, length, size]) {
    const codes = new Uint32Array(length);
    for (let byte = 0; byte < size; byte++) {
      for (let at = 0; at < length; at++) codes[at] |= bytes[start + byte * length + at] << (8 * byte);
    }
    return codes;
  }
  return { contents, array };
}

async function loaded(section) {
  const [{ contents: data, array }, texts] = await Promise.all(section.querySelector("script").textContent.split(" ").map(unpacked));
  for (const sheet of [data, ...data.details]) {
    for (const column of sheet.columns) column.codes = array(column.codes);
  }
  for (const column of data.columns) if (!column.texts.length) column.texts = texts.contents;
  for (const view of data.views) view.rows = array(view.rows);
  for (const sheet of data.details) {
    let total = 0;
    sheet.starts = Uint32Array.from([0, ...array(sheet.sizes)], (size) => (total += size));
  }
  return data;
}

const textOf = (column, row) => column.texts[column.codes[row]];

function addCell(parent, column, row) {
  const cell = add(parent, "td", "", column.style);
  const text = textOf(column, row);
  const mark = column.marks?.[column.codes[row]];
  cell.dataset.title = column.title;
  cell.classList.toggle("blank", !text);
  if (mark && text) {
    cell.style.cssText = `--from:${mark[0]};--to:${mark.at(-1)}`;
    cell.classList.toggle("dark", column.style === "heat" && mark[0] > 55);
  }
  return add(cell, "span", text);
}

function addDetails(cell, data, row) {
  for (const column of data.columns) {
    if (column.style === "more" && textOf(column, row)) add(cell, "p", `${column.title}: ${textOf(column, row)}`);
  }
  const sheets = add(cell, "div", "", "beside");
  for (const { title, notes, columns, starts } of data.details) {
    if (starts[row] === starts[row + 1]) continue;
    const sheet = add(sheets, "div", "", "sheet");
    add(sheet, "h3", title);
    const table = add(add(sheet, "div", "", "frame"), "table");
    const head = add(table, "tr");
    for (const column of columns) add(head, "th", column.title, column.style);
    for (let at = starts[row]; at < starts[row + 1]; at++) {
      const line = add(table, "tr");
      for (const column of columns) addCell(line, column, at);
    }
    for (const note of notes) add(sheet, "p", note, "note");
  }
}

async function start(section) {
  const find = (selector) => section.querySelector(selector);
  const [search, select, further] = ["input", "select", ".further"].map(find);
  const data = await loaded(section);
  const columns = data.columns.filter(({ style }) => style !== "more");
  const worded = data.columns.filter(({ style, title }) => ["text", "more"].includes(style) && title !== "Runner-up");
  const [name] = worded;
  const everything = data.views.at(-1);
  const views = data.views.filter((view) => view.size || view === everything || ["doubtful", "flagged"].includes(view.key));
  const state = { view: views.find((view) => view.size), by: null, ascending: true, count: PAGE };

  // An id that is matched whole comes first, and then ids that are matched in part.
  function matching(wanted) {
    const hits = worded.map((column) => (column.lower ??= column.texts.map((text) => text.toLowerCase())).map((text) => text.includes(wanted)));
    const found = [[], [], []];
    for (const row of state.view.rows) {
      const first = worded.findIndex((column, at) => hits[at][column.codes[row]]);
      if (first >= 0) found[first ? 2 : name.lower[name.codes[row]] === wanted ? 0 : 1].push(row);
    }
    return found.flat();
  }

  function sorted(rows) {
    const { codes, texts, style } = state.by;
    const [sign, byText] = [state.ascending ? 1 : -1, style === "text" && state.by !== name];
    const order = byText ? (a, b) => (texts[a] < texts[b] ? -1 : +(texts[a] > texts[b])) : (a, b) => a - b;
    const blank = (row) => +!texts[codes[row]];
    return Array.from(rows).sort((a, b) => blank(a) - blank(b) || sign * order(codes[a], codes[b]));
  }

  function addRow(body, row) {
    const line = add(body, "tr", "", "row");
    const cells = columns.map((column) => addCell(line, column, row));
    const cell = cells[columns.indexOf(name)];
    if (!data.details.length) {
      line.classList.add("open");
      return Object.assign(cell, { tabIndex: -1 });
    }
    cell.textContent = "";
    const button = add(cell, "button", textOf(name, row));
    button.setAttribute("aria-expanded", false);
    line.onclick = (event) => {
      if (event.target !== button && String(getSelection())) return;
      const open = line.classList.toggle("open");
      button.setAttribute("aria-expanded", open);
      find(".live").classList.add("used");
      if (!open) return line.nextSibling.remove();
      const detail = add(body, "tr", "", "detail");
      line.after(detail);
      addDetails(Object.assign(add(detail, "td"), { colSpan: columns.length }), data, row);
    };
    return button;
  }

  function draw() {
    const wanted = search.value.trim().toLowerCase();
    const found = wanted ? matching(wanted) : state.view.rows;
    const rows = (state.by ? sorted(found) : found).slice(0, state.count);
    const body = find("tbody");
    body.replaceChildren();
    for (const { heading } of columns) heading.removeAttribute("aria-sort");
    state.by?.heading.setAttribute("aria-sort", state.ascending ? "ascending" : "descending");
    select.value = state.view.key;
    find(".status").textContent = `Showing ${rows.length.toLocaleString("en")} of ${found.length.toLocaleString("en")}. ${state.view.note} ${data.details.length ? "Choose a row to open it." : ""}`;
    further.hidden = found.length <= state.count;
    return Array.from(rows, (row) => addRow(body, row));
  }

  function change(next) {
    Object.assign(state, { count: PAGE }, next);
    find(".live").classList.add("used");
    return draw();
  }

  function show(key) {
    search.value = "";
    change({ view: views.find((view) => view.key === key), by: null });
  }

  for (const view of views) add(select, "option", `${view.title} (${view.size.toLocaleString("en")})`).value = view.key;
  for (const column of columns) {
    column.heading = add(find("thead tr"), "th", "", column.style);
    add(column.heading, "button", column.title).onclick = () => change({ by: column, ascending: column !== state.by || !state.ascending });
  }
  search.oninput = () => change({ view: everything, by: null });
  select.onchange = () => show(select.value);
  further.onclick = () => {
    const shown = state.count;
    change({ count: 4 * shown })[shown].focus({ preventScroll: true });
  };
  for (const link of document.querySelectorAll(`a[href="#${section.id}"]`)) link.onclick = () => show(link.dataset.view);
  if (search.value) search.oninput();
  else draw();
}

for (const section of document.querySelectorAll(".listing")) {
  start(section).catch(() => {
    section.querySelector(".status").textContent = "This browser cannot search the page, so these are the first rows only.";
    section.querySelector(".paper").style.display = "block";
  });
}
