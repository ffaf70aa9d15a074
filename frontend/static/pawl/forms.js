// Small comforts for forms: select-all boxes, and rows of rules that show only the inputs they use.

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
