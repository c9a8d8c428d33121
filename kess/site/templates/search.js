"use strict";

// Words. kess/site/fulltext.py holds the same rules, and a test keeps the two in step.

const LONGEST = 40;
const IGNORED = /[\xad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0640\u064b-\u065f\u0670\u200c\u200d\u2060\ufe00-\ufe0f]/g;
const PLAIN = { "\u03c2": "\u03c3", "\xf8": "o", "\u0142": "l", "\u0111": "d", "\xe6": "ae", "\u0153": "oe" };
const UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\u{20000}-\u{3ffff}";
const IS_UNSPACED = new RegExp(`^[${UNSPACED}]`, "u");
const RUN = new RegExp(`([${UNSPACED}]+)|[^ ${UNSPACED}]+`, "gu");
const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+,-./:;=?@[]^_{|}~";

const folded = new Map();

function fold(character) {
  if (!folded.has(character)) {
    const plain = character.normalize("NFKD").replace(IGNORED, "").toLowerCase().toUpperCase().toLowerCase();
    folded.set(character, plain.replace(/[^]/gu, (c) => PLAIN[c] ?? (/[\p{L}\p{M}\p{N}]/u.test(c) ? c : " ")));
  }
  return folded.get(character);
}

// A query leaves out the lone last character of an unspaced run, which its last pair already holds.
function words(text, isQuery = false) {
  const plain = text.replace(/[^\0-\x7f]/gu, fold).toLowerCase().replace(/[^a-z0-9\x80-\uffff]+/g, " ");
  const found = [];
  for (const [run, unspaced] of plain.matchAll(RUN)) {
    if (unspaced) {
      const all = [...run];
      const count = isQuery && all.length > 1 ? all.length - 1 : all.length;
      for (let n = 0; n < count; n++) found.push(all[n] + (all[n + 1] ?? ""));
    } else {
      found.push(run.length > LONGEST ? [...run].slice(0, LONGEST).join("") : run);
    }
  }
  return found;
}

// Words that do not say what a query is about.
const FILLER = new Set(words(`{{ filler }}`));
const OUT_OF_FORCE = {{ out_of_force | tojson }};

// Where the terms stand in a text, as [start, end, term] in order.
function places(text, terms) {
  let plain = "";
  let offset = 0;
  const starts = [];
  const ends = [];
  for (const cluster of text.match(/[^]\p{M}*/gu) ?? []) {
    plain += Array.from(cluster, fold).join("");
    while (starts.length < plain.length) {
      starts.push(offset);
      ends.push(offset + cluster.length);
    }
    offset += cluster.length;
  }
  const found = [];
  for (const term of terms) {
    for (let at = plain.indexOf(term); at >= 0; at = plain.indexOf(term, at + 1)) {
      const opens = !at || plain[at - 1] === " " || IS_UNSPACED.test(term) || IS_UNSPACED.test(plain[at - 1]);
      if (opens) found.push([starts[at], ends[at + term.length - 1], term]);
    }
  }
  return found.sort((a, b) => a[0] - b[0]);
}

// The indexes.

const entries = new Map(
  (self.kessEntries ?? []).map(([url, title, date, position, note]) => [url, { url, title, date, position, note }]),
);
const scripts = new Map();

function load(name) {
  if (!scripts.has(name)) {
    const script = Object.assign(document.createElement("script"), { src: `words/${name}.js` });
    const loaded = new Promise((resolve, reject) => {
      script.onload = () => resolve(self.kessWords[name]);
      script.onerror = reject;
    });
    scripts.set(name, loaded);
    document.head.append(script);
  }
  return scripts.get(name);
}

// How well each document's text matches one term: BM25's weight, from 0 to 2.2, before the term's rarity.
async function inText(term) {
  const { documents, shards } = await load("index");
  // One or two letters start too many words to be worth loading.
  const last = term.length > 2 || IS_UNSPACED.test(term) ? `${term}\uffff` : term;
  const needed = shards.filter(([first], n) => first <= last && !(shards[n + 1]?.[0] < term));
  const counts = new Float32Array(documents.length);
  for (const [word, postings] of (await Promise.all(needed.map(([, name]) => load(name)))).flat()) {
    if (word < term || word > last) continue;
    let number = 0;
    for (const character of postings) {
      const digit = DIGITS.indexOf(character);
      if (digit < 0) counts[number] += Number(character) * (word === term ? 1 : 0.3);
      number = digit < 0 ? 0 : number * DIGITS.length + digit;
    }
  }
  const usual = documents.reduce((sum, [, , length]) => sum + length, 0) / documents.length;
  const weights = new Map();
  documents.forEach(([url, title, length], n) => {
    if (!counts[n]) return;
    if (!entries.has(url)) entries.set(url, { url, title, date: "", position: "", note: "" });
    weights.set(url, (2.2 * counts[n]) / (counts[n] + 0.3 + (0.9 * length) / usual));
  });
  return weights;
}

