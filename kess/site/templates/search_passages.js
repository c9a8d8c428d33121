// Passages: which part of a page a query means, and whose words those are.

const HEADINGS = "h2, h3, h4, h5, h6";
const BLOCKS = `p, li, tr, pre, ${HEADINGS}`;
// What kess says of a document, and quotations of what stands elsewhere.
const NOT_ITS_OWN = `.meta, .number, .tag, figure, .related, p.standing, #checks, #sight, #related,
  .turn > p, .turn > h2, .excerpt .position`;

function passage(anchor, source, text, isPoint = false) {
  return { anchor, source, text: text.replace(/\s+/g, " ").trim(), plain: flat(text), isPoint };
}

// Whose words a block is, or else `heading`, the one that it stands under.
function source(block, heading) {
  const notice = block.closest(".correction");
  const speaker = block.closest(".turn")?.querySelector("h2").textContent;
  const quoted = block.closest(".claim:has(> blockquote)") ?? block.closest("section > blockquote");
  const label = quoted?.previousElementSibling?.querySelector("p:scope > strong:first-child")?.textContent.replace(/[.:]$/, "");
  if (notice) return notice.querySelector("strong").textContent;
  if (speaker && block.matches(".point")) return speaker;
  if (speaker) return `${quoted ? "Put to" : "About"} ${speaker}`;
  // A reply to the synthesis follows a line that opens with its author's name, in bold.
  return label ?? (block.matches(HEADINGS) ? "" : heading);
}

// The passages in a page's text, in order. Nothing in a parsed document runs or loads.
function passagesIn(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const blocks = [];
  let heading = "";
  for (const block of page.querySelectorAll(`.point, ${BLOCKS}`)) {
    if (block.matches(HEADINGS)) heading = block.textContent;
    if (block.closest(NOT_ITS_OWN) || block.parentElement.closest(".point")) continue;
    blocks.push([block, source(block, heading)]);
  }
  for (const part of page.querySelectorAll(NOT_ITS_OWN)) part.remove();
  // The last first, so that a list's item has lost the blocks inside it when its own text is taken.
  const passages = [];
  for (const [block, by] of blocks.reverse()) {
    passages.push(passage(block.id, by, block.textContent, block.matches(".point")));
    block.remove();
  }
  return passages.reverse();
}

// The length of the shortest stretch of a flat text that has each of the patterns that it has at all.
function spread(plain, patterns) {
  const found = patterns.flatMap((pattern) => Array.from(plain.matchAll(pattern), ({ index }) => [index, pattern]));
  const kinds = matched(plain, patterns);
  const latest = new Map();
  let least = plain.length;
  for (const [index, pattern] of found.sort((a, b) => a[0] - b[0])) {
    latest.set(pattern, index);
    if (latest.size === kinds) least = Math.min(least, index - Math.min(...latest.values()));
  }
  return least;
}

// Whether a passage says what the entry gives as its position, which may be cut short or have a person's words after it.
function isPosition({ plain }, entry) {
  const position = flat(entry.position);
  return Boolean(position) && (plain.includes(position) || position.startsWith(`${plain} `));
}

// The passage that a query means, if any has a word of it.
function best(passages, entry, query) {
  const whole = query.terms.map((term) => together(term, true));
  const weighed = [];
  for (const candidate of passages) {
    const { plain, isPoint } = candidate;
    const terms = matched(plain, query.patterns);
    if (!terms) continue;
    const decides = isPosition(candidate, entry);
    // Each of these counts only among passages that are equal in those before it.
    const merits = [
      matched(plain, query.phrase),
      matched(plain, query.quoted),
      terms,
      matched(plain, whole),
      decides,
      decides && isPoint,
      -spread(plain, query.patterns),
      isPoint,
    ];
    weighed.push({ candidate, merits });
  }
  const difference = (a, b) => b.merits.map((merit, n) => merit - a.merits[n]).find(Boolean) ?? 0;
  return weighed.sort(difference)[0]?.candidate;
}
