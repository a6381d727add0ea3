"use strict";

const EMBED_OPTIONS = {
  renderer: "svg",
  actions: false,
  // The page's security policy forbids `eval` and added style sheets.
  ast: true,
  defaultStyle: false,
  tooltip: { disableDefaultStyle: true },
};

// Charts take turns, so that the page can be read and used while they are drawn.
let drawing = Promise.resolve();

// A chart is drawn when it is first unfolded, and again when its width changes.
function keepDrawn(chart) {
  const spec = chart.querySelector("script").textContent;
  let drawnWidth = 0;
  let drawn;

  function draw() {
    const hidden = chart.closest("details:not([open])") || !chart.clientWidth;
    if (hidden || chart.clientWidth === drawnWidth) return;
    drawnWidth = chart.clientWidth;
    drawing = drawing
      .then(async () => {
        await new Promise((resume) => setTimeout(resume));
        drawn?.finalize();
        drawn = await vegaEmbed(chart, { ...JSON.parse(spec), width: drawnWidth }, EMBED_OPTIONS);
      })
      .catch(console.error);
  }

  new ResizeObserver(() => requestAnimationFrame(draw)).observe(chart);
  addEventListener("toggle", (event) => event.target.contains(chart) && draw(), { capture: true });
}

document.querySelectorAll(".chart").forEach(keepDrawn);
