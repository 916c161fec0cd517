// Downloads a card's files as the view stands on screen: its gray range, window and zoom.
(() => {
  function address(card, file = "") {
    const url = new URL(card.querySelector(".menu").dataset.address, location.href);
    url.pathname += file;
    const onScreen = window.dash_clientside.viewer.parameters();
    for (const name of ["gray", "window", "paint", "region"]) {
      url.searchParams.delete(name);
      onScreen.getAll(name).forEach((value) => url.searchParams.append(name, value));
    }
    for (const { name, value } of card.querySelectorAll(".menu select")) url.searchParams.set(name, value);
    const plot = card.querySelector(".js-plotly-plot");
    for (const [name, axis] of Object.entries(plot?.layout ?? {})) {
      const fixed = /^[xy]axis\d*$/.test(name) && axis.autorange === false && !axis.fixedrange;
      if (fixed) url.searchParams.append("zoom", `${name}=${axis.range.toSorted((a, b) => a - b).join("..")}`);
    }
    return url;
  }

  /** For a server without Chrome: it lays the figure out, and this browser draws it. */
  async function drawHere(url, format) {
    url.pathname = url.pathname.replace(/\w+$/, "json");
    const figure = await (await fetch(url)).json();
    const { width, height } = figure.layout;
    const scale = format === "png" ? Number(url.searchParams.get("dpi")) / 96 : 1;
    return Plotly.toImage(figure, { format, width, height, scale });
  }

  window.dash_clientside = Object.assign(window.dash_clientside ?? {}, {
    downloads: {
      viewOnScreen() {
        const { pin } = window.dash_clientside.callback_context.triggered_id;
        return address(document.getElementById(`view-${pin}`)).search;
      },
    },
  });

  const fileOf = (link) => link.pathname.split("/").pop();
  const save = (href, download) => Object.assign(document.createElement("a"), { href, download }).click();

  function close(menu) {
    if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
    menu.open = false;
  }

  function closeOthers({ target }) {
    for (const menu of document.querySelectorAll(".download-menu[open]")) menu.open = menu.contains(target);
  }

  document.addEventListener("keydown", ({ key }) => {
    const menu = document.querySelector(".download-menu[open]");
    if (key === "Escape" && menu) close(menu);
  });
  document.addEventListener("focusin", closeOthers);

  function fill(content) {
    if (!content.firstChild) content.append(document.getElementById("download-menu").content.cloneNode(true));
    for (const part of content.querySelectorAll("[data-part]")) part.hidden = !content.dataset.parts.includes(part.dataset.part);
    for (const link of content.querySelectorAll("a")) link.href = address(content.closest(".view"), fileOf(link));
  }

  // A menu opens upwards, unless the top of the window would cut it off.
  function place({ target: menu }) {
    if (!menu.matches(".download-menu")) return;
    fill(menu.lastChild);
    menu.classList.remove("below");
    const ceiling = document.querySelector(".top").offsetHeight;
    if (menu.open) menu.classList.toggle("below", menu.lastChild.getBoundingClientRect().top < ceiling);
  }
  document.addEventListener("toggle", place, true);

  document.addEventListener("click", async (event) => {
    closeOthers(event);
    const link = event.target.closest("a.download");
    if (!link) return;
    event.preventDefault();
    const status = link.closest(".menu").querySelector(".download-status");
    const url = address(link.closest(".view"), fileOf(link));
    const [, view, format] = url.pathname.match(/([^/]+)\/\w+\.(\w+)$/);
    status.textContent = "Preparing…";
    const response = await fetch(url);
    status.textContent = response.ok ? "" : await response.text();
    if (response.ok) {
      const name = response.headers.get("Content-Disposition").match(/filename="?([^";]+)/)[1];
      save(URL.createObjectURL(await response.blob()), name);
      close(link.closest("details"));
    } else if (response.status === 503 && ["svg", "png"].includes(format)) {
      save(await drawHere(url, format), `${view}.${format}`);
    }
  });
})();