// Ranking. A document must have every term, as a word or as the start of one, or if `loosely` at least one.

function rank(query, terms, texts, loosely = false) {
  const all = [...entries.values()];
  const literal = query.toLowerCase();
  let hits = all.map((entry) => ({ entry, score: 0, inText: false, inHead: false }));
  // Signs and emoji make no words, so a query of nothing else is sought as it stands.
  if (!terms.length) hits = hits.filter(({ entry }) => `${entry.title}\n${entry.position}`.includes(query));
  terms.forEach((term, n) => {
    const [prefix, whole] = [` ${term}`, ` ${term} `];
    const within = (field) => (field.includes(prefix) ? (field.includes(whole) ? 1 : 0.6) : 0);
    const weighed = new Map();
    for (const entry of all) {
      entry.words ??= [entry.title, entry.position].map((field) => ` ${words(field).join(" ")} `);
      const head = 4 * within(entry.words[0]) + 2 * within(entry.words[1]);
      const text = texts[n]?.get(entry.url) ?? 0;
      if (head || text) weighed.set(entry, [head, text]);
    }
    const rarity = Math.log(1 + (all.length - weighed.size + 0.5) / (weighed.size + 0.5));
    if (!loosely) hits = hits.filter(({ entry }) => weighed.has(entry));
    for (const hit of hits) {
      const [head, text] = weighed.get(hit.entry) ?? [0, 0];
      hit.score += rarity * (head + text);
      hit.inText ||= !head;
      hit.inHead ||= head > 0;
    }
  });
  if (loosely) hits = hits.filter(({ score }) => score > 0);
  for (const hit of hits) {
    if (loosely) hit.inText = !hit.inHead;
    if (hit.entry.title.toLowerCase().includes(literal)) hit.score *= 1.5;
    hit.outOfForce = OUT_OF_FORCE.includes(hit.entry.note.split(", ")[0]);
  }
  const newest = (a, b) => (a.date < b.date) - (a.date > b.date);
  return hits.sort(
    (a, b) => a.inText - b.inText || a.outOfForce - b.outOfForce || b.score - a.score || newest(a.entry, b.entry),
  );
}

// The page. Whatever comes from the record or the query is set as text, never as HTML.

const PAGE = 20;
const EXCERPT = 280;
const form = document.getElementById("search");
const [count, results, more] = ["count", "results", "more"].map((id) => document.getElementById(id));
const pages = new Map();
let shown = { hits: [], terms: [] };
let latest = 0;
let typing;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// The stretch of a text that has the most terms, with each of them marked.
function excerpt(text, terms) {
  const found = places(text, terms);
  let [from, most] = [0, 0];
  if (text.length > EXCERPT) {
    found.slice(0, 200).forEach(([start], n) => {
      const near = found.slice(n, n + 50).filter(([, end]) => end <= start + EXCERPT - 60);
      const kinds = new Set(near.map(([, , term]) => term)).size;
      if (kinds > most) [from, most] = [Math.max(0, start - 60), kinds];
    });
  }
  const whole = (at) => (/[\udc00-\udfff]/.test(text[at] ?? "") ? at + 1 : at);
  if (from) from = whole(from + text.slice(from, from + 30).indexOf(" ") + 1);
  const to = whole(from + EXCERPT);
  const parts = [from ? "\u2026" : ""];
  for (const [start, end] of found) {
    if (end <= from || start >= to) continue;
    if (start > from || parts.length === 1) parts.push(text.slice(from, start), element("mark"));
    parts.at(-1).textContent += text.slice(Math.max(from, start), end);
    from = end;
  }
  return [...parts, text.slice(from, to), to < text.length ? "\u2026" : ""];
}

// Whose words a passage is, or else the part of the page that it is from.
function source(passage) {
  const heading = passage.closest("section")?.querySelector("h2, h3, h4, h5, h6")?.textContent ?? "";
  const caption = passage.closest("figure")?.querySelector("figcaption");
  const notice = passage.closest(".correction");
  const quoted = passage.closest(".claim:has(> blockquote)") ?? passage.closest("section > blockquote");
  if (caption) return caption.textContent;
  if (notice) return "Added by a person";
  if (passage.closest(".point")) return heading;
  if (passage.closest(".turn")) return `${quoted ? "Put to" : "About"} ${heading}`;
  // A reply to the synthesis follows a line that opens with its author's name, in bold.
  return quoted?.previousElementSibling?.querySelector("strong")?.textContent.replace(/[.:]$/, "") ?? heading;
}

