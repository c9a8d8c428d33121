// Keeps the page of a run up to date. The server draws it, and this changes only what differs.
const run = document.getElementById("run");

function update(shown, fresh) {
  // What the reader has folded or unfolded stays so.
  if (shown.nodeName === "DETAILS") fresh.open = shown.open;
  if (shown.isEqualNode(fresh)) return;
  if (!shown.cloneNode().isEqualNode(fresh.cloneNode())) return shown.replaceWith(fresh);
  updateChildren(shown, fresh);
}

function updateChildren(shown, fresh) {
  const before = [...shown.childNodes];
  const after = [...fresh.childNodes];
  after.forEach((node, place) => (before[place] ? update(before[place], node) : shown.append(node)));
  before.slice(after.length).forEach((node) => node.remove());
}

async function poll() {
  let pause = 300;
  try {
    const response = await fetch(run.dataset.source);
    if (!response.ok) throw new Error(response.statusText);
    const fresh = document.createElement("template");
    fresh.innerHTML = `\n${await response.text()}`;
    updateChildren(run, fresh.content);
  } catch {
    const words = "The server does not answer. If it was stopped, every reply so far is on disk.";
    const state = document.getElementById("state");
    if (state.textContent !== words) state.textContent = words;
    pause = 3000;
  }
  if (!run.querySelector("[data-ended]")) setTimeout(poll, pause);
}

poll();
