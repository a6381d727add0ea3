"use strict";

// Paper cannot be unfolded, so what a reader needs is opened for printing.
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details[data-print]:not([open])");
  const setOpen = (open) => folded.forEach((details) => (details.open = open));
  setOpen(true);
  addEventListener("afterprint", () => setOpen(false), { once: true });
});

for (const link of document.querySelectorAll('a[href="#answers"]')) {
  link.addEventListener("click", () => (document.getElementById("answers").open = true));
}

for (const button of document.querySelectorAll(".command button")) {
  const command = button.previousElementSibling;
  button.addEventListener("blur", () => (button.textContent = "Copy"));
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(command.textContent);
      button.textContent = "Copied";
    } catch {
      // Frames and plain HTTP have no clipboard.
      getSelection().selectAllChildren(command);
      button.textContent = "Selected";
    }
  });
}

// The contents mark the section that is being read.
const reading = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      const link = document.querySelector(`nav a[href="#${CSS.escape(target.id)}"]`);
      link?.setAttribute("aria-current", isIntersecting);
    }
  },
  { rootMargin: "-20% 0px -79%" },
);
document.querySelectorAll(".evidence section").forEach((section) => reading.observe(section));