// A page's points, and then its other prose, each as [anchor, text, source].
async function passages(url) {
  const response = await fetch(`./${url}`);
  if (!response.ok) return [];
  const main = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  for (const each of main.querySelectorAll("details, nav, svg, .meta, .number")) each.remove();
  const prose = [...main.querySelectorAll("p, li, tr, pre")].filter((each) => !each.closest(".point[id]"));
  return [...main.querySelectorAll(".point[id]"), ...prose].map((each) => [
    each.closest("main [id]")?.id,
    each.textContent.replace(/\s+/g, " ").trim(),
    source(each),
  ]);
}

async function quote(article, { entry, inText }, terms) {
  if (!pages.has(entry.url)) pages.set(entry.url, passages(entry.url).catch(() => []));
  let [best, most] = [null, 0];
  for (const [anchor, text, by] of await pages.get(entry.url)) {
    const has = ` ${words(text).join(" ")} `;
    const score = terms.reduce((sum, term) => sum + 2 * has.includes(` ${term}`) + has.includes(` ${term} `), 0);
    if (score > most && text !== entry.position && text !== entry.title) [best, most] = [{ anchor, text, by }, score];
  }
  if (!best) return;
  const href = `./${entry.url}${best.anchor ? `#${encodeURIComponent(best.anchor)}` : ""}`;
  const link = element("a", { href }, "Read in context");
  const by = best.by ? [element("strong", {}, element("bdi", {}, best.by), ":"), " "] : [];
  article.append(element("p", { className: "snippet", dir: "auto" }, ...by, ...excerpt(best.text, terms), " ", link));
  if (inText) article.querySelector("h2 a").href = href;
}

function extend() {
  const { hits, terms } = shown;
  const from = results.children.length;
  for (const hit of hits.slice(from, from + PAGE)) {
    const { url, title, date, position, note } = hit.entry;
    const about = [date.slice(0, 10), note].filter(Boolean).join(" \xb7 ");
    const article = element("article", { className: "entry" });
    if (about) article.append(element("p", { className: "meta" }, about));
    article.append(element("h2", { dir: "auto" }, element("a", { href: `./${url}` }, ...excerpt(title || url, terms))));
    if (position) article.append(element("p", { dir: "auto" }, ...excerpt(position, terms)));
    results.append(article);
    if ("fullText" in form.dataset && location.protocol.startsWith("http")) quote(article, hit, terms);
  }
  more.hidden = results.children.length >= hits.length;
  return results.children[from];
}

async function search() {
  clearTimeout(typing);
  const query = form.elements.q.value.trim();
  const terms = [...new Set(words(query, true))].slice(0, 32);
  const mine = ++latest;
  history.replaceState(history.state, "", query ? `?${new URLSearchParams({ q: query })}` : location.pathname);
  let [texts, fault] = [[], ""];
  if ("fullText" in form.dataset) {
    texts = await Promise.all(terms.map(inText)).catch(() => {
      fault = " The full text did not load, so only titles and positions were searched. Reload the page.";
      return [];
    });
  }
  if (mine !== latest) return;
  shown = { hits: query ? rank(query, terms, texts) : [], terms };
  const loosely = !shown.hits.length && terms.length > 1;
  if (loosely) {
    const telling = terms.filter((term) => !FILLER.has(term));
    const sought = telling.length ? telling : terms;
    shown = { hits: rank(query, sought, sought.map((term) => texts[terms.indexOf(term)]), true), terms: sought };
  }
  results.replaceChildren();
  extend();
  const total = shown.hits.length;
  const [said, end] =
    loosely && total
      ? ["Nothing holds every word of", " These come closest."]
      : [`${total ? total.toLocaleString("en") : "No"} result${total === 1 ? "" : "s"} for`, ""];
  count.replaceChildren(...(query ? [`${said} \u201c`, element("bdi", {}, query), `\u201d.${end}${fault}`] : []));
}

form.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(search, 120);
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  search();
});
more.addEventListener("click", () => extend().querySelector("a").focus());
form.elements.q.value = new URLSearchParams(location.search).get("q") ?? "";
if (!form.elements.q.value) form.elements.q.focus();
search();
