"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const each = (selector, action) => document.querySelectorAll(selector).forEach(action);

// `draw` gets the threshold in tenths, and returns the text for each data-show element.
function followSlider(draw) {
  const slider = document.getElementById("threshold");
  function update() {
    const tenths = Math.round(slider.value * 10);
    const values = { ...draw(tenths), threshold: (tenths / 10).toFixed(1) };
    each("[data-show]", (element) => (element.textContent = values[element.dataset.show]));
    each(".cursor", (line) => ["x1", "x2"].forEach((name) => line.setAttribute(name, `${tenths}%`)));
  }
  slider.addEventListener("input", update);
  each("[data-threshold]", (button) =>
    button.addEventListener("click", () => {
      slider.value = button.dataset.threshold;
      update();
    }),
  );
  update();
}
