"use strict";

const PAGE_LENGTH = 12;

function browse(section) {
  const cases = [...section.querySelectorAll(".case")];
  const [form, status, clear, further] = ["form", "[role=status]", ".clear", ".further"].map(
    (selector) => section.querySelector(selector),
  );
  let matching = cases;

  function show(chosen, length = PAGE_LENGTH) {
    matching = chosen;
    const shown = new Set(chosen.slice(0, length));
    cases.forEach((each) => (each.hidden = !shown.has(each)));
    const total = `${cases.length} example${cases.length === 1 ? "" : "s"}`;
    clear.hidden = chosen.length === cases.length;
    status.textContent = clear.hidden ? total : `${chosen.length} of ${total}`;
    further.hidden = shown.size === chosen.length;
  }

  function matches(each, [name, value]) {
    if (!value) return true;
    if (name === "text") return each.textContent.toLowerCase().includes(value.toLowerCase());
    return each.dataset[name].split(" ").includes(value);
  }

  function showOnly(ids) {
    const chosen = cases.filter((each) => ids.includes(each.id));
    if (!chosen.length) return;
    form.reset();
    chosen.forEach((each) => (each.open = true));
    show(chosen, chosen.length);
    status.scrollIntoView({ block: "start" });
    chosen[0].querySelector("summary").focus({ preventScroll: true });
  }

  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    const filters = [...new FormData(form)];
    show(cases.filter((each) => filters.every((filter) => matches(each, filter))));
  });
  // Both buttons may vanish when pressed, so each hands the focus on.
  clear.addEventListener("click", () => {
    form.reset();
    show(cases);
    form.elements[0].focus();
  });
  further.addEventListener("click", () => {
    const next = matching.findIndex((each) => each.hidden);
    show(matching, next + PAGE_LENGTH);
    matching[next].querySelector("summary").focus();
  });
  for (const link of document.querySelectorAll("a[data-examples]")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      history.pushState(null, "", link.hash);
      showOnly(link.dataset.examples.split(" ").map((number) => `example-${number}`));
    });
  }

  show(cases);
  showOnly([location.hash.slice(1)]);
}

document.querySelectorAll("#examples").forEach(browse);
