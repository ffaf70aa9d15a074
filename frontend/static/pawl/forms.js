// Small comforts for forms: select-all boxes, rows of rules that show only the inputs they use, and drafts.

function showInputs(chooser) {
  for (const input of chooser.parentElement.querySelectorAll("[data-for]")) {
    const kinds = input.dataset.for.split(" ");
    input.hidden = input.disabled = !chooser.value || !(kinds.includes("*") || kinds.includes(chooser.value));
  }
}

function addRow(rows) {
  const total = rows.querySelector(`[name="${rows.dataset.rows}-TOTAL_FORMS"]`);
  const template = rows.querySelector("template");
  template.insertAdjacentHTML("beforebegin", template.innerHTML.replaceAll("__prefix__", total.value++));
  const row = template.previousElementSibling;
  row.querySelectorAll("[data-chooser]").forEach(showInputs);
  row.firstElementChild.focus();
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-chooser]")) showInputs(target);
  if (target.matches("[data-tick-all]")) {
    for (const box of target.closest("table").querySelectorAll("[type=checkbox]")) box.checked = target.checked;
  }
});
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-add-row]")) addRow(target.closest("[data-rows]"));
});
document.querySelectorAll("[data-chooser]").forEach(showInputs);

// A page reloads when its verdict comes, which must not cost anyone a half-written comment.
for (const field of document.querySelectorAll("[data-draft]")) {
  const key = `draft ${location.pathname}`;
  field.value ||= sessionStorage.getItem(key) ?? "";
  field.addEventListener("input", () => sessionStorage.setItem(key, field.value));
  field.form.addEventListener("submit", () => sessionStorage.removeItem(key));
  field.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) field.form.requestSubmit();
  });
}

// On a phone, the current tab or section may lie off the edge.
for (const link of document.querySelectorAll(":is(.tabs, .menu) [aria-current]")) {
  link.parentElement.scrollTo(link.offsetLeft + (link.offsetWidth - innerWidth) / 2, 0);
}
