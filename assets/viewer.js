// Paints the selected gray range on x-rays and on every gray axis, without asking the server.
(() => {
  // `region` is the zoomed square: its left, top and side as shares of the whole film.
  const state = { gray: null, window: [0, 255], paint: true, region: [0, 0, 1] };
  // What the sliders and the switch last said or were told, so that an echo is not taken for a change.
  const onControls = {};
  const grayValues = new WeakMap();
  const all = (selector) => [...document.querySelectorAll(selector)];
  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
  const viewer = () => document.getElementById("viewer");
  const setProps = (id, props) => window.dash_clientside.set_props(id, props);

  function palette() {
    const [low, high] = state.window;
    const bytes = new Uint8ClampedArray(4 * 256);
    const yellow = viewer().dataset.colour.match(/\w\w/g).map((pair) => parseInt(pair, 16));
    for (let value = 0; value < 256; value++) {
      const shade = Math.round(((value - low) * 255) / Math.max(high - low, 1));
      const lit = state.paint && value >= Math.max(state.gray[0], 1) && value <= state.gray[1];
      bytes.set([...(lit ? yellow : [shade, shade, shade]), 255], 4 * value);
    }
    return new Uint32Array(bytes.buffer);
  }

  function drawFilm(figure, colours) {
    const share = (name) => {
      const inRange = JSON.parse(figure.dataset[name]).slice(Math.max(state.gray[0], 1) - 1, state.gray[1]);
      return `${inRange.reduce((sum, percent) => sum + percent, 0).toFixed(1)}%`;
    };
    figure.querySelector(".share").textContent = share("percent");
    figure.querySelector(".group-share").textContent = share("mean");
    const film = grayValues.get(figure);
    if (!film?.values) return;
    const { values, image } = film;
    const pixels = new Uint32Array(image.data.buffer);
    for (let index = 0; index < values.length; index++) pixels[index] = colours[values[index]];
    figure.querySelector("canvas").getContext("2d").putImageData(image, 0, 0);
  }

  function drawZoom() {
    const [left, top, side] = state.region;
    for (const canvas of all(".film canvas")) {
      canvas.style.transform = `scale(${1 / side}) translate(${-100 * left}%, ${-100 * top}%)`;
      canvas.style.imageRendering = side < 0.25 ? "pixelated" : "auto";
    }
  }

  const grayPlots = () => all(".js-plotly-plot").filter((plot) => plot.layout?.meta?.gray_axis);
  const plotArea = (plot) => plot.querySelector(".nsewdrag")?.getBoundingClientRect();

  function drawBand(plot) {
    const area = plotArea(plot);
    if (!area) return;
    let band = plot.querySelector(".gray-band");
    if (!band) {
      band = plot.appendChild(Object.assign(document.createElement("div"), { className: "gray-band" }));
      plot.on("plotly_afterplot", () => drawBand(plot));
    }
    band.hidden = !state.gray;
    if (!state.gray) return;
    const [start, end] = plot.layout.xaxis.range;
    const x = (value) => clamp((value - start) / (end - start), 0, 1) * area.width;
    const [left, right] = [x(state.gray[0] - 0.5), x(state.gray[1] + 0.5)];
    const frame = plot.getBoundingClientRect();
    Object.assign(band.style, {
      left: `${area.left - frame.left + left}px`,
      width: `${right - left}px`,
      top: `${area.top - frame.top}px`,
      height: `${area.height}px`,
    });
  }

  function draw() {
    grayPlots().forEach(drawBand);
    if (!viewer()) return;
    const colours = palette();
    all(".films figure").forEach((figure) => drawFilm(figure, colours));
    drawZoom();
  }

  /** The view as URL parameters, so that a link or a download shows what is on screen. */
  function parameters() {
    const search = new URLSearchParams(location.search);
    for (const name of Object.keys(state)) search.delete(name);
    if (state.gray) search.set("gray", state.gray.join(".."));
    if (state.window.join() !== "0,255") search.set("window", state.window.join(".."));
    if (!state.paint) search.set("paint", "no");
    if (state.region[2] < 1) state.region.forEach((share) => search.append("region", share.toFixed(4)));
    return search;
  }

  let pendingRecord;
  function change(changes) {
    Object.assign(state, changes);
    if (String(Object.keys(changes)) === "region") drawZoom();
    else draw();
    // Browsers limit how often the address may change.
    clearTimeout(pendingRecord);
    pendingRecord = setTimeout(record, 120);
  }

  function record() {
    clearTimeout(pendingRecord);
    pendingRecord = null;
    if (!viewer()) return;
    const search = `?${parameters()}`;
    history.replaceState(null, "", search);
    setProps("here", { data: search });
    for (const name of ["gray", "window"].filter((name) => String(onControls[name]) !== String(state[name]))) {
      onControls[name] = state[name];
      setProps(`${name}-slider`, { value: state[name] });
    }
  }

  /** Without a viewer, the range is an option of the analyses on the page, and they follow the address. */
  function rangeChosen() {
    if (!viewer()) setProps("url", { search: `?${parameters()}` });
  }

  async function load(figure) {
    const film = { source: figure.dataset.source };
    grayValues.set(figure, film);
    const frame = figure.querySelector(".film");
    const response = await fetch(film.source);
    if (!response.ok) return void (frame.dataset.problem = await response.text());
    const bitmap = await createImageBitmap(await response.blob(), { colorSpaceConversion: "none" });
    if (grayValues.get(figure) !== film || !figure.isConnected) return;
    const canvas = Object.assign(figure.querySelector("canvas"), { width: bitmap.width, height: bitmap.height });
    const context = canvas.getContext("2d", { willReadFrequently: true });
    context.drawImage(bitmap, 0, 0);
    film.image = context.getImageData(0, 0, bitmap.width, bitmap.height);
    film.values = new Uint8Array(bitmap.width * bitmap.height).map((_, index) => film.image.data[4 * index]);
    delete frame.dataset.problem;
    drawFilm(figure, palette());
    canvas.dataset.shows = film.source;
  }

  /** Take up whatever Dash has newly put on the page. */
  function adopt() {
    const fresh = all(".films figure").filter((figure) => grayValues.get(figure)?.source !== figure.dataset.source);
    const bare = grayPlots().filter((plot) => !plot.querySelector(".gray-band") && plotArea(plot));
    const element = viewer();
    const restated = element && element.adopted !== element.dataset.state;
    if (restated) {
      element.adopted = element.dataset.state;
      Object.assign(state, JSON.parse(element.dataset.state));
      Object.assign(onControls, state);
    } else if (!element && bare.length) {
      state.gray = new URLSearchParams(location.search).get("gray")?.split("..").map(Number) ?? null;
    }
    fresh.forEach(load);
    if (restated || fresh.length || bare.length) draw();
  }
  new MutationObserver(adopt).observe(document.body, {
    childList: true,
    subtree: true,
    attributeFilter: ["data-source", "data-state"],
  });

  function zoom(factor, x = 0.5, y = 0.5) {
    const [left, top, side] = state.region;
    const next = clamp(side / factor, 1 / 16, 1);
    moveTo(left + x * (side - next), top + y * (side - next), next);
  }
  const moveTo = (left, top, side) => change({ region: [clamp(left, 0, 1 - side), clamp(top, 0, 1 - side), side] });

  function follow(start, move, finish = () => {}) {
    const listening = new AbortController();
    const options = { signal: listening.signal, capture: true };
    addEventListener("pointermove", (event) => move(event.clientX - start.clientX, event.clientY - start.clientY), options);
    addEventListener("pointerup", () => (listening.abort(), finish()), options);
  }

  function dragOnFilm(event, film) {
    const { region: [left, top, side], window: [low, high] } = state;
    follow(event, (dx, dy) => {
      if (event.button === 0) return moveTo(left - (side * dx) / film.clientWidth, top - (side * dy) / film.clientWidth, side);
      const [level, half] = [(low + high + dy) / 2, Math.max(1, (high - low + dx) / 2)];
      const darkest = clamp(Math.round(level - half), 0, 254);
      change({ window: [darkest, clamp(Math.round(level + half), darkest + 1, 255)] });
    });
  }

  function dragOnAxis(event, plot) {
    const area = plotArea(plot);
    const [start, end] = plot.layout.xaxis.range;
    const grayAt = (x) => clamp(Math.round(start + ((x - area.left) / area.width) * (end - start)), 1, 255);
    let dragged = false;
    const move = (dx) => {
      dragged ||= Math.abs(dx) > 3;
      if (dragged) change({ gray: [grayAt(event.clientX), grayAt(event.clientX + dx)].sort((a, b) => a - b) });
    };
    // Plotly would take a drag for a click on a curve, so it hears of the press only once it proves to be one.
    event.preventDefault();
    follow(event, move, () => {
      if (dragged) return rangeChosen();
      const press = { bubbles: true, clientX: event.clientX, clientY: event.clientY };
      for (const type of ["mousedown", "mouseup"]) event.target.dispatchEvent(new MouseEvent(type, press));
    });
  }

  document.addEventListener("pointerdown", (event) => {
    // The control being pressed builds its address on the view as it stands.
    if (pendingRecord) record();
    const film = event.target.closest(".film");
    const plot = event.target.closest(".nsewdrag")?.closest(".js-plotly-plot");
    if (film) dragOnFilm(event, film);
    else if (grayPlots().includes(plot) && !plot.layout.dragmode) dragOnAxis(event, plot);
  }, { capture: true });

  document.addEventListener("contextmenu", (event) => event.target.closest(".film") && event.preventDefault());

  document.addEventListener("wheel", (event) => {
    const box = event.target.closest(".film")?.getBoundingClientRect();
    // Fully zoomed out, the wheel scrolls the page.
    if (!box || (event.deltaY > 0 && state.region[2] === 1)) return;
    event.preventDefault();
    zoom(Math.exp(-event.deltaY / 400), (event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height);
  }, { passive: false });

  document.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    const factor = { "+": 1.4, "=": 1.4, "-": 0.7 }[event.key];
    if (!event.target.closest(".film") || !(step || factor)) return;
    event.preventDefault();
    const [left, top, side] = state.region;
    step ? moveTo(left + (step[0] * side) / 10, top + (step[1] * side) / 10, side) : zoom(factor);
  });

  document.addEventListener("click", (event) => {
    const { zoom: factor, reset, gray } = event.target.closest("button")?.dataset ?? {};
    if (factor) zoom(Number(factor));
    if (reset) change({ region: [0, 0, 1], window: [0, 255] });
    if (!gray) return;
    change({ gray: JSON.parse(gray) });
    rangeChosen();
  });

  window.dash_clientside = Object.assign(window.dash_clientside ?? {}, {
    viewer: {
      parameters: () => (viewer() || grayPlots().length ? parameters() : new URLSearchParams(location.search)),
      controlsChanged(gray, shown, paint) {
        const moved = ([name, value]) => String(value) !== String(onControls[name]);
        const changes = Object.fromEntries(Object.entries({ gray, window: shown, paint }).filter(moved));
        Object.assign(onControls, changes);
        if (Object.keys(changes).length) change(changes);
      },
    },
  });
})();
