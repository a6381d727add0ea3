"use strict";

const EMBED_OPTIONS = {
  renderer: "svg",
  actions: false,
  // The page's security policy forbids `eval` and added style sheets.
  ast: true,
  defaultStyle: false,
  tooltip: { disableDefaultStyle: true },
};

function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
}

// Charts take turns, so that the page can be read and used while they are drawn.
let drawing = Promise.resolve();

// A chart is drawn when it is first unfolded, and again when its width changes.
function keepDrawn(chart) {
  let drawnWidth = 0;
  let drawn;
  // Its room is kept, so that the page hardly moves under a reader when it appears.
  chart.style.minHeight = `${chart.dataset.height}px`;

  function draw() {
    const hidden = chart.closest("details:not([open])") || !chart.clientWidth;
    if (hidden || chart.clientWidth === drawnWidth) return;
    drawnWidth = chart.clientWidth;
    drawing = drawing
      .then(async () => {
        await new Promise((resume) => setTimeout(resume));
        const spec = await unpacked(chart.dataset.spec);
        drawn?.finalize();
        drawn = await vegaEmbed(chart, { ...spec, width: drawnWidth }, EMBED_OPTIONS);
      })
      .catch(console.error);
  }

  new ResizeObserver(() => requestAnimationFrame(draw)).observe(chart);
  addEventListener("toggle", (event) => event.target.contains(chart) && draw(), { capture: true });
}

document.querySelectorAll(".chart").forEach(keepDrawn);
