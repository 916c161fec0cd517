// Sends the file for an analysis's option, and names it in the address. web/tables.py is the other end.
(() => {
  async function send(file, button) {
    const { uploadAs, largest } = button.dataset;
    if (file.size > Number(largest)) throw new Error(`Over ${largest / 1e9} GB: gzip it, or use cohortlens analyze.`);
    const response = await fetch(`/tables/${encodeURIComponent(file.name.toWellFormed())}`, { method: "PUT", body: file });
    if (!response.ok) throw new Error("The server could not store the file.");
    const address = new URLSearchParams(location.search);
    address.set(uploadAs, (await response.json()).name);
    window.dash_clientside.set_props("url", { search: `?${address}` });
  }

  document.addEventListener("click", ({ target: button }) => {
    if (!button.dataset?.uploadAs) return;
    const input = Object.assign(document.createElement("input"), { type: "file" });
    input.onchange = () => {
      button.textContent = "Uploading…";
      send(input.files[0], button).then(
        () => (button.textContent = "Upload…"),
        (error) => (button.textContent = `${error.message} Upload…`),
      );
    };
    input.click();
  });
})();
