const byId = (id) => document.getElementById(id);
const rows = [...document.querySelectorAll(".error")];

function applyFilters() {
  const wanted = ["topic", "label", "cause", "kind"].filter((name) => byId(name)?.value);
  for (const row of rows) {
    row.hidden =
      wanted.some((name) => row.dataset[name] !== byId(name).value) ||
      (byId("confident").checked && !("confident" in row.dataset));
  }
  byId("shown").textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
}

let pictures;
function loadPictures() {
  const bytes = Uint8Array.from(atob(byId("pictures").textContent), (c) => c.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

async function showPicture({ target: row }) {
  if (!row.open || row.querySelector(".picture")) return;
  const holder = row.appendChild(document.createElement("div"));
  holder.className = "picture";
  pictures ??= loadPictures();
  holder.innerHTML = // escaped when it was drawn
    (await pictures)[row.dataset.picture] ??
    '<p class="hint">The report has no room for this picture. <code>spacy shact explain</code> draws any text.</p>';
}

function showCurve() {
  for (const curve of document.querySelectorAll(".curve")) {
    curve.style.display = curve.dataset.label === byId("curve-label").value ? "" : "none";
  }
}

byId("filters").addEventListener("change", applyFilters);
byId("errors").addEventListener("toggle", showPicture, true);
byId("curve-label")?.addEventListener("change", showCurve);
byId("see-confident")?.addEventListener("click", () => {
  byId("confident").checked = true;
  applyFilters();
});
applyFilters();
showCurve();
