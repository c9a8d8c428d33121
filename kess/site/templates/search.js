"use strict";

{% include "search_words.js" %}

{% include "search_passages.js" %}

{% include "search_ranking.js" %}

// The page. Whatever comes from the record or the query is set as text, never as HTML.

const PAGE = 20;
const EXCERPT = 280;
const form = document.getElementById("search");
const [count, results, more] = ["count", "results", "more"].map((id) => document.getElementById(id));
const hasFullText = "fullText" in form.dataset;
let shown = { hits: [] };
let latest = 0;
let typing;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// The stretch of a text that has the most terms, with each of them marked.
function excerpt(text, query) {
  const found = places(text, query);
  let [from, most] = [0, 0];
  if (text.length > EXCERPT) {
    found.slice(0, 200).forEach(([start], n) => {
      const near = found.slice(n, n + 50).filter(([, end]) => end <= start + EXCERPT - 60);
      const kinds = new Set(near.map(([, , pattern]) => pattern)).size;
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

// A hit leads to its passage, unless the title is what was sought.
function result({ entry }, query) {
  const { url, title, date, position, note } = entry;
  const found = best(entry.passages ?? entry.added, entry, query);
  const top = `./${url}`;
  const href = found?.anchor ? `${top}#${encodeURIComponent(found.anchor)}` : top;
  const terms = (text) => matched(flat(text), [...query.patterns, ...query.phrase]);
  const isBetter = found && terms(found.text) > terms(title) && terms(found.text) >= terms(position);
  const isSought = isBetter || (found && entry.passages && !isInTitle(entry, query));
  const link = element("a", { href: isSought ? href : top }, ...excerpt(title || url, query));

  const about = [date.slice(0, 10), note].filter(Boolean).join(" \xb7 ");
  const article = element("article", { className: "entry" });
  if (about) article.append(element("p", { className: "meta" }, about));
  article.append(element("h2", { dir: "auto" }, link));
  const isRepeated = found?.plain === flat(position);
  if (position && !isRepeated) article.append(element("p", { dir: "auto" }, ...excerpt(position, query)));
  if (found) {
    const by = found.source ? [element("strong", {}, element("bdi", {}, found.source), ":"), " "] : [];
    const context = element("a", { href }, "Read in context");
    const className = isRepeated ? "snippet decides" : "snippet";
    article.append(element("p", { className, dir: "auto" }, ...by, ...excerpt(found.text, query), " ", context));
  }
  return article;
}

// A hit whose text does not load is shown without its passage.
async function resultsFor(hits, query) {
  if (hasFullText) await Promise.allSettled(hits.map(read));
  return hits.map((hit) => result(hit, query));
}

async function showMore() {
  const [mine, from] = [shown, results.children.length];
  const articles = await resultsFor(shown.hits.slice(from, from + PAGE), shown.query);
  if (mine !== shown || from !== results.children.length) return;
  results.append(...articles);
  more.hidden = results.children.length >= shown.hits.length;
  articles[0].querySelector("a").focus();
  keepPlace();
}

// The browser cannot bring a reader back to results that are not there yet, so the history holds their place.
function keepPlace(focused = document.activeElement) {
  const link = [...results.querySelectorAll("a")].indexOf(focused);
  history.replaceState({ length: results.children.length, top: scrollY, link }, "");
}

async function search(place = null) {
  clearTimeout(typing);
  const typed = form.elements.q.value.trim();
  const mine = ++latest;
  history.replaceState(place, "", typed ? `?${new URLSearchParams({ q: typed })}` : location.pathname);
  let fault = "";
  const found = await find(typed, hasFullText).catch(() => {
    fault = " The full text did not load, so only titles and positions were searched. Reload the page.";
    return find(typed, false);
  });
  const articles = await resultsFor(found.hits.slice(0, place?.length || PAGE), found.query);
  if (mine !== latest) return;
  shown = found;
  results.replaceChildren(...articles);
  const total = found.hits.length;
  more.hidden = articles.length >= total;
  const [said, end] =
    found.loosely && total
      ? ["Nothing holds every word of", " These come closest."]
      : [`${total ? total.toLocaleString("en") : "No"} result${total === 1 ? "" : "s"} for`, ""];
  count.replaceChildren(...(typed ? [`${said} \u201c`, element("bdi", {}, typed), `\u201d.${end}${fault}`] : []));
  if (place) {
    results.querySelectorAll("a")[place.link]?.focus();
    scrollTo(0, place.top);
  }
}

form.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => search(), 120);
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  search();
});
more.addEventListener("click", showMore);
results.addEventListener("click", (event) => keepPlace(event.target.closest("a")));
addEventListener("scrollend", () => results.children.length && keepPlace());
history.scrollRestoration = "manual";
form.elements.q.value = new URLSearchParams(location.search).get("q") ?? "";
if (!form.elements.q.value) form.elements.q.focus();
search(history.state);
