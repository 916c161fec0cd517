// A figure's marks by keyboard: the arrows move among them as the pointer would, and Enter clicks.
(() => {
  const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
  const wrap = (index, length) => (index + length) % length;
  const size = (trace) => (trace.z ? trace.z.length * trace.z[0].length : trace._length);
  let at = null;

  function point(plot, trace, index) {
    const subplot = trace.xaxis + trace.yaxis;
    if (!trace.z) return Plotly.Fx.hover(plot, [{ curveNumber: trace.index, pointNumber: index }], subplot);
    const { x, y } = plot.calcdata[trace.index][0];
    const [row, column] = [Math.floor(index / trace.z[0].length), index % trace.z[0].length];
    Plotly.Fx.hover(plot, { xval: (x[column] + x[column + 1]) / 2, yval: (y[row] + y[row + 1]) / 2 }, subplot);
  }

  document.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (!target.matches(".dash-graph") || event.altKey || event.metaKey) return;
    const plot = target.querySelector(".js-plotly-plot");
    const traces = plot?._fullData?.filter((trace) => trace.visible === true && trace.hoverinfo !== "skip" && size(trace));
    if (!traces?.length) return;
    if (key in MOVES) {
      event.preventDefault();
      const [series, marks] = at?.plot === plot ? MOVES[key] : [0, 0];
      const from = at?.plot === plot ? at : { series: 0, mark: 0 };
      const next = wrap(from.series + series, traces.length);
      at = { plot, series: next, trace: traces[next].index, mark: wrap(from.mark + marks, size(traces[next])) };
      point(plot, traces[next], at.mark);
    } else if (key === "Enter" && at?.plot === plot) {
      const points = [{ curveNumber: at.trace, pointNumber: at.mark }];
      window.dash_clientside.set_props(JSON.parse(target.id), { clickData: { points } });
    }
  });
  document.addEventListener("focusout", ({ target }) => at && target.contains(at.plot) && Plotly.Fx.unhover(at.plot));
})();
