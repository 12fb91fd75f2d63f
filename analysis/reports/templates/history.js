const between = (from, to) => data.sessions.slice(from, to).reduce((sum, count) => sum + count, 0);

followSlider((tenths) => {
  each("[data-bin]", (bar) => {
    const start = bar.dataset.bin * 5;
    bar.setAttribute("height", between(Math.max(start, tenths), start === 95 ? 101 : start + 5));
  });
  return { kept: between(tenths), dropped: between(0, tenths) };
});
