"use strict";
// Sorts and filters the findings that the page already holds. It builds no markup.
const form = document.getElementById("choices");
const list = document.getElementById("list");

if (form) {
  const levels = ["error", "warning", "note"];
  const findings = Array.from(list.children, (element) => ({ element, ...element.dataset }));
  // They come nearest first, and sorting is stable, so that order breaks the ties.
  const orders = {
    reach: () => 0,
    level: (a, b) => levels.indexOf(a.level) - levels.indexOf(b.level),
    rule: (a, b) => a.rule.localeCompare(b.rule),
    path: (a, b) => a.place - b.place,
  };
  let order = "reach";

  function update() {
    const { reach, level, rule, path, sort } = Object.fromEntries(new FormData(form));
    let shown = 0;
    for (const finding of findings) {
      const fits =
        (!reach || (reach === "everyday" ? !finding.unusual : Number(finding.memory) <= Number(reach))) &&
        (!level || level.includes(finding.level)) &&
        (!rule || rule === finding.rule) &&
        finding.path.toLowerCase().includes(path.trim().toLowerCase());
      finding.element.hidden = !fits;
      shown += fits;
    }
    if (sort !== order) {
      order = sort;
      list.replaceChildren(...[...findings].sort(orders[order]).map((finding) => finding.element));
    }
    document.getElementById("count").textContent = `${shown} of ${findings.length} shown`;
  }

  function move(step) {
    const shown = Array.from(list.children).filter((element) => !element.hidden);
    const at = shown.indexOf(document.activeElement.closest(".finding"));
    shown[at < 0 ? 0 : at + step]?.querySelector("summary").focus();
  }

  document.addEventListener("keydown", (event) => {
    const action = { j: () => move(1), k: () => move(-1), "/": () => form.elements.path.focus() }[event.key];
    if (action && !(event.ctrlKey || event.metaKey || event.altKey) && !form.contains(event.target)) {
      event.preventDefault();
      action();
    }
  });
  form.addEventListener("input", update);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    move(1);
  });
  // Going back to the page restores the form's values without an input event.
  window.addEventListener("pageshow", update);
  form.hidden = document.getElementById("keys").hidden = false;
}
