// Words. kess/site/fulltext.py holds the same rules, and a test keeps the two in step.

const LONGEST = 40;
const IGNORED = /[\xad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0640\u064b-\u065f\u0670\u200c\u200d\u2060\ufe00-\ufe0f]/g;
const PLAIN = { "\u03c2": "\u03c3", "\u02bc": " ", "\xf8": "o", "\u0142": "l", "\u0111": "d", "\xe6": "ae", "\u0153": "oe" };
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

// A text without case, accents or punctuation, with one space between its words.
function flat(text) {
  return text.replace(/[^\0-\x7f]/gu, fold).toLowerCase().replace(/[^a-z0-9\x80-\uffff]+/g, " ").trim();
}

// A query leaves out the lone last character of an unspaced run, which its last pair already holds.
function words(text, isQuery = false) {
  const found = [];
  for (const [run, unspaced] of flat(text).matchAll(RUN)) {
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

// One or two letters start too many words, so they must match whole.
function canStartWord(term) {
  return term.length > 2 || IS_UNSPACED.test(term);
}

// A pattern for these flat words where they stand together. Unless `whole`, the last may be the start of a word.
function together(sought, whole) {
  const before = IS_UNSPACED.test(sought) ? "" : `(?<![^ ${UNSPACED}])`;
  const after = whole && !IS_UNSPACED.test([...sought].at(-1)) ? `(?![^ ${UNSPACED}])` : "";
  return new RegExp(before + sought + after, "gu");
}

// What was typed. A `chunk` stood between spaces, as don't or 3.10 does, and `quoted` stood between double quotes.
function parse(text) {
  const terms = [...new Set(words(text, true))].slice(0, 32);
  const chunks = text.split(/\s+/).map(flat).filter(Boolean);
  const quoted = Array.from(text.matchAll(/["\u201c]([^"\u201c\u201d]+)["\u201d]/g), (found) => flat(found[1]));
  // A short word at the end may be half typed. The t of don't is not.
  const typing = chunks.at(-1)?.includes(" ") ? "" : chunks.at(-1);
  const isOpen = (sought) => sought === typing || canStartWord(sought.split(" ").at(-1));
  const pattern = (sought) => together(sought, !isOpen(sought));
  const parts = (chunk) => words(chunk, true).filter(canStartWord).map(pattern);
  // Filler is marked only as part of the phrase. A word such as don't is none, though its parts are.
  const telling = chunks.filter((chunk) => !FILLER.has(chunk));
  return {
    text,
    terms,
    isOpen,
    isShort: chunks.length < 3,
    patterns: terms.map(pattern),
    phrase: terms.length > 1 ? [false, true].map((whole) => together(flat(text), whole || !isOpen(chunks.at(-1)))) : [],
    quoted: quoted.filter((sought) => sought.includes(" ")).map((sought) => together(sought, true)),
    chunks: (telling.length ? telling : chunks).slice(0, 32).map((chunk) => [pattern(chunk), parts(chunk)]),
  };
}

// How many of these patterns a flat text has.
function matched(plain, patterns) {
  return patterns.filter((pattern) => plain.search(pattern) >= 0).length;
}

// What to mark in a text, as [start, end, pattern] in order: the whole phrase, or else each chunk, or else its words.
function places(text, query) {
  let plain = "";
  let offset = 0;
  const starts = [];
  const ends = [];
  for (const cluster of text.match(/[^]\p{M}*/gu) ?? []) {
    for (const character of Array.from(cluster, fold).join("")) {
      if (character !== " " || !plain.endsWith(" ")) plain += character;
    }
    while (starts.length < plain.length) {
      starts.push(offset);
      ends.push(offset + cluster.length);
    }
    offset += cluster.length;
  }
  let patterns = query.phrase.slice(0, 1);
  if (!matched(plain, patterns)) {
    patterns = query.chunks.flatMap(([whole, parts]) => (matched(plain, [whole]) ? [whole] : parts));
  }
  const found = [];
  for (const pattern of patterns) {
    for (const { index, 0: match } of plain.matchAll(pattern)) {
      found.push([starts[index], ends[index + match.length - 1], pattern]);
    }
  }
  return found.sort((a, b) => a[0] - b[0]);
}
