// Sends dropped or chosen files to the server as one stream, in chunks. web/uploads.py is the other end.
(() => {
  const CHUNK_BYTES = 8 * 1024 * 1024;
  const CHUNK_FILES = 400;
  const RETRY_SECONDS = [1, 2, 4, 8, 15, 30];
  let running = null;

  const zone = () => document.getElementById("drop-zone");
  const megabytes = (bytes) => Math.round(bytes / 1e6).toLocaleString("en");

  function show(state, text, share = null) {
    const element = zone();
    if (!element) return;
    element.dataset.state = state;
    element.querySelector(".upload-text").textContent = text;
    const bar = element.querySelector("progress");
    if (share === null) bar.removeAttribute("value");
    else bar.value = share;
  }

  // A lost connection is tried again for a minute; a refusal is final.
  async function send(address, options) {
    for (const seconds of [...RETRY_SECONDS, null]) {
      const response = await fetch(address, { ...options, signal: running.signal }).catch(() => null);
      running.signal.throwIfAborted();
      if (response?.ok) return response.json();
      if (response) throw new Error(await response.text());
      if (seconds === null) break;
      show("busy", "The connection was lost. Trying again…");
      await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    }
    throw new Error("The upload was interrupted. Drop the same files again, and it carries on.");
  }

  async function upload(files) {
    files.sort((a, b) => (a.name < b.name ? -1 : 1));
    const body = JSON.stringify(files.map(({ name, file }) => [name.toWellFormed(), file.size, file.lastModified]));
    let { id, received } = await send("/uploads", { method: "POST", body, headers: { "Content-Type": "application/json" } });
    let total = 0;
    const ends = files.map(({ file }) => (total += file.size));
    const start = { time: performance.now(), received };
    while (received < total) {
      const seconds = (((performance.now() - start.time) / (received - start.received)) * (total - received)) / 1000;
      const left = seconds > 90 ? `${Math.round(seconds / 60)} min` : `${Math.ceil(seconds)} s`;
      const pace = Number.isFinite(seconds) ? `, about ${left} left` : "";
      show("busy", `Copying ${megabytes(received)} of ${megabytes(total)} MB${pace}`, received / total);
      const first = ends.findIndex((end) => end > received);
      const within = received - (ends[first] - files[first].file.size);
      const parts = files.slice(first, first + CHUNK_FILES).map(({ file }) => file);
      const chunk = new Blob(parts).slice(within, within + CHUNK_BYTES);
      ({ received } = await send(`/uploads/${id}/${received}`, { method: "PUT", body: chunk }));
    }
    return id;
  }

  async function take(listing) {
    if (running) return;
    running = new AbortController();
    const address = new URLSearchParams(location.search);
    try {
      show("busy", "Listing the files…");
      address.append("upload", await upload(await listing));
      show("idle", "");
      const name = document.getElementById("add-name");
      if (name?.dataset.typed) address.set("name", name.value);
      if (zone()) window.dash_clientside.set_props("url", { search: `?${address}` });
    } catch (error) {
      show("stopped", running.signal.aborted ? "Stopped. Drop the same files again to carry on." : error.message);
    } finally {
      running = null;
    }
  }

  async function filesIn(entry) {
    if (entry.isFile) {
      return [{ name: entry.fullPath.slice(1), file: await new Promise((...settle) => entry.file(...settle)) }];
    }
    const reader = entry.createReader();
    const found = [];
    // A folder gives its entries a hundred at a time.
    for (let batch; (batch = await new Promise((...settle) => reader.readEntries(...settle))).length; ) {
      found.push(await Promise.all(batch.map(filesIn)));
    }
    return found.flat(2);
  }

  document.addEventListener("dragover", (event) => {
    if (!zone()) return;
    event.preventDefault();
    zone().classList.add("over");
  });
  document.addEventListener("dragleave", () => zone()?.classList.remove("over"));
  document.addEventListener("drop", (event) => {
    if (!zone()) return;
    event.preventDefault();
    zone().classList.remove("over");
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const listings = items.map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry ? filesIn(entry) : [{ name: file.name, file }];
    });
    if (items.length) take(Promise.all(listings).then((lists) => lists.flat()));
  });

  document.addEventListener("click", ({ target }) => {
    if (target.id === "upload-stop") running?.abort();
    if (target.id !== "choose-files" && target.id !== "choose-folder") return;
    const input = Object.assign(document.createElement("input"), { type: "file", multiple: true });
    input.webkitdirectory = target.id === "choose-folder";
    input.onchange = () => take([...input.files].map((file) => ({ name: file.webkitRelativePath || file.name, file })));
    input.click();
  });
  // The preview is drawn again when more files arrive, and a name typed by then should stay.
  document.addEventListener("input", ({ target }) => {
    if (target.id === "add-name") target.dataset.typed = "yes";
  });
  window.addEventListener("beforeunload", (event) => running && event.preventDefault());
})();
