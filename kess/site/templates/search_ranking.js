// The indexes.

const OUT_OF_FORCE = {{ out_of_force | tojson }};
// The index knows no order of words, so the texts of this many of the best hits are read for the phrase.
const READ = 100;

const entries = new Map();
const scripts = new Map();
for (const [url, title, date, position, note, added = []] of self.kessEntries ?? []) {
  entries.set(url, { url, title, date, position, note, added: added.map((fields) => passage(...fields)) });
}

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
  const last = canStartWord(term) ? `${term}\uffff` : term;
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
  const usual = documents.reduce((sum, [, length]) => sum + length, 0) / documents.length;
  const weights = new Map();
  documents.forEach(([url, length], n) => {
    if (!counts[n]) return;
    weights.set(url, (2.2 * counts[n]) / (counts[n] + 0.3 + (0.9 * length) / usual));
  });
  return weights;
}

// Give a hit's entry the passages of its page, where the site has its text.
async function read({ entry }) {
  const { texts } = await load("index");
  if (!texts[entry.url]) return;
  const bundle = await load(texts[entry.url]);
  entry.passages ??= passagesIn(bundle[entry.url]);
}

// Ranking. A document must have every term, as a word or as the start of one, or if `loosely` at least one.

// `texts` has by term what `inText` gives.
function weigh(query, texts, loosely) {
  const all = [...entries.values()];
  let hits = all.map((entry) => ({ entry, score: 0, inText: false, inHead: false, phrase: 0 }));
  // Signs and emoji make no words, so a query of nothing else is sought as it stands.
  if (!query.terms.length) hits = hits.filter(({ entry }) => `${entry.title}\n${entry.position}`.includes(query.text));
  for (const term of query.terms) {
    const [prefix, whole] = [query.isOpen(term) ? ` ${term}` : ` ${term} `, ` ${term} `];
    const within = (field) => (field.includes(prefix) ? (field.includes(whole) ? 1 : 0.6) : 0);
    const weighed = new Map();
    for (const entry of all) {
      entry.words ??= [entry.title, entry.position, entry.added.map(({ text }) => text).join(" ")].map(
        (field) => ` ${words(field).join(" ")} `,
      );
      const head = 4 * within(entry.words[0]) + 2 * within(entry.words[1]);
      const text = Math.max(texts.get(term)?.get(entry.url) ?? 0, within(entry.words[2]));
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
  }
  if (loosely) hits = hits.filter(({ score }) => score > 0);
  for (const hit of hits) {
    if (loosely) hit.inText = !hit.inHead;
    if (hit.entry.title.toLowerCase().includes(query.text.toLowerCase())) hit.score *= 1.5;
    hit.outOfForce = OUT_OF_FORCE.includes(hit.entry.note.split(", ")[0]);
  }
  return hits.sort(order);
}

function order(a, b) {
  const newest = (a.entry.date < b.entry.date) - (a.entry.date > b.entry.date);
  return b.phrase - a.phrase || a.inText - b.inText || a.outOfForce - b.outOfForce || b.score - a.score || newest;
}

function isInTitle(entry, query) {
  return matched(flat(entry.title), query.patterns) === query.patterns.length;
}

// The hits in their final order. Those that have the words as they were typed come first.
function phrasesFirst(hits, query) {
  if (!query.phrase.length) return hits;
  for (const hit of hits) {
    const { title, position, added, passages = [] } = hit.entry;
    const plain = [flat(title), flat(position), ...[...added, ...passages].map((found) => found.plain)].join(" | ");
    hit.phrase = matched(plain, query.phrase) + 3 * matched(plain, query.quoted);
    // Two words are more often a subject than a quotation.
    const isSubject = query.isShort && !query.quoted.length && !hit.inText;
    if (isSubject) hit.phrase = query.phrase.length;
  }
  return hits.sort(order);
}

// The hits for what was typed, and the query that they answer: if nothing holds every word, its telling words.
async function find(typed, hasFullText) {
  const query = parse(typed);
  const texts = new Map();
  if (hasFullText) await Promise.all(query.terms.map(async (term) => texts.set(term, await inText(term))));
  const hits = typed ? weigh(query, texts, false) : [];
  if (!hits.length && query.terms.length > 1) {
    const telling = query.terms.filter((term) => !FILLER.has(term));
    const loose = telling.length ? parse(telling.join(" ")) : query;
    return { hits: weigh(loose, texts, true), query: loose, loosely: true };
  }
  if (hasFullText && query.phrase.length) await Promise.all(hits.slice(0, READ).map(read));
  return { hits: phrasesFirst(hits, query), query, loosely: false };
}
