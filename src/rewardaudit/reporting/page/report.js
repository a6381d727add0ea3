"use strict";

const EMBED_OPTIONS = {
  renderer: "svg",
  actions: false,
  // The page's security policy forbids `eval` and added style sheets.
  ast: true,
  defaultStyle: false,
  tooltip: { disableDefaultStyle: true },
};

// A chart is drawn when it is first unfolded, and again when its width changes.
function keepDrawn(chart) {
  const spec = chart.querySelector("script").textContent;
  let drawnWidth = 0;
  let drawing = Promise.resolve();

  function draw() {
    const hidden = chart.closest("details:not([open])") || !chart.clientWidth;
    if (hidden || chart.clientWidth === drawnWidth) return;
    drawnWidth = chart.clientWidth;
    drawing = drawing.then((previous) => {
      previous?.finalize();
      return vegaEmbed(chart, { ...JSON.parse(spec), width: drawnWidth }, EMBED_OPTIONS);
    });
  }

  new ResizeObserver(() => requestAnimationFrame(draw)).observe(chart);
  addEventListener("toggle", (event) => event.target.contains(chart) && draw(), { capture: true });
}

// Paper cannot be unfolded, so what a reader needs is opened for printing.
function unfoldForPrint() {
  const folded = document.querySelectorAll("details[data-print]:not([open])");
  const setOpen = (open) => folded.forEach((details) => (details.open = open));
  setOpen(true);
  addEventListener("afterprint", () => setOpen(false), { once: true });
}

document.querySelectorAll(".chart").forEach(keepDrawn);
addEventListener("beforeprint", unfoldForPrint);
